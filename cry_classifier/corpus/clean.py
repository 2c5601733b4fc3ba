"""Stage 2: convert every clip to WAV at one rate, and say why any is dropped."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from cry_classifier.annotations.spans import frames_in
from cry_classifier.audio.channels import at_peak, level, mono_or_stereo
from cry_classifier.audio.cutting import excerpts
from cry_classifier.audio.recording import Recording, wav_bytes
from cry_classifier.common.errors import Failure, InputError
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import file_digest
from cry_classifier.common.units import Samples
from cry_classifier.config.pipeline import CleanConfig
from cry_classifier.corpus.duplicates import settle_copies
from cry_classifier.corpus.manifest import (
    Clip,
    Manifest,
    cached_stage,
    check_classes_exist,
    is_whole,
    stage_folder,
)
from cry_classifier.inference.detector import Detector

CLEANING_VERSION = 2  # Version 1 did not look for copies.
MAX_CLIP_MINUTES = 30
AUTO_RATES = (8000, 11025, 12000, 16000)
FILES_PROBED = 200
MAX_DROPPED_SHARE = 0.8

UNREADABLE, TOO_SHORT, SILENT, NO_CRY = "unreadable", "too short", "silent", "no dominant cry"
WAYS_OUT = {
    UNREADABLE: "Check the paths; those in a table are relative to the table's folder.",
    TOO_SHORT: "Lower clean.min_seconds, or use --config custom.",
    SILENT: "Lower clean.silence_db, or use --config custom.",
    NO_CRY: "For sounds other than crying use --config custom, or set clean.cry_filter=false.",
}


def clean(
    listed: Manifest,
    root: Path,
    config: CleanConfig,
    data: Path,
    jobs: int | None,
    own_detector: Path | None = None,
) -> Manifest:
    """The clean stage of `listed`, whose paths start from `root`."""
    detector = Detector.load(own_detector) if config.cry_filter else None

    def build(folder: Path) -> tuple[list[Clip], dict[str, object]]:
        chosen = [clip for clip in listed.clips if config.phone in ("any", clip.phone)]
        if not chosen:
            raise InputError(f"clean.phone is {config.phone}, but the source has no such bucket.")
        rate = _common_rate(root, chosen) if config.sample_rate == "auto" else config.sample_rate
        clips = _Cleaner(root, folder, config, rate, detector).clean_all(chosen, jobs)
        _refuse_if_most_is_lost(clips, listed.facts["donateacry"])
        clips, copies = settle_copies(clips, folder, jobs)
        return _keep_best(clips, config.keep or {}), listed.facts | {"rate": rate, "copies": copies}

    digest = detector.folder.digest if detector else None
    return cached_stage(data / "clean", _inputs(listed, config, digest, CLEANING_VERSION), build)


def already_cleaned(
    listed: Manifest, config: CleanConfig, data: Path, detector: str, version: int
) -> Manifest | None:
    """The stage that `detector` (a digest) and cleaning `version` made, if it is still there."""
    inputs = _inputs(listed, config, detector if config.cry_filter else None, version)
    folder = stage_folder(data / "clean", inputs)
    return Manifest.read(folder) if is_whole(folder) else None


def at_rate(
    cleaned: Manifest, root: Path, config: CleanConfig, data: Path, jobs: int | None
) -> Manifest:
    """The same clips, cries and groups at `config`'s rate.

    They are resampled from the cleaned WAVs, unless the source can give more bandwidth.
    """
    if (rate := config.sample_rate) in ("auto", cleaned.facts["rate"]):
        return cleaned
    clips = cleaned.kept()
    from_source = rate > cleaned.facts["rate"] and all((root / c.path).is_file() for c in clips)
    if not from_source:
        root, clips = cleaned.folder, [Clip(c.id, f"{c.id}.wav", c.label) for c in clips]

    def build(folder: Path) -> tuple[list[Clip], dict[str, object]]:
        for clip in _Cleaner(root, folder, config, int(rate), None).clean_all(clips, jobs):
            if clip.dropped == UNREADABLE:
                raise InputError(f"{root / clip.path}: {clip.detail}. Run `cry prepare` again.")
        return cleaned.clips, cleaned.facts | {"rate": rate}

    return cached_stage(data / "clean", (cleaned.key, rate, from_source), build)


def _inputs(listed: Manifest, config: CleanConfig, detector: str | None, version: int) -> object:
    """What a clean stage's folder is named from. Version 1 left its number out."""
    return (listed.key, config.model_dump(), detector, *([version] if version > 1 else []))


def failures(cleaned: Manifest) -> list[Failure]:
    """The files that could not be read, once each."""
    unreadable = (clip for clip in cleaned.clips if clip.dropped == UNREADABLE)
    return list(dict.fromkeys(Failure(clip.path, clip.detail) for clip in unreadable))


