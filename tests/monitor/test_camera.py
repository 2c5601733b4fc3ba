"""Cameras: mediamtx fed by ffmpeg, and a plain HTTP server."""

import signal
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
from builders import RATE, crying, encode
from servers import Listener, Mediamtx, Mosquitto, Subscriber, certificate, until

import cry_classifier as api
from cry_classifier.monitor import camera, demuxing
from cry_classifier.monitor.camera import Camera
from cry_classifier.monitor.source import SourceLost

LOGIN = ("admin", "s3c@r#t" + "!$*(" * 10)  # Escaped whole, it would be too long for FFmpeg.


def outcome(url, **options):
    """The word "heard", or why not. It waits for the stream to be published."""

    def attempt():
        try:
            return next(Camera(url, **options).blocks()) and "heard"
        except SourceLost as lost:
            text = "".join(traceback.format_exception(lost))
        assert "s3c" not in text
        return "no stream at that path" not in text and text.splitlines()[-1]

    return until(attempt)


def test_one_line_sets_up_a_monitor_that_outlives_its_camera(real_servers, tmp_path, wav):
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker) as seen,
        Mediamtx(tmp_path) as server,
        Listener(server.url, "--mqtt", broker.url, "--name", "nursery") as monitor,
    ):
        until(lambda: monitor.kinds and seen.shows("availability", "offline"))
        for codec in ("mulaw", "aac", "opus"):
            began = time.time()
            with server.feed(wav, codec, video=codec == "aac"):
                until(lambda: seen.shows("crying", "ON") and monitor.kinds[-1] == "start")
                assert began < monitor.events[-1]["at"] < time.time()
            until(lambda: seen.shows("availability", "offline") and monitor.kinds[-1] == "lost")
            assert seen.shows("crying", "OFF")
        assert monitor.stop(signal.SIGTERM) == 0
    assert monitor.kinds == ["lost", *["restored", "start", "end", "lost"] * 3]
    assert seen.changes("availability") == ["offline", *["online", "offline"] * 3]
    assert "Traceback" not in monitor.err


@pytest.mark.parametrize("method", ["basic", "digest"])
def test_a_password_is_used_and_a_wrong_one_is_named(
    method, real_servers, tmp_path, wav, monkeypatch, capfd
):
    with Mediamtx(tmp_path, LOGIN, rtspAuthMethods=[method]) as server, server.feed(wav, "alaw"):

        def url(login):
            return server.url.replace("//", f"//{login}@")

        assert outcome(url(":".join(LOGIN))) == "heard"
        assert "refused the user name or password" in outcome(url("admin:s3cond") + "?pwd=s3c")
        monkeypatch.setenv("CRY_CAMERA_PASSWORD", LOGIN[1])
        assert outcome(url("admin")) == "heard"
    assert capfd.readouterr() == ("", "")


def test_a_camera_without_audio_is_named(real_servers, tmp_path):
    with Mediamtx(tmp_path) as server, server.feed(None, video=True):
        assert "no audio track" in outcome(server.url)


def test_a_frozen_camera_is_given_up(real_servers, tmp_path, wav, monkeypatch):
    with Mediamtx(tmp_path) as server, server.feed(wav):
        assert outcome(server.url) == "heard"
        monkeypatch.setattr(camera, "LOST_AFTER", 0.5)
        server.freeze()
        assert "does not answer" in outcome(server.url)


def test_a_cameras_certificate_is_checked(real_servers, tmp_path, wav):
    with Mediamtx(tmp_path, tls=(tls := certificate(tmp_path))) as server, server.feed(wav):
        url = f"rtsps://localhost:{server.tls_port}/nursery"
        assert outcome(url, ca_file=tls[0]) == "heard"
        assert "TLS certificate" in outcome(url)


@pytest.fixture
def serve(monkeypatch):
    """Serves on loopback whatever a function writes, and returns the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if "Location" in httpd.headers else 200)
            for name, value in httpd.headers.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError, av.FFmpegError):
                httpd.write(self.wfile)

        def log_message(self, *_):
            pass

    def start(write, path="", **headers):
        httpd.write, httpd.headers = write, headers
        return f"http://127.0.0.1:{httpd.server_port}/{path}"

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield start
        httpd.shutdown()


@pytest.mark.parametrize(("container", "codec"), [("wav", "pcm_alaw"), ("adts", "aac")])
def test_an_http_stream_is_heard_and_opened_again(serve, tmp_path, container, codec):
    data = encode(tmp_path / "a", crying(), container, codec).read_bytes()
    events = islice(api.Monitor(serve(lambda out: out.write(data))), 5)
    assert [event.event for event in events] == ["start", "end", "lost", "restored", "start"]


@pytest.mark.parametrize("codec", ["aac", "libopus", "pcm_alaw"])
def test_silence_is_known_through_a_codec(serve, tmp_path, codec):
    audio = np.concatenate([crying(3, (1,)), np.zeros(12 * RATE, "f4")])
    data = encode(tmp_path / "a", audio, "nut", codec).read_bytes()
    *_, lost = islice(api.Monitor(serve(lambda out: out.write(data)), silence=8), 3)
    assert "digital silence" in lost.why


def test_sound_comes_at_no_higher_rate_than_is_needed(serve, tmp_path):
    audio = crying(12, rate=48_000)
    url = serve(lambda out: out.write(wav.read_bytes()))
    soundfile.write(wav := tmp_path / "a.wav", np.stack([audio, audio], axis=1), 48_000)
    assert next(Camera(url, needed_rate=22_050).blocks()).rate == 22_050
    start, end = islice(api.Monitor(url, clips=tmp_path / "clips"), 2)
    assert (start.time, end.time) == pytest.approx((1, 5), abs=0.1)
    (clip,) = map(soundfile.info, tmp_path.glob("clips/*.wav"))
    assert (clip.samplerate, clip.channels) == (16_000, 1)


def test_a_stream_that_stalls_and_ends_is_not_said_to_go_on(tmp_path, monkeypatch):
    def demux():
        for packet in container.demux():
            now.append(0 if packet.size else 60)
            yield packet

    now = [0]
    monkeypatch.setattr(demuxing, "time", SimpleNamespace(monotonic=lambda: now[-1]))
    with av.open(encode(tmp_path / "a", crying(), "nut", "pcm_alaw")) as container:
        blocks = demuxing.stream_blocks(SimpleNamespace(streams=container.streams, demux=demux), 10)
        assert sum(block.samples.shape[1] for block in blocks) == len(crying())


def test_video_that_goes_on_without_its_audio_is_a_loss(serve, monkeypatch):
    def write(out):
        with av.open(out, "w", "nut", {"max_interleave_delta": "1", "flush_packets": "1"}) as mux:
            picture = mux.add_stream("mpeg4", rate=50, width=16, height=16)
            sound = mux.add_stream("pcm_mulaw", RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(crying()[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            mux.mux(sound.encode(frame))
            while True:
                mux.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")))
                time.sleep(0.002)

    monkeypatch.setattr(camera, "LOST_AFTER", 3.0)
    with pytest.raises(SourceLost, match="its audio has stopped"):
        list(Camera(serve(write)).blocks())


def test_a_url_cannot_open_a_local_file(serve, tmp_path):
    local = encode(tmp_path / "local.ts", crying(), "mpegts", "aac")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{local.as_uri()}\n#EXT-X-ENDLIST\n"
    assert outcome(serve(lambda out: out.write(playlist.encode()), "a.m3u8")) != "heard"
    assert outcome(serve(lambda out: None, Location=local.as_uri())) != "heard"
    assert outcome(serve(lambda out: out.write(local.read_bytes()))) == "heard"
