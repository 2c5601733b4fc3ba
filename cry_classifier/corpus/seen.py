"""What a model keeps of its training clips, so that no test counts them or their copies."""

import io
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Self

import numpy as np

from cry_classifier.corpus.copies import link_copies
from cry_classifier.corpus.fingerprints import BINS, Excerpt, fingerprint_clips
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.inference.classifier import Classifier
from cry_classifier.inference.model_folder import ModelFolder

FINGERPRINTS_FILE = "fingerprints.npz"
# More than in cleaning: the nearest excerpts may all be from noisy copies, which match too poorly.
ROUNDS = 10


@dataclass(frozen=True)
class Seen:
    """What a model keeps of the clips that were used to fit, stop or calibrate it."""

    identities: set[str]
    excerpts: list[Excerpt]

    @classmethod
    def by(cls, model: Classifier | None, cleaned: Manifest, jobs: int | None) -> Self:
        """What `model` has seen, counting the clips of `cleaned` that are copies of it."""
        if model is None:
            return cls(set(), [])
        identities, excerpts = set(model.info.seen), []
        if has_fingerprints(model.folder):
            excerpts = read_fingerprints(model.folder.read(FINGERPRINTS_FILE))
            clips = cleaned.kept()
            # As one clip, the seen excerpts are not compared with each other.
            prints = [excerpts, *fingerprint_clips(cleaned.folder, clips, jobs)]
            _, *links = link_copies(prints, rounds=ROUNDS)
            copies = (clip for clip, link in zip(clips, links, strict=True) if link == 0)
            identities = identities.union(*(clip.identities for clip in copies))
        return cls(identities, excerpts)

    def including(self, clips: list[Clip], cleaned: Manifest, jobs: int | None) -> Self:
        """Having also learned from `clips`, which are those of `cleaned` or augmented from them."""
        used = {clip.copy_of or clip.id for clip in clips}
        originals = [clip for clip in cleaned.clips if clip.id in used]
        return type(self)(
            self.identities.union(*(clip.identities for clip in clips)),
            list(chain(self.excerpts, *fingerprint_clips(cleaned.folder, originals, jobs))),
        )

    def fingerprints_file(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(
            buffer,
            steps=np.vstack([np.empty((0, BINS), np.uint8), *(e.steps for e in self.excerpts)]),
            floors=np.array([excerpt.floor for excerpt in self.excerpts], np.float16),
            lengths=[len(excerpt.steps) for excerpt in self.excerpts],
            centres=[excerpt.centre for excerpt in self.excerpts],
        )
        return buffer.getvalue()


def has_fingerprints(model: ModelFolder) -> bool:
    """False for a model from before 0.3.0, and for one whose owner deleted the file."""
    return FINGERPRINTS_FILE in model.index["files"] and (model.path / FINGERPRINTS_FILE).exists()


def read_fingerprints(content: bytes) -> list[Excerpt]:
    with np.load(io.BytesIO(content)) as stored:
        steps, floors = stored["steps"], stored["floors"].astype(np.float32)
        bounds = pairwise(accumulate(stored["lengths"], initial=0))
        return [
            Excerpt(steps[first:stop], floor, int(centre))
            for (first, stop), floor, centre in zip(bounds, floors, stored["centres"], strict=True)
        ]
