from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from builders import crying, save, tone

from cry_classifier.annotations.agreement import ReviewedMarks
from cry_classifier.common.outputs import Source
from cry_classifier.training.tuning.copies import find_copies
from cry_classifier.training.tuning.holding_out import hold_out, members
from cry_classifier.training.tuning.marked import Marked


def marked(name, child="ann", day=None, marks=None):
    start = day and datetime(2026, 3, day, 20)
    return Marked(Path(name), name, name, child, start, marks or ReviewedMarks())


def split_of(recordings, copies=(), learned=()):
    originals = {each: each for each in recordings} | dict(copies)
    return hold_out(dict.fromkeys(recordings, 100), originals, set(learned), 0.3, 0)


def test_whole_children_are_held_out():
    split = split_of([marked(f"{c}/{d}", f"{c}", d) for c in range(10) for d in (1, 2)])
    sides = [{each.child for each in members(side)} for side in (split.train, split.held_out)]
    assert (split.unit, *map(len, sides)) == ("children", 7, 3)
    assert sides[1] == set(split.held_out)
    assert not sides[0] & sides[1]


def test_one_childs_later_days_are_held_out_whatever_the_names():
    days = [marked(f"{9 - day}{take}", day=day) for day in range(1, 8) for take in "ab"]
    split = split_of(days)
    assert (split.unit, list(split.held_out)) == ("days", ["2026-03-06", "2026-03-07"])
    assert len(members(split.held_out)) == 4


def test_without_dates_the_last_names_are_held_out():
    assert list(split_of([marked(f"day-{n}") for n in (10, 8, 9)]).held_out) == ["day-10"]


def test_the_end_of_a_lone_recording_is_held_out():
    windows = {(t, t + 1): True for t in range(100)}
    split = split_of([marked("a", marks=ReviewedMarks(observed=[], windows=windows))])
    train, held_out = (
        [start for each in members(side) for start, _ in each.marks.windows]
        for side in (split.train, split.held_out)
    )
    assert (train, held_out) == (list(range(70)), list(range(70, 100)))


@pytest.mark.parametrize("copy", [1, 2, 3])
def test_children_who_share_audio_stay_together(copy):
    recordings = [marked(name, name) for name in "abcd"]
    split = split_of(recordings, [(recordings[copy], recordings[0])])
    assert f"a + {'abcd'[copy]}" in split.train | split.held_out
    assert len(split.train | split.held_out) == 3


def test_what_the_starting_model_learned_from_is_never_held_out():
    recordings = [marked(name, name) for name in "abcd"]
    for new in "abcd":
        assert list(split_of(recordings, learned=set("abcd") - {new}).held_out) == [new]
    assert not split_of(recordings, learned="abcd").held_out


def test_a_converted_copy_is_known_and_a_shared_hum_or_silence_is_no_copy(tmp_path):
    def night(seed):
        return crying(20, range(1, 18, 2), seed=seed) + 0.3 * tone(20, 100)

    paths = [
        save(tmp_path / "a.wav", night(0)),
        save(tmp_path / "b.wav", night(20)),
        save(tmp_path / "a.mp3", 0.5 * night(0)[200:-50_000], format="MP3"),
        save(tmp_path / "dead.wav", np.zeros(9000)),
        save(tmp_path / "dead too.wav", np.zeros(8000)),
    ]
    a, b, copy, *dead = (Marked(p, p.name, Source.of(p).fingerprint, "", None, None) for p in paths)
    originals = find_copies({a: 20, b: 20, copy: 16.9} | dict.fromkeys(dead, 0.5))
    assert list(originals.values()) == [a, b, a, *dead]
