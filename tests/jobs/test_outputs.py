import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from builders import CRY_COMMAND, cry, crying, noise, save

import cry_classifier as api
from cry_classifier.audio.recording import Recording
from cry_classifier.common.parallel import parallel_map

MARKS = ("--format=audacity", "--format=textgrid", "--out=r")
ONE_CRY = "--merge-gap=1"
CORRECTION = "1\t2\tcry\n"


@pytest.fixture(autouse=True)
def nights(tmp_path):
    """Three cries on Monday, two on Tuesday, and one on Wednesday."""
    for day, starts in {"mon": (1, 2.5, 4), "tue": (1, 2.5), "wed": (1,)}.items():
        save(tmp_path / day / "night.wav", crying(starts=starts))


def written(folder="r"):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(p.as_posix() for p in paths if not any(n.startswith(".") for n in p.parts))


def cries_in(name):
    return len(api.read_annotation(name).cries)


def marked(*recordings, truth="r"):
    lines = cry("detect", *recordings, "--truth", truth, "--json").lines
    return [line.get("error") or line["truth"]["counts"]["true_events"] for line in lines]


def test_recordings_with_one_name_keep_their_own_outputs_and_marks():
    for day in ("mon", "tue", "mon", "tue"):
        assert cry("detect", f"{day}/night.wav", "--out=r", "--format=textgrid").code == 0
    assert written() == ["night.wav.TextGrid", "tue/night.wav.TextGrid"]
    assert marked("tue/night.wav") == [2]
    monday, tuesday, wednesday = marked("mon", "tue", "wed")
    assert (monday, tuesday, "made for other audio" in wednesday) == (3, 2, True)


def test_outputs_mirror_the_inputs_and_follow_a_growing_or_moved_archive():
    cry("detect", "mon", *MARKS)
    Path("r/night.wav.txt").write_text(CORRECTION)
    shutil.copy("mon/night.wav", "mon/night.flac")
    cry("detect", "mon", "tue", "--format=audacity", "--out=r")
    names = ["mon/night.flac.txt", "mon/night.wav.TextGrid", "mon/night.wav.txt"]
    assert written() == [*names, "tue/night.wav.txt"]
    Path("disk").mkdir()
    for day in ("mon", "tue"):
        Path(day).rename(f"disk/{day}")
    cry("detect", "disk", "--format=audacity", "--out=r")
    assert written() == [*names, "tue/night.wav.txt"]
    assert marked("disk") == [3, 1, 2]


def test_a_rerun_replaces_every_kind_of_old_result():
    cry("detect", "mon", *MARKS, "--clips", "--plot")
    picture = Path("r/night.wav.timeline.png").read_bytes()
    assert len(written()) == 6
    cry("detect", "mon", "--out=r", "--format=audacity", ONE_CRY)
    assert (cries_in("r/night.wav.txt"), cries_in("r/night.wav.TextGrid")) == (1, 1)
    assert (len(written()), len(written("r/night.wav.cries"))) == (4, 1)
    assert Path("r/night.wav.timeline.png").read_bytes() != picture


def test_corrections_are_the_truth_and_outlive_reruns():
    cry("detect", "mon", *MARKS)
    assert "own output, unedited" in cry("detect", "mon", "--truth=r").err
    Path("r/night.wav.txt").write_text(CORRECTION)
    assert marked("mon") == [1]
    cry("detect", "mon", *MARKS, "--truth=r", "--measure")
    assert Path("r/night.wav.txt").read_text() == CORRECTION, "the cries are the same"

    outcome = cry("detect", "mon", *MARKS, "--min-length=3")
    assert "are now in night.wav.edited.txt" in outcome.err
    assert (cries_in("r/night.wav.txt"), marked("mon")) == (0, [1])
    Path("r/night.wav.txt").write_text(CORRECTION + "3\t4\tcry\n")
    cry("detect", "mon", *MARKS)
    assert [cries_in(f"r/night.wav{s}.txt") for s in ("", ".edited", ".edited.2")] == [3, 1, 2]
    assert "mark different cries" in marked("mon")[0]


def test_a_file_that_cry_did_not_write_is_never_touched():
    Path("mon/night.wav.txt").write_text("mine")
    for options in ([], [ONE_CRY]):
        outcome = cry("detect", "mon", "--out=mon", "--format=audacity", *options)
        assert "the current result is night.wav.2.txt" in outcome.err
    assert written("mon") == ["night.wav", "night.wav.2.txt", "night.wav.txt"]
    assert (Path("mon/night.wav.txt").read_text(), cries_in("mon/night.wav.2.txt")) == ("mine", 1)


def test_a_new_recording_at_an_old_path_loses_nothing_and_gets_no_old_marks():
    cry("detect", "mon", *MARKS)
    Path("r/night.wav.txt").write_text(CORRECTION)
    shutil.copy("tue/night.wav", "mon/night.wav")
    assert "made for other audio" in marked("mon")[0]
    cry("detect", "mon", *MARKS)
    assert Path("r/cry-earlier/1/night.wav.txt").read_text() == CORRECTION
    assert (cries_in("r/cry-earlier/1/night.wav.TextGrid"), marked("mon")) == (3, [2])


def test_prediction_plots_follow_the_same_rules():
    for day, *options in (["mon"], ["tue"], ["mon", "--votes"]):
        cry("predict", f"{day}/night.wav", f"{day}/night.wav", "--plot", "--out=r", *options)
    assert written() == ["night.wav.png", "tue/night.wav.png"]


