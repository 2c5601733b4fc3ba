"""The broker is Debian's mosquitto."""

import io
import json
import signal
from contextlib import contextmanager

import pytest
from builders import RATE, crying, noise, pcm
from servers import Listener, Mosquitto, Subscriber, certificate, until

import cry_classifier as api
from cry_classifier.monitor import mqtt

pytestmark = pytest.mark.usefixtures("real_servers")
LOGIN = ("hä", "s3c@r/t #%")


@contextmanager
def publishing(url, name="nursery", **options):
    publisher = mqtt.Broker(url, name, **options)
    publisher.start()
    try:
        yield publisher
    finally:
        publisher.close()


def configs(seen):
    return [json.loads(value) for _, topic, value in seen.messages if topic.endswith("/config")]


def test_each_monitor_is_one_device_whose_topics_get_their_values(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as seen:
        for name in ("Zoë's room", "Zoe's room"):
            source = api.Pipe(io.BytesIO(pcm(crying(12))), RATE)
            api.Monitor(source, name=name, mqtt=broker.url).run()
        until(lambda: [value for *_, value in seen.messages].count("online") == 2)
        until(lambda: seen.messages[-1][2] == "offline")
    assert len({config["unique_id"] for config in configs(seen)}) == 6
    assert len({config["device"]["identifiers"][0] for config in configs(seen)}) == 2

    def values(topic):
        return [value for _, where, value in seen.messages if where == topic]

    crying_sensor, level, minutes = configs(seen)[:3]
    assert crying_sensor["device"]["name"] == "Zoë's room"
    assert values(crying_sensor["state_topic"])[-3:] == ["OFF", "ON", "OFF"]
    assert values(crying_sensor["availability_topic"])[-2:] == ["online", "offline"]
    assert all(-60 < float(value) < -10 for value in values(level["state_topic"]))
    assert values(minutes["state_topic"])[-1] == "0.05"


def test_all_is_sent_again_when_the_broker_or_home_assistant_restarts(tmp_path):
    with Mosquitto(tmp_path) as broker, publishing(broker.url) as publisher:
        publisher.update(crying="ON", availability="online")
        with Subscriber(broker) as seen:
            until(lambda: seen.shows("availability", "online"))
            seen.messages.clear()
            seen.client.publish("homeassistant/status", "online")
            until(lambda: len(configs(seen)) == 3 and seen.shows("crying", "ON"))
        broker.stop()
        broker.start()
        with Subscriber(broker) as seen:
            until(lambda: len(configs(seen)) == 3 and seen.shows("availability", "online"))
            until(lambda: publisher.update(crying="ON") or seen.values("crying"))
            assert seen.changes("crying") == ["ON"]


def test_a_late_subscriber_gets_an_alert_only_while_its_bout_lasts(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt, "REPEAT_ON_EVERY", 0.1)
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as seen, publishing(broker.url) as out:
        until(lambda: seen.values("availability"))
        out.update(crying="ON")
        until(lambda: seen.shows("crying", "ON"))
        with Subscriber(broker) as late:
            until(lambda: late.values("crying"))
            assert late.values("crying") == ["OFF"]  # all that outlives a monitor or a broker
            until(lambda: out.update(crying="ON") or late.shows("crying", "ON"), patience=30)


def test_a_broker_that_is_down_stops_no_alert_and_gets_none_of_them_later(tmp_path):
    broker = Mosquitto(tmp_path)
    with Listener("-", "--rate", RATE, "--mqtt", broker.url, "--silence", 0) as monitor:
        until(lambda: "Cannot use the broker" in monitor.err)
        monitor.send(pcm(crying(14)))
        until(lambda: "end" in monitor.kinds)
        with broker, Subscriber(broker) as seen:
            until(lambda: seen.values("availability"))
            assert seen.changes("crying") == ["OFF"]


def test_a_frozen_broker_gets_no_old_alert_when_it_thaws(tmp_path, monkeypatch):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as seen, publishing(broker.url) as out:
        until(lambda: seen.values("availability"))
        broker.freeze()
        out.update(crying="ON")
        out.update(crying="OFF", level="-50")
        monkeypatch.setattr(mqtt, "FRESH_FOR", 0)
        broker.thaw()
        until(lambda: seen.values("level"))
    assert seen.changes("crying") == ["OFF"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_monitor_that_is_stopped_or_killed_goes_offline(tmp_path, number):
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as seen,
        Listener("-", "--rate", RATE, "--mqtt", broker.url) as monitor,
    ):
        until(lambda: seen.values("availability"))
        monitor.send(pcm(crying()))
        until(lambda: seen.shows("crying", "ON"))
        monitor.stop(number)
        until(lambda: seen.shows("availability", "offline"))
        assert seen.shows("crying", "OFF") or number == signal.SIGKILL


def test_a_new_run_is_never_online_with_the_last_runs_alert(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as seen:
        seen.client.publish("cry/nursery/crying", "ON", qos=1, retain=True).wait_for_publish()
        api.Monitor(api.Pipe(io.BytesIO(pcm(noise(1))), RATE), mqtt=broker.url).run()
        until(lambda: "online" in seen.values("availability"))
    values = [value for *_, value in seen.messages]
    assert values.index("OFF") < values.index("online")
    assert float(seen.values("level")[0]) == pytest.approx(-54, abs=0.5)


def test_passwords_and_tls(tmp_path, monkeypatch, caplog):
    cert, _ = tls = certificate(tmp_path)
    with Mosquitto(tmp_path, LOGIN, tls) as broker, Subscriber(broker) as seen:
        place = f"localhost:{broker.tls_port}"
        for url, options, cause in [
            (f"mqtts://hä:s3cond@{place}", {"ca_file": cert}, "refused the user name or password"),
            (f"mqtts://hä:s3cond@{place}", {}, "certificate is not trusted"),
            (f"mqtts://127.0.0.1:{broker.tls_port}", {"ca_file": cert}, "mismatch"),
            (f"mqtt://{place}", {}, "mqtts://"),
        ]:
            caplog.clear()
            with publishing(url, **options):
                until(lambda: caplog.text)
            assert (cause in caplog.text, "s3c" in caplog.text) == (True, False)
        assert not seen.messages
        monkeypatch.setenv("CRY_MQTT_PASSWORD", LOGIN[1])
        with publishing(f"mqtts://hä@{place}", ca_file=cert):
            until(lambda: configs(seen))


def test_two_monitors_with_one_name_are_told_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(mqtt, "BRIEF_IN_A_ROW", 2)
    with Mosquitto(tmp_path) as broker, publishing(broker.url), publishing(broker.url):
        until(lambda: "share a name" in caplog.text)
