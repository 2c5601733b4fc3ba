import json
import os
import signal
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from builders import cry, crying, save, spawn

import cry_classifier as api


@pytest.fixture
def study(tmp_path, own_cache):
    for seed, child in enumerate(("ada", "ben")):
        save(tmp_path / f"study/{child}/night.wav", crying(100, range(2, 30, 2), seed=seed))
    return tmp_path / "study"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_serves_until_it_is_told_to_stop(study, ending):
    api.open_review(study, jobs=1)
    with spawn("review", study, "--json", "--no-browser", "--reviewer", "mia", "-j1") as server:
        try:
            address = urlsplit(json.loads(server.stdout.readline())["url"])
            connection = HTTPConnection(address.netloc)
            connection.request("GET", f"{address.path}api/study")
            assert json.load(connection.getresponse())["reviewer"] == "mia"
        finally:
            server.send_signal(ending)
        out, err = server.communicate()
    assert (server.returncode, out) == (0, b"")
    assert b"Traceback" not in err
    assert b"Warning" not in err


def test_figures_and_labels_need_no_server(study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "'review' extra" in cry("review", study).err
    assert cry("review", study, "--figures").code == 2
    assert not (study / "cry-review").exists()

    session = api.open_review(study, reviewer="mia", jobs=1)
    assert "too few verdicts" in cry("review", study, "--figures").out
    for window in session.next_windows(100):
        session.judge(window, "cry" if window.start in range(2, 30, 2) else "not a cry")
    figures = session.figures()
    (line,) = cry("review", study, "--figures", "--json").lines
    assert (line["verdicts"], line["recall"]) == (100, vars(figures.recall))
    rows = [row.split() for row in cry("review", study, "--figures").out.splitlines()]
    low, high = figures.f1.low, figures.f1.high
    assert ["F1", f"{figures.f1.value:.2f}", f"{low:.2f}", "to", f"{high:.2f}"] in rows
    assert {"ada", "ben"} <= {row[0] for row in rows if row}

    session.label(next(iter(session.results)), (2, 3), "hungry")
    assert cry("review", study, "--export", tmp_path / "labels.csv").code == 0
    assert "study/ada/night.wav,hungry," in (tmp_path / "labels.csv").read_text()
