"""Stage 4: each clip's features, as an npz: a two-channel log-mel, or an encoder's embeddings."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import UsageError
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import Array, Samples
from cry_classifier.config.features import FeatureConfig
from cry_classifier.corpus.embedding_cache import CachedEncoder
from cry_classifier.corpus.manifest import Clip, Manifest, cached_stage
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd, clip_features

AUTO_FRAMES = (16, 500)


def extract(
    cleaned: Manifest, augmented: Manifest, config: FeatureConfig, data: Path, jobs: int | None
) -> Manifest:
    encoder = CachedEncoder(config.encoder, cleaned) if config.encoder else None

    def build(folder: Path) -> tuple[list[Clip], dict[str, object]]:
        front_end = MelFrontEnd.design(config, augmented.facts["rate"])
        (folder / FRONT_END_FILE).write_bytes(front_end.to_bytes())
        frames = _fitting_window(augmented, front_end) if config.frames == "auto" else config.frames

        def features(samples: Samples) -> Array:
            if encoder:
                return encoder.features(samples, front_end)
            return clip_features(samples, front_end, config)

        def write(clip: Clip) -> tuple[Clip, str]:
            wav = (augmented if clip.copy_of else cleaned).folder / f"{clip.id}.wav"
            windows = list(map(features, wav_windows(wav, front_end, frames)))
            lengths = tuple(map(len, windows))
            # Embeddings are wide and hardly compress, so they get no more padding than they need.
            rows, save = (max(lengths), np.savez) if encoder else (frames, np.savez_compressed)
            padded = np.vstack([np.pad(part, ((0, rows - len(part)), (0, 0))) for part in windows])
            save(folder / f"{clip.id}.npz", features=padded, lengths=lengths)
            return replace(clip, windows=lengths), hashlib.sha256(padded.tobytes()).hexdigest()

        clips = augmented.kept()
        written = parallel_map(write, clips, jobs, threads_only=bool(encoder))
        done = list(track(written, "Extracting", len(clips)))
        fingerprint = short_digest([(c.label, c.group, c.split, digest) for c, digest in done])
        return [c for c, _ in done], augmented.facts | {
            "frames": frames,
            "fingerprint": fingerprint,
        }

    inputs = (augmented.key, config.model_dump(), *([encoder.digest] if encoder else []))
    return cached_stage(data / "extract", inputs, build)


def wav_windows(wav: Path, front_end: MelFrontEnd, frames: int) -> Iterator[Samples]:
    """A cleaned clip, in the pieces that a network takes."""
    return front_end.windows(Recording(wav).blocks(front_end.rate), frames)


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
