import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from builders import crying, save
from hypothesis import settings
from reused_traces import once_for_each_design

import cry_classifier as api
from cry_classifier.corpus.archives import unpack

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def reuse_traces():
    """Only if a collected test has loaded the exporter, since the light ones need no torch."""
    if exporter := sys.modules.get("cry_classifier.networks.to_onnx"):
        exporter._traced = once_for_each_design(exporter._traced)


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """An empty cache folder in place of the user's, for saved results."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that the detector has scored."""
    names, score = [], api.Detector.score_recording

    def noting(self, recording, threads=1):
        names.append(recording.path.name)
        return score(self, recording, threads)

    monkeypatch.setattr(api.Detector, "score_recording", noting)
    return names


@pytest.fixture
def cry_wav(tmp_path):
    """Six seconds, with wails from 1 to 2, 2.5 to 3.5 and 4 to 5."""
    return save(tmp_path / "cry.wav", crying())


@pytest.fixture
def deaf_detector(tmp_path):
    """The stored detector, with a threshold that it never reaches."""
    unpack(Path(__file__).parent / "stored/format-1-detector.tar.xz", tmp_path / "stored")
    folder = tmp_path / "stored/detector"
    index = json.loads((folder / "model.json").read_bytes())
    index["info"]["threshold"] = 0.999999
    (folder / "model.json").write_text(json.dumps(index))
    return folder


@pytest.fixture(scope="session")
def synthetic_workdir(tmp_path_factory):
    """Prepared, with one trained run. Tests must add no runs to it."""
    workdir = tmp_path_factory.mktemp("synthetic")
    api.prepare("synthetic", ["train.epochs=6", "evaluate.resamples=200"], workdir=workdir)
    api.train(workdir=workdir)
    return workdir


@pytest.fixture(scope="session")
def synthetic_model(synthetic_workdir):
    return synthetic_workdir / "runs/001-synthetic/model"


@pytest.fixture
def server(monkeypatch):
    """Serves `server.files` on loopback, cutting off the first `server.failures` replies.

    Before that, it refuses one request for each Retry-After value in `server.busy`.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self.path)
            if httpd.busy:
                self.reply(429, {"Retry-After": httpd.busy.pop(0)})
            elif self.path not in httpd.files:
                self.send_error(404)
            else:
                version = f'"{hash(httpd.files[self.path])}"'
                resumes = self.headers["If-Range"] == version
                first = int(self.headers["Range"].strip("bytes=-")) if resumes else 0
                body = httpd.files[self.path][first:]
                self.reply(206 if resumes else 200, {"Content-Length": len(body), "ETag": version})
                sent = body[: len(body) // 2] if len(httpd.requests) <= httpd.failures else body
                httpd.bytes_sent += len(sent)
                self.wfile.write(sent)

        def reply(self, status, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files, httpd.requests, httpd.failures = {}, [], 0
        httpd.busy, httpd.waits, httpd.bytes_sent = [], [], 0
        clock = SimpleNamespace(sleep=httpd.waits.append)
        monkeypatch.setattr("cry_classifier.common.fetching.time", clock)
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()
