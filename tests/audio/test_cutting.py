import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cry_classifier.audio.cutting import excerpts, windows

cuts = st.lists(st.integers(0, 500), max_size=6).map(sorted)


@given(st.integers(1, 500), cuts, st.integers(2, 20))
def test_windows_cover_everything_once_and_leave_no_scrap(size, edges, steps):
    audio = np.arange(size)[None]
    pieces = list(windows(np.split(audio, edges, axis=1), 4 * steps, 4))
    lengths = [piece.shape[1] for piece in pieces]
    assert np.array_equal(np.hstack(pieces), audio)
    assert max(lengths) <= 4 * steps
    assert all(length % 4 == 0 for length in lengths[:-1])
    assert min(lengths) >= min(size, 2 * steps - 4)


@given(cuts, st.lists(st.tuples(st.integers(0, 600), st.integers(0, 200)), max_size=6).map(sorted))
def test_excerpts_equal_slices(edges, spans):
    audio = np.arange(500)[None]
    ranges = [(first, first + length) for first, length in spans]
    found = [piece.tolist() for piece in excerpts(np.split(audio, edges, axis=1), ranges)]
    assert found == [audio[:, first:stop].tolist() for first, stop in ranges]
