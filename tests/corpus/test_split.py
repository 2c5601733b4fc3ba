from collections import defaultdict
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cry_classifier import load_config
from cry_classifier.common.errors import InputError
from cry_classifier.corpus.augment import plan
from cry_classifier.corpus.manifest import Clip, class_counts

GROUPED = load_config(overrides=["augment.per_class=20"]).augment


def clips_of(rows):
    return [
        Clip(f"{index:06}", f"{index}.wav", label, uploader, recording=recording or f"r{index}")
        for index, (label, uploader, recording) in enumerate(rows)
    ]


def splits_by(clips, attribute):
    found = defaultdict(set)
    for clip in clips:
        found[getattr(clip, attribute)].add(clip.split)
    return found


EVERYONE = [(label, f"u{uploader}", "") for uploader in range(20) for label in "ab"]
extra_rows = st.lists(
    st.tuples(
        st.sampled_from("abcd"),
        st.sampled_from(["u0", "u1", *"vwxyz"]),
        st.sampled_from(["", *"pqr"]),
    ),
    max_size=40,
)


@given(extra_rows, st.integers(0, 99))
def test_no_uploader_or_recording_is_in_two_splits(rows, seed):
    clips = clips_of(EVERYONE + rows)
    planned = plan(clips, GROUPED, seed)
    for attribute in ("uploader", "recording"):
        assert all(len(splits) == 1 for splits in splits_by(planned, attribute).values())
    assert sorted(clip.id for clip in planned if not clip.copy_of) == [clip.id for clip in clips]
    assert {clip.split for clip in planned if clip.copy_of or clip.dropped} <= {"train"}
    assert planned == plan(clips, GROUPED, seed)


@given(st.integers(0, 99))
def test_rare_classes_reach_as_many_splits_as_they_can(seed):
    rare = [("one", "u0", ""), *(("three", f"u{uploader}", "") for uploader in (1, 2, 3))]
    reached = splits_by(plan(clips_of(EVERYONE + rare), GROUPED, seed), "label")
    assert reached["one"] == {"train"}
    assert reached["three"] == {"train", "validation", "test"}


@given(st.integers(0, 99))
def test_a_rare_class_is_trained_on_its_largest_group(seed):
    rare = [("rare", uploader, "") for uploader in "xyyyyz"]
    planned = plan(clips_of(EVERYONE + rare), GROUPED, seed)
    assert splits_by(planned, "uploader")["y"] == {"train"}


def test_shares_are_met_and_only_the_training_part_is_balanced():
    rows = [("big", f"u{n}", "") for n in range(100)] + [("small", f"v{n}", "") for n in range(20)]
    planned = [clip for clip in plan(clips_of(rows), GROUPED, 0) if not clip.dropped]
    counts = {
        s: class_counts(c for c in planned if c.split == s) for s in ("train", "validation", "test")
    }
    assert counts == {
        "train": {"big": 20, "small": 20},
        "validation": {"big": 15, "small": 3},
        "test": {"big": 20, "small": 4},
    }
    assert {clip.detail for clip in planned if clip.copy_of} == {"noise", "shift", "speed"}


def test_a_given_test_split_is_kept_and_validation_comes_from_train():
    clips = [
        replace(c, split="test" if c.uploader == "u3" else "train") for c in clips_of(EVERYONE)
    ]
    planned = plan(clips, GROUPED, 0)
    assert {clip.uploader for clip in planned if clip.split == "test"} == {"u3"}
    assert any(clip.split == "validation" for clip in planned)


def test_a_given_split_may_not_divide_a_speaker():
    clips = [replace(c, split="test" if c.label == "a" else "train") for c in clips_of(EVERYONE)]
    with pytest.raises(InputError, match="share a group"):
        plan(clips, GROUPED, 0)


def test_too_few_groups_or_classes_get_a_way_out():
    with pytest.raises(InputError, match=r"2 groups.*Add more"):
        plan(clips_of(EVERYONE[:4]), GROUPED, 0)
    with pytest.raises(InputError, match="needs two"):
        plan(clips_of(EVERYONE[::2]), GROUPED, 0)


def test_the_published_recipe_has_343_files_and_leaks():
    config = load_config("published")
    rows = [
        (label, f"{label}{n}", "") for label, size in config.clean.keep.items() for n in range(size)
    ]
    used = [clip for clip in plan(clips_of(rows), config.augment, 0) if not clip.dropped]
    assert class_counts(used) == config.augment.per_class
    assert (len(used), sum(clip.split == "test" for clip in used)) == (343, 103)
    assert {"train", "test"} in splits_by(used, "recording").values()
