import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from cry_classifier.annotations.review import (
    Correction,
    Review,
    ReviewedRecording,
    Undo,
    Verdict,
)
from cry_classifier.common.errors import InputError, UsageError


def verdict(start, answer="cry", reviewer="ann", **more):
    return Verdict(
        recording="f", start=start, end=start + 1, answer=answer, reviewer=reviewer, **more
    )


@pytest.fixture
def review(tmp_path):
    review = Review.create(tmp_path / "study" / "cry-review")
    facts = {"name": "a.wav", "path": "../a.wav", "child": "P1", "start": None, "duration": 60}
    review.add(ReviewedRecording(recording="f", intake=0, **facts))
    return review


def test_windows_are_those_on_which_all_who_were_sure_agree(review):
    review.add(verdict(1), verdict(2), verdict(3, "unsure"), verdict(4), verdict(4, "not a cry"))
    review.add(verdict(1, "unsure", "ben"), verdict(2, "not a cry", "ben"))
    assert Review(review.folder).windows("f") == {(1, 2): True, (4, 5): False}


def test_undo_brings_back_the_verdict_before(review):
    review.add(verdict(1), verdict(1, "not a cry", id="second"), Undo(undoes="second"))
    assert review.windows("f") == {(1, 2): True}


def test_a_correction_replaces_only_its_own_stretch(review):
    review.add(
        Correction(recording="f", start=0, end=10, cries=[(1, 3), (5, 9)]),
        Correction(recording="f", start=2, end=6, cries=[(4, 4.5)]),
        Correction(recording="f", start=20, end=21, cries=[]),
    )
    marks = Review(review.folder).marks("f")
    assert marks.cries == [(1, 2), (4, 4.5), (6, 9)]
    assert marks.observed == [(0, 10), (20, 21)]


def test_a_torn_line_loses_nothing_else(review):
    review.add(verdict(1))
    with review.path.open("ab") as file:
        file.write(b'{"type": "verdict", "sta')
    Review(review.folder).add(verdict(2))
    assert list(Review(review.folder).windows("f")) == [(1, 2), (2, 3)]


def test_several_writers_lose_nothing(review):
    def write(first):
        mine = Review(review.folder)
        for start in range(first, 40, 4):
            mine.add(verdict(start))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    review.refresh()
    assert len(review.windows("f")) == 40


def test_copies_of_a_review_join_end_to_end_and_other_reviews_do_not(review, tmp_path):
    review.add(verdict(1))
    copy = Review(shutil.copytree(review.folder, tmp_path / "copy"))
    copy.add(verdict(2, reviewer="ben"))
    review.path.write_bytes(review.path.read_bytes() + copy.path.read_bytes())
    assert len(Review(review.folder).entries(Verdict)) == 2

    other = Review.create(tmp_path / "other")
    review.path.write_bytes(review.path.read_bytes() + other.path.read_bytes())
    with pytest.raises(InputError, match="copies of the same review"):
        Review(review.folder)


def test_a_study_moves_with_its_review(review, tmp_path):
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    assert Review(moved / "cry-review").recordings["f"].path == str(moved.resolve() / "a.wav")


def test_what_could_not_be_read_back_is_not_saved(review):
    before = review.path.read_bytes()
    with pytest.raises(UsageError):
        review.add(verdict(1), verdict(2, "maybe"))
    assert review.path.read_bytes() == before


def test_a_newer_format_is_refused(review):
    review.path.write_text(review.path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="Upgrade"):
        Review(review.folder)
