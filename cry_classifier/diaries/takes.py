"""Long takes that a recorder split into numbered files, which all bear the take's start."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from cry_classifier.annotations.spans import intersection, total
from cry_classifier.common.units import Seconds
from cry_classifier.study.result import Result

COUNTER = re.compile(r"[-_. ](?:part|pt)?[-_ ]?(\d{1,4})$", re.IGNORECASE)
SHORTEST_PART: Seconds = 600.0
SAME_LENGTH: Seconds = 2.0


def end_to_end(results: Sequence[Result], starts: Sequence[Seconds]) -> list[Seconds]:
    """The starts, with each later part of a take placed where the one before it ends."""
    by_start = defaultdict(list)
    for index, (result, start) in enumerate(zip(results, starts, strict=True)):
        path = PurePosixPath(result.file)
        by_start[start, path.parent, path.suffix].append(index)
    placed = list(starts)
    for indices in (each for each in by_start.values() if len(each) > 1):
        stems = {index: PurePosixPath(results[index].file).stem for index in indices}
        # The first part may have no number.
        indices.sort(key=lambda index: (len(stems[index]), stems[index]))
        if _count_up([stems[i] for i in indices]) and _are_parts([results[i] for i in indices]):
            for before, index in pairwise(indices):
                placed[index] = placed[before] + results[before].duration
    return placed


def _count_up(stems: list[str]) -> bool:
    if not (second := COUNTER.search(stems[1])):
        return False
    take, number = stems[1][: second.start()], int(second[1])
    numbered = [COUNTER.fullmatch(stem.removeprefix(take)) for stem in stems]
    numbers = [int(match[1]) if match else None for match in numbered]
    if stems[0] == take:
        numbers[0] = number - 1
    return numbers == list(range(number - 1, number - 1 + len(stems)))


def _are_parts(results: list[Result]) -> bool:
    """Parts are full but for the last. Tracks, or microphones, would hear the same cries."""
    *full, last = (result.duration for result in results)
    is_full = min(full) >= SHORTEST_PART and max(full) - min(full) < SAME_LENGTH
    one, other = (result.cries.tolist() for result in results[:2])
    heard_by_both = total(intersection(one, other))
    is_other_sound = heard_by_both <= 0.5 * min(total(one), total(other))
    return is_full and last < min(full) - SAME_LENGTH and is_other_sound
