"""Publishing the monitor's state to an MQTT broker, which may be down at any time."""

import logging
import os
import socket
import ssl
import sys
import threading
import time
from collections import deque
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath, Seconds
from cry_classifier.monitor.address import Address, checked_ca_file
from cry_classifier.monitor.discovery import BIRTH_TOPIC, device_id, discovery_messages, topic_of

log = logging.getLogger(__name__)

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE, LONGEST_PAUSE = 10, 4  # seconds
REPEAT_EVERY: Seconds = 60.0
REPEAT_ON_EVERY: Seconds = 5.0  # for a subscriber that comes during a bout
FRESH_FOR: Seconds = 3.0
CLOSE_WITHIN: Seconds = 2.0
MAX_CHANGES = 1000
BRIEF: Seconds = 10.0
BRIEF_IN_A_ROW = 3


class Broker:
    """Only state is sent, at QoS 0, so nothing is queued to be replayed later.

    Even so, a frozen broker's socket takes messages, and hands them on when it thaws. So changes
    wait until the broker has answered a probe, and those that have grown old by then are dropped.
    """

    def __init__(self, url: str, name: str, ca_file: AnyPath | None = None) -> None:
        self._address = address = Address.parse(url, "MQTT", PORTS)
        if address.path.strip("/"):
            raise UsageError("The MQTT address takes no path. The topics follow from the name.")
        self._name, self._discovery = name, discovery_messages(name)
        self._lock = threading.Condition()
        # Availability comes last, so that it never vouches for an earlier run's retained state.
        self._state = {"crying": "OFF", "level": "", "minutes_today": "", "availability": "offline"}
        self._changes: deque[tuple[Seconds, str, str]] = deque(maxlen=MAX_CHANGES)
        self._sent_at: dict[str, Seconds] = {}
        self._connected_at: Seconds | None = None
        self._is_probing = self._is_closing = False
        self._troubles: set[str] = set()
        self._brief_connections = 0

        # With a fixed id, a new connection replaces a dead one, whose will cannot then come late.
        self._client = client = Client(CallbackAPIVersion.VERSION2, device_id(name))
        client.will_set(topic_of(name, "availability"), "offline", retain=True)
        client.reconnect_delay_set(1, LONGEST_PAUSE)
        if address.user:
            client.username_pw_set(address.user, os.fsencode(address.password) or None)  # type: ignore[arg-type]
        if address.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context(cafile=checked_ca_file(ca_file)))
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        client.on_socket_open = _send_without_delay
        client.on_unsubscribe = self._on_probe_answered

    def start(self) -> None:
        host, port = self._address.host.strip("[]"), self._address.port
        self._client.connect_async(host, port or PORTS[self._address.scheme], KEEPALIVE)
        self._client.loop_start()

    def update(self, **state: str) -> None:
        """Set these topics. One that has not changed is sent again now and then."""
        now = time.monotonic()
        with self._lock:
            for key, value in state.items():
                pause = REPEAT_ON_EVERY if value == "ON" else REPEAT_EVERY
                if value != self._state[key] or now - self._sent_at.get(key, now) > pause:
                    self._state[key], self._sent_at[key] = value, now
                    if not self._troubles:
                        self._changes.append((now, key, value))
            must_probe = self._changes and self._connected_at and not self._is_probing
            self._is_probing |= bool(must_probe)
        if must_probe:
            self._client.unsubscribe(topic_of(self._name, "probe"))

    def close(self) -> None:
        self.update(crying="OFF", availability="offline")
        with self._lock:
            is_sent = self._lock.wait_for(lambda: not self._changes, CLOSE_WITHIN)
            self._is_closing = True
        if is_sent or not self._connected_at:  # Otherwise the will has to say it.
            self._client.disconnect()
            with self._lock:
                self._lock.wait_for(lambda: not self._connected_at, CLOSE_WITHIN)

    # paho's own thread calls the rest. Only it publishes, which keeps the messages in order.

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        if reason.is_failure:
            is_login = reason in ("Not authorized", "Bad user name or password")
            self._note_trouble("it refused the user name or password" if is_login else str(reason))
            return
        if self._is_closing:
            self._client.disconnect()
            return
        if self._brief_connections < BRIEF_IN_A_ROW:
            log.info("Connected to the broker at %s.", self._address)
        self._client.subscribe(BIRTH_TOPIC)
        with self._lock:
            self._connected_at, self._is_probing = time.monotonic(), False
            self._troubles.clear()
            if self._changes:  # They began before we could connect, from this state.
                self._changes.appendleft((self._connected_at, "crying", "OFF"))
            self._send(everything=True)

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has started.
            self._send(everything=True)

    def _on_probe_answered(self, *_: Any) -> None:
        if self._is_closing:
            self._client.disconnect()
        self._send(everything=False)

    def _send(self, everything: bool) -> None:
        with self._lock:
            now, due = time.monotonic(), {key for _, key, _ in self._changes}
            messages = [(key, value) for at, key, value in self._changes if now - at < FRESH_FOR]
            messages += [
                (key, value)
                for key, value in self._state.items()
                if value and (everything or key in due) and value != dict(messages).get(key)
            ]
            if everything:
                for topic, config in self._discovery.items():
                    self._client.publish(topic, config, retain=True)
            for key, value in messages:
                # A retained ON would outlast its bout if we or the broker died, and alert again.
                self._client.publish(topic_of(self._name, key), value, retain=value != "ON")
                self._sent_at[key] = now
            self._changes.clear()
            self._is_probing = False
            self._lock.notify_all()

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error.
        if isinstance(error, ssl.SSLCertVerificationError):
            why = f"its certificate is not trusted: {error.verify_message}; see --ca-file"
        else:
            why = getattr(error, "strerror", None) or "it does not answer"
        self._note_trouble(why)

    def _on_disconnect(self, *_: Any) -> None:
        with self._lock:
            since, self._connected_at = self._connected_at, None
            self._lock.notify_all()
        if since:
            is_brief = time.monotonic() - since < BRIEF
            self._brief_connections = (self._brief_connections + 1) * is_brief
            if self._brief_connections < BRIEF_IN_A_ROW:
                self._note_trouble("the connection was lost")
            else:
                self._note_trouble("it keeps dropping us, as when two monitors share a name")
        elif not self._troubles:
            self._note_trouble("it closed the connection; check the port, and mqtt:// or mqtts://")

    def _note_trouble(self, why: str) -> None:
        with self._lock:
            is_new = why not in self._troubles
            self._troubles.add(why)
            self._changes.clear()
            self._lock.notify_all()
        if is_new and not self._is_closing:
            log.warning("Cannot use the broker at %s: %s. Trying again.", self._address, why)


def _send_without_delay(_: Client, __: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
