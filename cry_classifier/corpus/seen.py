"""What is kept of a model's training clips, so that no test counts them or their copies.

A model folder is made to be shared, so it holds only digests. Rough audio could be rebuilt from
fingerprints, so they stay in the run, beside the model folder.
"""

import io
import zlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from cry_classifier.common.errors import UsageError
from cry_classifier.common.storage import short_digest
from cry_classifier.corpus.copies import link_copies
from cry_classifier.corpus.fingerprint_files import (
    FINGERPRINTS_FILE,
    cleaned_fingerprints,
    read_fingerprints,
    write_fingerprints,
)
from cry_classifier.corpus.fingerprints import Excerpt
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.inference.classifier import Classifier

# More than in cleaning: the nearest excerpts may all be from noisy copies, which match too poorly.
ROUNDS = 10


@dataclass(frozen=True)
class Seen:
    """What is kept of the clips that were used to fit, stop or calibrate a model."""

    identities: set[str]
    excerpts: list[Excerpt]
    gap: str = ""
    """Why the excerpts do not cover all of those clips, if they do not."""

    @classmethod
    def by(cls, model: Classifier | None, cleaned: Manifest, jobs: int | None) -> Self:
        """What `model` has seen, counting the clips of `cleaned` that are copies of it."""
        if model is None:
            return cls(set(), [])
        excerpts, gap = _stored_beside(model)
        identities = set(model.info.seen)
        if excerpts:
            clips = cleaned.kept()
            # As one clip, the seen excerpts are not compared with each other.
            prints = [excerpts, *cleaned_fingerprints(cleaned.folder, clips, jobs)]
            _, *links = link_copies(prints, rounds=ROUNDS)
            copies = (clip for clip, link in zip(clips, links, strict=True) if link == 0)
            identities = identities.union(*(clip.identities for clip in copies))
        return cls(identities, excerpts, gap)

    def including(self, clips: list[Clip], cleaned: Manifest, jobs: int | None) -> Self:
        """Having also learned from `clips`, which are those of `cleaned` or augmented from them."""
        used = {clip.copy_of or clip.id for clip in clips}
        originals = [clip for clip in cleaned.clips if clip.id in used]
        return type(self)(
            self.identities.union(*(clip.identities for clip in clips)),
            list(chain(self.excerpts, *cleaned_fingerprints(cleaned.folder, originals, jobs))),
            self.gap,
        )

    def save_fingerprints(self, run: Path) -> None:
        owner = short_digest(sorted(self.identities))
        write_fingerprints(run, self.excerpts, seen=owner, complete=not self.gap)


def _stored_beside(model: Classifier) -> tuple[list[Excerpt], str]:
    """The excerpts in the model's run, and a sentence on any audio that they do not cover."""
    file = model.folder.path.resolve().parent / FINGERPRINTS_FILE
    missing = (
        f"The model's {FINGERPRINTS_FILE} is not beside its folder, so only audio identical to "
        "its training clips can be recognised, and not altered copies."
    )
    if not file.is_file():
        return [], missing
    content = file.read_bytes()
    try:
        excerpts = read_fingerprints(content)
        with np.load(io.BytesIO(content)) as stored:
            owner, complete = str(stored["seen"]), bool(stored["complete"])
    except (ValueError, KeyError, EOFError, BadZipFile, zlib.error) as error:
        raise UsageError(f"{file} is damaged. Copy it again, or delete it.") from error
    if owner != short_digest(sorted(model.info.seen)):
        return [], f"{missing} The file there is another model's."
    inherited = (
        f"The model was fine-tuned from one without its {FINGERPRINTS_FILE}, so only audio "
        "identical to that one's training clips can be recognised, and not altered copies."
    )
    return excerpts, "" if complete else inherited
