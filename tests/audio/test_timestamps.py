import numpy as np
import pytest

from cry_classifier.audio.blocks import CLOCK_JUMP, LONG_DROPOUT
from cry_classifier.audio.timestamps import Stamped, with_gaps

FRAME, FRAMES = 0.05, 600
YEAR = 3e7


@pytest.mark.parametrize(
    ("shifts", "gaps", "notes"),
    [
        pytest.param([(100, FRAMES, 3)], {100: 3}, (), id="a dropout"),
        pytest.param([(100, FRAMES, 2), (102, FRAMES, 4)], {100: 2, 102: 4}, (), id="two"),
        pytest.param([(100, FRAMES, 600)], {100: 600}, [LONG_DROPOUT], id="a long one"),
        pytest.param([(590, FRAMES, 3)], {590: 3}, (), id="one near the end"),
        pytest.param([(100, 101, 600)], {}, (), id="one stamp late"),
        pytest.param([(100, 101, -600)], {}, (), id="one stamp early"),
        pytest.param([(100, 160, 0.5)], {}, (), id="a run of stamps late"),
        pytest.param([(0, 1, 600)], {}, (), id="the first stamp late"),
        pytest.param([(0, 1, -600)], {}, [CLOCK_JUMP], id="the first stamp early"),
        pytest.param([(599, FRAMES, 600)], {}, [CLOCK_JUMP], id="the last stamp late"),
        pytest.param([(100, FRAMES, 3), (100, 101, 600)], {100: 3}, (), id="late after a dropout"),
        pytest.param([(100, FRAMES, 3), (110, 111, -60)], {100: 3}, (), id="early after one"),
        pytest.param([(100, FRAMES, -5), (400, FRAMES, 3)], {400: 3}, (), id="a clock reset"),
        pytest.param([(100, FRAMES, -5), (150, FRAMES, 3)], {150: 3}, (), id="reset, dropout"),
        pytest.param([(100, FRAMES, YEAR), (400, FRAMES, 3)], {400: 3}, [CLOCK_JUMP], id="set"),
    ],
)
def test_only_a_lasting_jump_takes_time(shifts, gaps, notes):
    stamps, noted = 500 + FRAME * np.arange(FRAMES), set()
    for first, stop, shift in shifts:
        stamps[first:stop] += shift
    placed = list(with_gaps((Stamped(i, t, FRAME) for i, t in enumerate(stamps)), noted))
    assert [frame.item for _, frame in placed] == list(range(FRAMES))
    assert {frame.item: round(gap, 2) for gap, frame in placed if gap} == gaps
    assert noted == set(notes)
