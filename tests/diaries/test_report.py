import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from builders import cry, crying, save

import cry_classifier as api
from cry_classifier.diaries import figures

pytestmark = pytest.mark.usefixtures("own_cache")
CHILDREN = ["001", "=SUM(A1)", "<b>&amp;", "P01", "p01 ", "bell\a", "cohort"]


def test_what_is_shared_holds_names_as_text_and_no_path(tmp_path, deaf_detector):
    for seed, child in enumerate(CHILDREN):
        save(tmp_path / f"study/{child}/20260301_230000.wav", crying(seed=seed))
    save(tmp_path / "study/001/<i>undated.wav", crying(seed=9))
    (tmp_path / "study/001/broken.wav").write_text("not audio")
    assert cry("diary", tmp_path / "study", "--out", "out", "--model", deaf_detector).code == 1
    files = (path for path in Path("out").rglob("*.*") if "private" not in path.parts)
    shared = {path.name: path.read_text("utf-8") for path in files}
    assert not any(tmp_path.name in text for text in shared.values())
    page = shared["report.html"]
    assert "&lt;b&gt;&amp;amp;" in page
    assert "<i>undated" not in page
    assert not re.search(r'src=|<script|<link|href="[^#]|url\([^#]', page)
    assert "alike, but count as different children: P01 and p01" in page
    assert "Left out, as unusable: 1 input" in page
    assert "\n001,2026-03-01," in shared["days.csv"]
    assert "\n'=SUM(A1),2026-03-01," in shared["days.csv"]
    drawn = [ElementTree.fromstring(text) for name, text in shared.items() if name.endswith(".svg")]
    assert len(drawn) == 3 * len(CHILDREN) + 3 + 1


def test_the_raster_goes_by_the_clock_when_it_changes(tmp_path):
    save(tmp_path / "20260329_180000.wav", crying())
    settings = api.DiarySettings(timezone="Europe/Paris", day_start=1, min_episode=1)
    marks = figures.raster(api.diary(tmp_path, settings=settings).days, 1).marks
    (episode,), (skipped,) = marks[figures.EPISODE], marks[figures.SKIPPED]
    assert episode.startswith(f"M{17 * 60}.0 ")
    assert re.match(r"M60.0 \d+H120.0", skipped)


@pytest.mark.parametrize("name", ["dead.wav", "20260301_230000.wav"])
def test_a_recording_with_no_signal_has_a_report(tmp_path, name):
    page = api.diary(save(tmp_path / name, 0 * crying())).write("out").read_text("utf-8")
    assert "Nothing was recorded" in page
    assert "minutes of crying</dt>" not in page
