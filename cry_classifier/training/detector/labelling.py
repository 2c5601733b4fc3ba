"""What each foreground counts as: its cries, none, or not known.

Nobody listened to a fifth of donateacry, and the uploads that its curators dropped hold real cries
among the chatter. In training only, those are labelled where the network and its teacher are sure.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cry_classifier.annotations.events import runs
from cry_classifier.common.units import Array, Span
from cry_classifier.features.mel import MelFrontEnd, decibels
from cry_classifier.training.detector.foregrounds import DOUBTFUL, Foreground
from cry_classifier.training.detector.sounds import UPLOADS, Sound
from cry_classifier.training.detector.student import Student

Label = Sequence[Span] | None
# As logits. A dropped upload or an imitation is unlikely to be a cry, so it needs less.
SURELY_CRY, SURELY_NOT, DROPPED_AND_NOT, IMITATION_AND_NOT = 0.7, -3.8, -1.5, -1.5


class Labeller:
    def __init__(
        self,
        sounds: Sequence[Sound],
        foregrounds: Sequence[Foreground],
        teacher: Array | None,
        front_end: MelFrontEnd,
    ) -> None:
        """`teacher` is its highest logit for a baby's cry in each foreground."""
        self._sounds, self._foregrounds = sounds, foregrounds
        self._teacher, self._front_end = teacher, front_end
        self._showing: dict[int, list[int]] = defaultdict(list)
        for number, foreground in enumerate(foregrounds):
            if foreground.kind == UPLOADS and foreground.sound is not None:
                self._showing[foreground.sound].append(number)

    def labels(self, student: Student | None) -> list[Label]:
        """Without a student, no upload is taken for a cry."""
        cries: dict[int, Label] = {n: sound.cries for n, sound in enumerate(self._sounds)}
        cries |= self._uploads(student)
        labels: list[Label] = []
        for number, foreground in enumerate(self._foregrounds):
            if foreground.sound is not None:
                own = cries[foreground.sound]
                labels.append(own and foreground.place(own))
            elif foreground.kind in DOUBTFUL:
                is_clear = self._teacher is not None and self._teacher[number] < IMITATION_AND_NOT
                labels.append(() if is_clear else None)
            else:
                labels.append(())
        return labels

    def _uploads(self, student: Student | None) -> dict[int, Label]:
        labels: dict[int, Label] = {}
        for number, showing in self._showing.items():
            sound, extent = self._sounds[number], np.zeros(0, bool)
            opinions = [] if self._teacher is None else [float(np.median(self._teacher[showing]))]
            if student:
                (logits,) = student.frame_logits([decibels(self._front_end.power(sound.samples))])
                opinions.append(student.peak(logits[:1]).item())
                extent = logits[1].numpy() > 0
            logit = np.mean(opinions or [SURELY_NOT])
            if logit > SURELY_CRY and extent.any():
                labels[number] = [(a, b) for a, b in runs(extent) * self._front_end.frame_seconds]
            else:
                limit = DROPPED_AND_NOT if sound.labelled else SURELY_NOT
                labels[number] = () if logit < limit else None
        return labels
