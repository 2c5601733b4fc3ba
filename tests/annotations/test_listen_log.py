import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.events import EventRules
from cry_classifier.annotations.listen_log import LoggedCry, LogWriter, Stretch, is_log, read_log
from cry_classifier.common.errors import InputError
from cry_classifier.common.text import slug

STORED = Path(__file__).parents[1] / "stored/format-1.cries.jsonl"
MADE_BY = Provenance("bundled", "0123", EventRules(0.5))
NIGHT = datetime.fromisoformat("2026-03-01T23:58:00+01:00")


def stretch(start, end, *cries, origin=NIGHT):
    def at(seconds):
        return origin + timedelta(seconds=seconds)

    return Stretch(at(start), at(end), tuple(LoggedCry(at(a), at(b), 0.9) for a, b in cries))


def write(folder, *stretches, name="Zoë's room"):
    writer = LogWriter(folder, name, MADE_BY)
    for each in stretches:
        writer.append(each)
    return writer.path_of(stretches[0].start.date())


def test_a_night_runs_on_over_midnight_and_a_restart(tmp_path):
    write(tmp_path, stretch(0, 60, (1, 2.5)), stretch(60, 120, (118, 119)), stretch(120, 180))
    write(tmp_path, stretch(300, 360, (301, 302)))
    (night,) = read_log(tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
    assert (night.child, night.provenance) == ("Zoë's room", MADE_BY)
    assert night.start_time.isoformat() == NIGHT.isoformat()
    assert night.observed == [(0, 180), (300, 360)]
    assert night.cries == [(1, 2.5), (118, 119), (301, 302)]


def test_names_offsets_and_long_gaps_divide_annotations(tmp_path):
    summer = datetime.fromisoformat("2026-03-02T00:59:00+02:00")
    write(tmp_path, stretch(0, 60), stretch(0, 60, origin=summer), name="a")
    write(tmp_path, stretch(0, 60), stretch(9000, 9060), name="b")
    found = [(each.child, each.start_time.strftime("%H:%M%z")) for each in read_log(tmp_path)]
    assert found == [
        *(("a", "23:58+0100"), ("a", "00:59+0200")),
        *(("b", "23:58+0100"), ("b", "02:28+0100")),
    ]


@pytest.mark.parametrize("filler", [b"", b"\0" * 50])
def test_a_power_cut_at_any_byte_loses_only_its_own_line(tmp_path, filler):
    path = write(tmp_path, stretch(0, 10, (1, 2)), stretch(10, 20, (11, 12)))
    whole = path.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size] + filler)
        write(tmp_path, stretch(50, 60, (51, 52)))
        (found,) = read_log(path)
        kept = 1 + max(whole[: size + 1].count(b"\n") - 1, 0)
        assert (found.observed_seconds, found.cry_seconds) == (10 * kept, kept)


def test_a_copy_of_a_file_counts_once(tmp_path):
    shutil.copy(write(tmp_path, stretch(0, 60, (1, 2))), tmp_path / "copy.jsonl")
    (found,) = read_log(tmp_path)
    assert (found.observed, len(found.events)) == ([(0, 60)], 1)


def test_only_logs_are_logs(tmp_path, cry_wav):
    (tmp_path / "alerts.jsonl").write_text('{"event": "start"}\n')
    assert not any(map(is_log, (tmp_path, cry_wav, tmp_path / "alerts.jsonl", "missing")))
    with pytest.raises(InputError, match="not a log"):
        read_log(tmp_path)
    assert is_log(write(tmp_path, stretch(0, 1)).rename("renamed.txt"))


def test_the_stored_sample_opens_and_a_newer_format_is_refused(tmp_path):
    (found,) = read_log(STORED)
    assert (found.child, found.observed) == ("Zoë's room", [(0, 60), (90, 110)])
    assert found.cries == [(1, 2.5), (91, 92)]
    (tmp_path / "new.jsonl").write_text(STORED.read_text().replace('log": 1', 'log": 2'))
    with pytest.raises(InputError, match="newer release"):
        read_log(tmp_path)


def test_slugs_are_plain_and_keep_names_apart():
    assert slug("Baby  Room") == "baby_room"
    slugs = [slug(name) for name in ("Zoe", "Zoë", "Zoé", "宝宝", "寶寶", "../zoe", "zoe/#")]
    assert len(set(slugs)) == len(slugs)
    assert all(each.isascii() and each.replace("_", "").isalnum() for each in slugs)


def test_a_full_disk_leaves_no_half_line(tmp_path, caplog):
    resource = pytest.importorskip("resource")
    path, writer = write(tmp_path, stretch(0, 60)), LogWriter(tmp_path, "Zoë's room", MADE_BY)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            writer.append(stretch(60, 90))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    writer.append(stretch(60, 90))
    assert (read_log(path)[0].observed, caplog.text) == ([(0, 90)], "")
