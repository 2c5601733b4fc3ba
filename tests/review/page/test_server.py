import io
import json
import os
import socket
from contextvars import copy_context
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
import soundfile
from builders import RATE, noise, save, tone

import cry_classifier as api
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.review.page.clips import Clips
from cry_classifier.review.page.routes import Routes, _json

ID = "0123456789ab"


@pytest.fixture
def ask(served):
    """A path that starts with a slash has no token."""
    address = urlsplit(served.url)

    def asked(path, body=None, headers=None, **query):
        connection = HTTPConnection(address.netloc)
        target = ("" if path.startswith("/") else address.path) + f"{path}?{urlencode(query)}"
        content = None if body is None else json.dumps(body)
        connection.request("POST" if content else "GET", target, content, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    return asked


def verdict(ask, **changes):
    window = json.loads(ask("api/audit").body)["windows"][0]
    return {
        "recording": window["recording"],
        "start": window["start"],
        "answer": "cry",
        "id": ID,
    } | changes


def test_it_listens_on_loopback_with_a_new_token_each_time(served, session):
    other = api.ReviewPage(session)
    assert other._socket.getsockname()[0] == "127.0.0.1"
    assert urlsplit(other.url).path != urlsplit(served.url).path
    other._socket.close()


def test_nothing_is_served_without_the_token(ask, served):
    token = urlsplit(served.url).path.strip("/")
    for path in ("/", "/main.js", "/api/study", f"/{token[:-1]}/", f"/{token}x/", "/%C3%A9/"):
        assert ask(path).status == 403
    assert ask(f"/{token}").headers["Location"] == f"/{token}/"
    assert b"cry review" in ask("").body


def test_the_browsers_ticket_works_once(ask, served):
    ticket = served._guard.ticket()
    assert ask(f"/{ticket}").headers["Location"] == urlsplit(served.url).path
    assert ask(f"/{ticket}").status == 403


def test_only_its_own_host_and_origin_are_answered(ask, session):
    for headers in (
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Host": "localhost:9000", "Origin": "http://localhost:9001"},
    ):
        assert ask("api/judge", verdict(ask), headers).status == 403
    assert not session.verdicts
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert ask("api/judge", verdict(ask), tunnel).status == 200
    assert len(session.verdicts) == 1


def test_audio_is_given_only_by_id_and_in_short_stretches(ask, session):
    key, result = next(iter(session.results.items()))
    response = ask("api/audio", recording=key, start=-1, end=4)
    assert response.headers["Cache-Control"] == "no-store"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    heard, whole = (
        soundfile.read(io.BytesIO(response.body))[0],
        soundfile.read(result.recording.path)[0],
    )
    assert heard == pytest.approx(np.pad(whole[: 4 * RATE], (RATE, 0)), abs=1e-3)
    assert ask("api/audio", recording=result.recording.path, start=0, end=1).status == 400
    for start, end in ((0, 61), (3, 2), (1e12, 1e12 + 1), (-1e12, 1 - 1e12), ("nan", 1), (0, "x")):
        assert ask("api/audio", recording=key, start=start, end=end).status == 400
    assert ask("../routes.py").status == ask("%2e%2e/routes.py").status == 404


def test_the_audit_is_told_nothing_but_where_to_listen(ask):
    state = json.loads(ask("api/judge", verdict(ask)).body)
    assert set(state) == {"windows", "judged", "last", "passedOver"}
    assert {key for window in state["windows"] for key in window} == {"recording", "start", "end"}
    assert state["last"] == {"id": ID, "answer": "cry"}


def test_a_verdict_that_is_sent_twice_counts_once(ask, session):
    sent = verdict(ask)
    assert [json.loads(ask("api/judge", sent).body)["judged"] for _ in range(2)] == [1, 1]
    assert ask("api/undo", {"undoes": ID, "id": "f" * 12}).status == 200
    assert not session.verdicts


def test_bad_requests_are_refused_and_store_nothing(ask, session):
    before = session.review.path.read_bytes()
    changes = ({"answer": "maybe"}, {"start": 10**9}, {"recording": "x"}, {"id": ""}, {"more": 1})
    for body in (*(verdict(ask, **change) for change in changes), [1], "text"):
        response = ask("api/judge", body)
        assert (response.status, bool(json.loads(response.body)["error"])) == (400, True), body
    assert ask("api/judge", headers={"Content-Length": str(1 << 30)}).status == 413
    assert ask("api/judge").status in (404, 405)
    assert session.review.path.read_bytes() == before


def test_a_file_that_was_replaced_is_not_played_as_the_old_one(ask, session):
    key, result = next(iter(session.results.items()))
    save(result.recording.path, noise(100))
    assert b"has changed" in ask("api/audio", recording=key, start=0, end=1).body


def test_a_read_gives_up_when_the_server_stops(session):
    clips = Clips(session.results)
    clips.stopping.set()
    with pytest.raises(InputError, match="stopping"):
        copy_context().run(clips.wav, next(iter(session.results)), 0, 1)


def test_each_channel_that_differs_can_be_heard(tmp_path):
    save(tmp_path / "a.wav", [noise(3, 0.1), tone(3) / 50, noise(3, 0.1), np.zeros(3 * RATE)])
    results = api.open_review(tmp_path / "a.wav", reviewer="mia", jobs=1).results
    heard, _ = soundfile.read(io.BytesIO(Clips(results).wav(next(iter(results)), 1, 2)))
    assert heard.std(axis=0) == pytest.approx([0.1, 0.4 / 50 / 2**0.5], rel=0.05)


@pytest.mark.skipif(os.name != "posix", reason="needs a name that is not text")
def test_a_name_that_is_not_utf8(study):
    (study / "ben/nap.wav").rename(study / os.fsdecode(b"ben/si\xe8ste.wav"))
    session = api.open_review(study, reviewer="mia", jobs=1)
    assert b"ste.wav" in _json(Routes(session, Clips(session.results)).study()).body


def test_a_port_that_is_taken(session):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="taken"):
        api.ReviewPage(session, taken.getsockname()[1])
