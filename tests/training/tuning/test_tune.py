import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from builders import RATE, cry, crying, own_recordings, review_of, save, wail

import cry_classifier as api
from cry_classifier.annotations.agreement import ReviewedMarks
from cry_classifier.annotations.review_truth import of_its_kind
from cry_classifier.audio.sketch import sketches_of
from cry_classifier.common.outputs import Source
from cry_classifier.training.tuning.examples import examples_of
from cry_classifier.training.tuning.listening import find_cries
from cry_classifier.training.tuning.marked import Marked, marked_recordings
from cry_classifier.training.tuning.report import OUTCOMES

QUICK = "tuning.examples_per_epoch=8"
CRIES, TOYS = (2, 4, 6, 8), (16, 18, 20, 22)
ANSWERS = dict.fromkeys(CRIES, "cry") | dict.fromkeys((*TOYS, 12), "not a cry") | {0: "unsure"}


def night(seed):
    """A baby, then a toy whose higher wail the bundled detector takes for one."""
    audio = crying(26, CRIES, 400 + 5 * seed, seed)
    for start in TOYS:
        audio[start * RATE : (start + 1) * RATE] += wail(1.0, 600 + 3 * seed, seed + start)
    return audio


def study(root, children):
    paths = [save(root / f"study/kid{n}/night.wav", night(n)) for n in range(children)]
    return review_of(root / "study/cry-review", {(p, p.parent.name, None): ANSWERS for p in paths})


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    review = study(root := tmp_path_factory.mktemp("tuning"), 10)
    options = ["--workdir", root, "--set=tuning.examples_per_epoch=400"]
    outcome = cry("train-detector", "--init=bundled", "--truth", review, *options)
    return review, api.Detector.load(root / "runs/001-detector-tuning"), outcome


def test_a_review_teaches_the_difference_and_says_so(tuned):
    _, model, outcome = tuned
    figures = model.info.figures
    false_alarms = figures["agreement"]["window_false_alarm_share"]
    assert false_alarms["before"] >= 0.5 > 0.2 >= false_alarms["after"]
    assert figures["agreement"]["window_recall"]["after"] == 1
    assert (figures["windows"], figures["examples"]) == (27, {"cries": 28, "others": 35})
    assert f"whole children: {', '.join(figures['held_out'])}." in outcome.out
    assert OUTCOMES[figures["outcome"]].format("window F1") in outcome.out


def test_the_card_names_the_children_and_no_path(tuned):
    review, model, _ = tuned
    card = (model.folder.path / "MODEL_CARD.md").read_text()
    assert all(f"kid{n}" in card for n in range(10))
    assert review.parents[1].name not in card + json.dumps(model.folder.index)


def test_figures_on_learned_audio_are_marked_and_kept_apart(tuned):
    review, model, _ = tuned
    detect = ("detect", review.parent, "--truth", review, "--model", model.folder.path, "-j1")
    lines = cry(*detect, "--json", "--out=out", "--scores").lines
    new = [Path(line["file"]).parent.name for line in lines if not line["learned"]]
    assert new == model.info.figures["held_out"]
    held_out, learned = cry(*detect).out.split("LEARNED FROM")
    assert "audited windows: 27" in held_out
    assert "audited windows: 63" in learned
    from_scores = cry("detect", "out", "--truth", review, "--csv", "-j1").out.splitlines()[1:]
    assert {Path(row.split(",")[0]).parent.name for row in from_scores if "False" in row} == {*new}


def test_a_converted_copy_of_learned_audio_is_marked_and_never_held_out(tuned, tmp_path):
    _, model, _ = tuned
    for n in range(10):
        save(tmp_path / f"new/kid{n}/night.ogg", night(n) / 2)
        (tmp_path / f"new/kid{n}/night.txt").write_text("2\t3\tcry\n")
    truth, held_out = api.Truth("new"), model.info.figures["held_out"]
    found = api.detect("new", model=model, truth=truth, jobs=1)
    assert [Path(each.file).parent.name for each in found if not each.learned] == held_out
    again = api.train_detector(overrides=[QUICK, "seed=1"], init=model, audio=["new"], truth=truth)
    assert again.info.figures["held_out"] == held_out


