"""Real cameras and brokers on loopback, and `cry listen` as a process. Benchmarks use them too."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime

from paho.mqtt.client import CallbackAPIVersion, Client

PATIENCE = 90  # seconds; long, for a loaded machine
CODECS = {
    "mulaw": ["-c:a", "pcm_mulaw", "-ar", "8000"],
    "alaw": ["-c:a", "pcm_alaw", "-ar", "8000"],
    "aac": ["-c:a", "aac", "-ar", "16000"],
    "opus": ["-c:a", "libopus", "-ar", "48000"],
    "copy": ["-c:a", "copy"],
}
PICTURE = ["-re", "-f", "lavfi", "-i", "color=size=64x64:rate=10"]
FFMPEG = ["ffmpeg", "-nostdin", "-loglevel", "error"]


def program(name):
    """Its path, or None. Debian keeps mosquitto in sbin, which a user's PATH lacks."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {patience} s in vain.")
        time.sleep(0.02)
    return result


def certificate(folder):
    """A self-signed certificate for localhost, and its key."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(
        [*command, *names, "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return cert, key


class Process:
    def __init__(self, command, **options):
        self.command, self._options, self.process = list(map(str, command)), options, None

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, **quiet | self._options)
        return self

    def stop(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Server(Process):
    def __init__(self, command, port, **options):
        super().__init__(command, **options)
        self.port = port

    def start(self):
        super().start()
        until(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, f"{self.command} has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Mosquitto(Server):
    """It keeps nothing over a restart. With `tls`, it has a second port that speaks TLS."""

    def __init__(self, folder, login=None, tls=None, port=None):
        port, self.login = port or free_port(), login
        lines = ["user root", f"allow_anonymous {str(not login).lower()}"]
        if login:
            passwords = folder / f"passwords-{port}"
            subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, *login], check=True)
            lines.append(f"password_file {passwords}")
        lines.append(f"listener {port} 127.0.0.1")
        if tls:
            self.tls_port = free_port()
            lines += [
                f"listener {self.tls_port} 127.0.0.1",
                f"certfile {tls[0]}",
                f"keyfile {tls[1]}",
            ]
        (config := folder / f"mosquitto-{port}.conf").write_text("\n".join(lines) + "\n")
        super().__init__([program("mosquitto"), "-c", config], port)
        self.url = f"mqtt://127.0.0.1:{port}"


class Mediamtx(Server):
    """Anyone may publish. With `login`, only that user may read."""

    def __init__(self, folder, login=None, tls=None, port=None, **more):
        port = port or free_port()
        reader = {"user": login[0], "pass": login[1]} if login else {"user": "any"}
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "60s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if tls:
            self.tls_port = free_port()
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.tls_port}"}
            settings |= {"rtspServerCert": str(tls[0]), "rtspServerKey": str(tls[1])}
        (config := folder / f"mediamtx-{port}.yml").write_text(json.dumps(settings | more))
        super().__init__([program("mediamtx"), config], port, cwd=folder)
        self.url = f"rtsp://127.0.0.1:{port}/nursery"

    def feed(self, wav, codec="mulaw", video=False):
        """An ffmpeg that plays `wav`, if any, to this server, over and over in real time."""
        sound = ["-re", "-stream_loop", "-1", "-i", wav] if wav else []
        coding = CODECS[codec] * bool(wav) + ["-c:v", "mpeg4", "-g", "10"] * video
        output = ["-f", "rtsp", "-rtsp_transport", "tcp", self.url]
        return Process([*FFMPEG, *sound, *PICTURE * video, *coding, *output])


class Subscriber:
    """Notes every message on a broker, as Home Assistant would get it."""

    def __init__(self, broker):
        self.messages, self._subscribed = [], threading.Event()
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        if broker.login:
            client.username_pw_set(*broker.login)
        client.reconnect_delay_set(0.1, 0.1)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = lambda _, __, message: self.messages.append(
            (time.time(), message.topic, message.payload.decode())
        )
        client.connect("127.0.0.1", broker.port)

    def values(self, key, name="nursery"):
        return [value for _, topic, value in self.messages if topic == f"cry/{name}/{key}"]

    def changes(self, key, name="nursery"):
        values = self.values(key, name)
        return [new for old, new in zip([None, *values], values, strict=False) if new != old]

    def shows(self, key, value, name="nursery"):
        return self.values(key, name)[-1:] == [value]

    def __enter__(self):
        self.client.loop_start()
        until(self._subscribed.is_set)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()


class Listener(Process):
    """`cry listen --json`, with its events and its messages gathered as they come."""

    def __init__(self, *arguments, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        command = [sys.executable, "-m", "cry_cli", "listen", "--json", *arguments]
        super().__init__(command, env=os.environ | {"no_proxy": "*"} | (env or {}), **pipes)
        self._out, self._err = [], []

    def start(self):
        super().start()
        streams = ((self._out, self.process.stdout), (self._err, self.process.stderr))
        self._readers = [
            threading.Thread(target=lines.extend, args=[stream or ()], daemon=True)
            for lines, stream in streams
        ]
        for reader in self._readers:
            reader.start()
        return self

    def send(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def stop(self, number=signal.SIGKILL):
        code = super().stop(number)
        for reader in self._readers:
            reader.join()
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        return code

    @property
    def events(self):
        events = map(json.loads, self._out[:])
        return [each | {"at": datetime.fromisoformat(each["at"]).timestamp()} for each in events]

    @property
    def kinds(self):
        return [event["event"] for event in self.events]

    @property
    def err(self):
        return b"".join(self._err).decode()

    @property
    def said(self):
        return b"".join(self._out).decode() + self.err
