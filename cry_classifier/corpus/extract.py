"""Stage 4: each clip's normalised two-channel log-mel, as a compressed npz."""

import hashlib
import math
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import UsageError
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import Array
from cry_classifier.config.features import FeatureConfig
from cry_classifier.corpus.manifest import Clip, Manifest, cached_stage
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd, clip_features

AUTO_FRAMES = (16, 500)


def extract(
    cleaned: Manifest, augmented: Manifest, config: FeatureConfig, data: Path, jobs: int | None
) -> Manifest:
    def build(folder: Path) -> tuple[list[Clip], dict[str, object]]:
        front_end = MelFrontEnd.design(config, augmented.facts["rate"])
        (folder / FRONT_END_FILE).write_bytes(front_end.to_bytes())
        frames = _fitting_window(augmented, front_end) if config.frames == "auto" else config.frames

        def write(clip: Clip) -> tuple[Clip, str]:
            wav = (augmented if clip.copy_of else cleaned).folder / f"{clip.id}.wav"
            windows = wav_features(wav, front_end, config, frames)
            padded = np.vstack(
                [np.pad(part, ((0, frames - len(part)), (0, 0))) for part in windows]
            )
            lengths = tuple(map(len, windows))
            np.savez_compressed(folder / f"{clip.id}.npz", features=padded, lengths=lengths)
            return replace(clip, windows=lengths), hashlib.sha256(padded.tobytes()).hexdigest()

        clips = augmented.kept()
        done = list(track(parallel_map(write, clips, jobs), "Extracting", len(clips)))
        fingerprint = short_digest([(c.label, c.group, c.split, digest) for c, digest in done])
        return [c for c, _ in done], augmented.facts | {
            "frames": frames,
            "fingerprint": fingerprint,
        }

    return cached_stage(data / "extract", (augmented.key, config.model_dump()), build)


def wav_features(
    wav: Path, front_end: MelFrontEnd, config: FeatureConfig, frames: int
) -> list[Array]:
    """The unpadded windows of a cleaned clip."""
    pieces = front_end.windows(Recording(wav).blocks(front_end.rate), frames)
    return [clip_features(piece, front_end, config) for piece in pieces]


def stored_features(folder: Path, clip: Clip) -> list[Array]:
    """The unpadded windows of an extracted clip."""
    try:
        with np.load(folder / f"{clip.id}.npz") as stored:
            windows = np.split(stored["features"], len(clip.windows))
    except (BadZipFile, ValueError, EOFError) as error:
        raise UsageError(f"{folder} is damaged. Delete it and run `cry prepare`.") from error
    return [window[:length] for window, length in zip(windows, clip.windows, strict=True)]


def _fitting_window(augmented: Manifest, front_end: MelFrontEnd) -> int:
    """Long enough to see nearly every clip whole, even one from a slower speaker."""
    longest = 2 * np.quantile([clip.duration or 0 for clip in augmented.kept("train")], 0.99)
    return int(np.clip(math.ceil(longest / front_end.frame_seconds), *AUTO_FRAMES))