def test_the_bundled_detector_of_release_0_3_is_the_same_model(tmp_path, caplog):
    """It had neither an anchor nor a record of what it learned."""
    old = Path(shutil.copytree(api.Detector.load(), tmp_path / "old"))
    index = json.loads((old / "model.json").read_bytes())
    (old / "learned.json").unlink()
    for name in ("learned.json", "anchor.safetensors"):
        del index["files"][name]
    (old / "model.json").write_text(json.dumps(index))
    review = study(tmp_path, 2)
    cry("detect", "study/kid0", "--model=old", "--scores", "--out=out")
    (line,) = cry("detect", "out", "--model=bundled", "--json").lines
    assert line["provenance"]["digest"] == "cd332ec34bac89c8"
    tuned = api.train_detector(overrides=[QUICK], init=old, truth=api.Truth(review))
    assert "no summary" not in caplog.text
    assert "the bundled detector" in (tuned.model / "MODEL_CARD.md").read_text()


def test_a_chain_remembers_what_was_learned_and_plain_marks_work(tuned, tmp_path):
    _, first, _ = tuned
    own_recordings(tmp_path / "own", 3)
    options = ("--audio=own", "--truth=own", "--set=public_data=false", f"--set={QUICK}", "--json")
    (line,) = cry("train-detector", "--init", first.folder.path, *options).lines
    added = {Source.of(tmp_path / f"own/{n}.wav").fingerprint for n in (0, 1)}
    added |= sketches_of(f"own/{n}.wav" for n in (0, 1))
    assert api.Detector.load(line["model"]).learned == first.learned | added
    assert (line["figures"]["held_out"], line["figures"]["marked_seconds"]) == (["2.wav"], 20)
    assert line["figures"]["outcome"] == "too little to tell"


def test_the_gate_is_opened_for_cries_that_it_slept_through(tmp_path):
    start = api.Detector.load()
    gate = start.info.cascade.gate.model_copy(update={"threshold": 50})
    cascade = start.info.cascade.model_copy(update={"gate": gate})
    deaf = api.Detector(start.folder, start.info.model_copy(update={"cascade": cascade}))
    truth = api.Truth(study(tmp_path, 2))
    figures = api.train_detector(overrides=[QUICK], init=deaf, truth=truth).info.figures
    assert figures["agreement"]["window_recall"] | {"change": 0} == {
        "before": 0,
        "after": 1,
        "change": 0,
    }


def test_only_reviewed_spans_become_examples(tmp_path):
    path = save(tmp_path / "night.wav", night(0))
    answers = {2: "cry", 4: "unsure", 12: "not a cry", 16: "cry"}
    review = review_of(tmp_path / "review", {(path, "a", None): answers}, [(15.5, 17.5, [])])
    (recording,) = marked_recordings(of_its_kind(api.Truth(review)))
    found = {recording.fingerprint: find_cries(api.Detector.load(), recording)}
    weak, *others = examples_of([recording], found, 8000, 0)
    assert (weak.is_cry, weak.is_exact) == (True, False)
    assert not any(example.is_cry for example in others)
    assert sum(example.seconds for example in others) == pytest.approx(3)


def test_reading_only_around_the_windows_finds_what_detect_finds(tmp_path):
    path = save(tmp_path / "long.wav", np.concatenate([night(n) for n in range(4)]))
    marks = ReviewedMarks(observed=[(95, 99)], windows={(56, 57): True}, duration=104)
    detector = api.Detector.load()
    found = find_cries(detector, Marked(path, "", "", "", None, marks)).cries
    (whole,) = api.detect(path)
    near = [(a, b) for a, b in whole.cries if (b > 56 and a < 57) or (b > 95 and a < 99)]
    assert found == near != []


def test_moved_recordings_are_named_and_found_again(tmp_path, caplog):
    truth = of_its_kind(api.Truth(study(tmp_path, 2)))
    (tmp_path / "study/kid0").rename(tmp_path / "moved")
    assert [each.child for each in marked_recordings(truth)] == ["kid1"]
    assert "moved or changed" in caplog.text
    assert [each.child for each in marked_recordings(truth, ["moved", "study"])] == ["kid0", "kid1"]


def test_a_name_with_a_doubtful_date_is_no_obstacle(tmp_path):
    save(tmp_path / "own/03-04-2026 20.00.00.wav", crying())
    (tmp_path / "marks.txt").write_text("1\t2\tcry\n")
    (recording,) = marked_recordings(api.Truth("marks.txt"), ["own"])
    assert (recording.start, recording.marks.cries) == (None, [(1, 2)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--init=bundled"], "give --truth"),
        (["--truth=study/cry-review"], "Add --init bundled"),
        (["--init=bundled", "--truth=study"], "with --audio"),
    ],
)
def test_what_is_missing_is_named(tmp_path, options, message):
    study(tmp_path, 1)
    assert message in cry("train-detector", *options).err