def test_saved_scores_stand_for_the_audio():
    wanted = cry("detect", "mon", "tue", ONE_CRY, "--json").lines
    cry("detect", "mon", "tue", *MARKS, "--scores")
    Path("r/tue/night.wav.txt").write_text(CORRECTION)
    for day in ("mon", "tue"):
        shutil.rmtree(day)
    assert cry("detect", "r", ONE_CRY, "--json").lines == wanted
    assert marked("r") == [3, 1]
    assert cry("detect", "r/mon/night.wav.scores", ONE_CRY, *MARKS).code == 0
    assert (cries_in("r/mon/night.wav.txt"), len(written())) == (1, 6)


@pytest.mark.parametrize("is_same_sound", [True, False])
def test_two_scores_of_one_path_keep_their_own_outputs(is_same_sound):
    cry("detect", "mon", "--out=s", "--scores")
    if not is_same_sound:
        shutil.copy("tue/night.wav", "mon/night.wav")
    cry("detect", "mon", "--out=s/later", "--scores")
    for _ in range(2):
        outputs = api.Outputs("r", "audacity", scores=True)
        first, second = api.detect("s", outputs=outputs, jobs=1)
        assert written() == ["later/night.wav.scores.txt", "night.wav.scores.txt"]
        assert [cries_in(name) for name in first.outputs + second.outputs] == [2 + is_same_sound, 3]
    Path("marks.txt").write_text(CORRECTION)
    assert (
        "different recordings" not in cry("detect", "s", "--truth=marks.txt").err
    ) == is_same_sound


def test_scores_do_not_replace_the_outputs_of_their_audio_in_one_batch():
    cry("detect", "mon", "--out=s", "--scores")
    shutil.copy("tue/night.wav", "mon/night.wav")
    outcome = cry("detect", "mon", "s", "--out=r", "--format=audacity")
    counts = {name: cries_in(f"r/{name}") for name in written()}
    assert counts == {"mon/night.wav.txt": 2, "s/night.wav.scores.txt": 3}
    assert "named after the scores" in outcome.err


def test_scores_refuse_what_they_cannot_answer(deaf_detector):
    cry("detect", "mon", "--out=r", "--scores")
    assert "need the audio" in cry("detect", "r", "--measure").err
    assert "another model" in cry("detect", "r", "--model", deaf_detector).err
    whole = Path("r/night.wav.scores").read_bytes()
    Path("cut.scores").write_bytes(whole[:-9])
    Path("new.scores").write_bytes(whole.replace(b'format\\": 1', b'format\\": 9'))
    cut, new = cry("detect", "cut.scores", "new.scores", "--json").lines
    assert ("not hold whole scores" in cut["error"], "Upgrade" in new["error"]) == (True, True)


def test_rttm_ids_are_bare_distinct_and_printable():
    def ids(*arguments):
        lines = cry("detect", *arguments, "--format=rttm", ONE_CRY).out.splitlines()
        return [line.split()[1] for line in lines]

    for name in ("nap\x1b[2J.wav", "a b.wav", "a_b.wav"):
        shutil.copy("wed/night.wav", f"wed/{name}")
    assert ids(Path("mon/night.wav").absolute()) == ["night"]
    *both, spaced, joined, nap, night = ids("mon", "tue", "wed")
    assert [*both, nap, night] == ["mon_night", "tue_night", "nap\\x1b[2J", "wed_night"]
    assert spaced != joined
    for day in ("mon", "tue"):
        cry("detect", day, "--out=r", "--format=rttm")
    stored = [Path("r", name).read_text().split()[1] for name in written()]
    assert stored == ["night", "tue_night"]


def test_a_rerun_clears_what_a_killed_batch_left():
    script = (
        "import os, cry_classifier as cry; os.fsync = lambda _: os._exit(9); "
        "list(cry.detect('mon', outputs=cry.Outputs('r')))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (len(list(Path("r").rglob(".cry-partial-*"))), written()) == (1, [])
    cry("detect", "mon", "--out=r", "--format=csv")
    assert (list(Path("r").rglob(".cry-partial-*")), written()) == ([], ["night.wav.csv"])


def test_an_empty_path_and_an_array_are_not_folders():
    outcome = cry("detect", "", "--json")
    assert (outcome.code, "path is empty" in outcome.lines[0]["error"]) == (1, True)
    for option in (["--out", ""], ["--truth="], ["--model", ""]):
        assert "empty value" in cry("detect", "mon", *option).err
    with pytest.raises(api.CryError, match=r"Detector\.detect"):
        api.detect(np.zeros(16000))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [("listen - --rate 8000 <&-", "input is closed"), ("detect mon >&-", "output is closed")],
)
def test_closed_standard_streams_are_named(arguments, message):
    done = subprocess.run(
        ["sh", "-c", f'"$@" {arguments}', "sh", *CRY_COMMAND], stderr=subprocess.PIPE
    )
    assert (done.returncode, message in done.stderr.decode()) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_does_not_wait_for_whole_files(tmp_path, request):
    # A shell's background jobs ignore Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    path, finished = save(tmp_path / "long.wav", noise(330)), []

    def slow_read(index):
        for number, _ in enumerate(Recording(path).blocks()):
            if (index, number) == (0, 1):
                os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.1)
        finished.append(index)

    with pytest.raises(KeyboardInterrupt):
        list(parallel_map(slow_read, [0, 1], jobs=2))
    assert finished == []