@dataclass(frozen=True)
class _Cleaner:
    """Cleans the clips of one source file, reading it once."""

    root: Path
    folder: Path
    config: CleanConfig
    rate: int
    detector: Detector | None

    def clean_all(self, clips: list[Clip], jobs: int | None) -> list[Clip]:
        by_file = [list(own) for _, own in groupby(clips, lambda clip: clip.path)]
        cleaned = track(parallel_map(self, by_file, jobs), "Cleaning", len(by_file))
        return [clip for done in cleaned for clip in done]

    def __call__(self, clips: list[Clip]) -> list[Clip]:
        recording = Recording(self.root / clips[0].path)
        if recording.path.is_file() and clips[0].recording not in (
            "",
            file_digest(recording.path)[:16],
        ):
            raise InputError(f"{recording.path} has changed. Run `cry prepare` again.")
        limit = MAX_CLIP_MINUTES * 60 * self.rate
        ranges = []
        for clip in clips:
            first = round((clip.start or 0) * self.rate)
            stop = round(clip.end * self.rate) if clip.end else first + limit + 1
            ranges.append((first, min(stop, first + limit + 1)))
        try:
            cleaned = [
                self._clean(clip, samples, limit)
                for clip, samples in zip(
                    clips, excerpts(recording.blocks(self.rate), ranges), strict=True
                )
            ]
        except InputError as error:
            return [replace(clip, dropped=UNREADABLE, detail=str(error)) for clip in clips]
        notes = "; ".join(sorted(recording.notes))
        return [replace(clip, detail=clip.detail or notes) for clip in cleaned]

    def _clean(self, clip: Clip, samples: Samples, limit: int) -> Clip:
        if samples.shape[1] > limit:
            detail = f"a clip may last {MAX_CLIP_MINUTES} minutes; list its parts by start and end"
            return replace(clip, dropped=UNREADABLE, detail=detail)
        if samples.shape[1] == 0 and clip.start:
            return replace(clip, dropped=UNREADABLE, detail="start is past its end; give seconds")
        duration = samples.shape[1] / self.rate
        overruns = clip.end is not None and clip.end > (clip.start or 0) + duration + 0.1
        clip = replace(clip, duration=duration, detail="end is past the file's end" * overruns)
        if samples.shape[1] == 0:
            return replace(clip, dropped=TOO_SHORT)

        channel = None
        if self.detector:
            found = self.detector.detect(samples, self.rate)
            clip = replace(clip, cries=tuple(found.cries))
            channel = found.channel
        samples = mono_or_stereo(samples, channel)
        if self.detector:
            energy = np.square(samples).sum(axis=0, dtype=np.float64)
            in_cries = energy[frames_in(clip.cries, len(energy), 1 / self.rate)].sum()
            clip = replace(clip, cry_share=round(float(in_cries / (energy.sum() + 1e-30)), 3))

        wav = wav_bytes(at_peak(samples), self.rate)
        (self.folder / f"{clip.id}.wav").write_bytes(wav)
        sound = hashlib.sha256(wav).hexdigest()[:16]
        clip = replace(clip, sound=sound, level=round(level(samples), 1))
        return replace(clip, dropped=self._fault(clip))

    def _fault(self, clip: Clip) -> str:
        if (clip.duration or 0) < self.config.min_seconds:
            return TOO_SHORT
        if (clip.level or 0) < self.config.silence_db and not clip.cries:
            return SILENT
        if clip.cry_share is not None and clip.cry_share < self.config.min_cry_share:
            return NO_CRY
        return ""


def _common_rate(root: Path, clips: list[Clip]) -> int:
    """The highest usual rate that 95% of the files reach, so that all have one bandwidth."""
    rates = []
    paths = sorted({clip.path for clip in clips})
    for path in paths[:: -(-len(paths) // FILES_PROBED)]:
        recording = Recording(root / path)
        try:
            next(recording.blocks())
        except InputError:
            continue  # Reported when the file is cleaned.
        rates.append(recording.rate)
    reached = np.quantile(rates or [0], 0.05, method="lower")
    return max((rate for rate in AUTO_RATES if rate <= reached), default=AUTO_RATES[0])


def _refuse_if_most_is_lost(clips: list[Clip], is_donateacry: bool) -> None:
    reasons = Counter(clip.dropped for clip in clips if clip.dropped)
    # The filters may drop half of the clips, or more of donateacry, of which half is not crying.
    # Unreadable files count only towards the higher limit.
    by_filters = 0 if is_donateacry else reasons.total() - reasons[UNREADABLE]
    if by_filters > len(clips) / 2 or reasons.total() > MAX_DROPPED_SHARE * len(clips):
        reason, count = reasons.most_common(1)[0]
        example = next(clip for clip in clips if clip.dropped == reason)
        raise InputError(
            f"Cleaning would drop {reasons.total()} of {len(clips)} clips, {count} of them as "
            f"'{reason}' (such as {': '.join(filter(None, (example.path, example.detail)))}). "
            + WAYS_OUT[reason]
        )


def _keep_best(clips: list[Clip], quotas: dict[str, int]) -> list[Clip]:
    check_classes_exist(quotas, clips, "clean.keep")
    # Ranked by curation and level. A detector's scores would choose other clips in each release.
    ranked = sorted(
        (c for c in clips if not c.dropped), key=lambda c: (not c.curated, -(c.level or 0))
    )
    surplus = {
        clip.id
        for label, quota in quotas.items()
        for clip in [clip for clip in ranked if clip.label == label][quota:]
    }
    return [
        replace(clip, dropped="over clean.keep") if clip.id in surplus else clip for clip in clips
    ]
