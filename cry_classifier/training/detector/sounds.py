"""The sounds that a detector learns from, decoded once and split by their source."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cry_classifier.annotations.truth import read_cries
from cry_classifier.audio.channels import at_peak, loudest
from cry_classifier.audio.cutting import windows
from cry_classifier.audio.recording import Recording
from cry_classifier.common.errors import InputError
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import Array, Samples, Span
from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.manifest import SPLITS
from cry_classifier.corpus.pins import CORPUS, PINS
from cry_classifier.training.detector.codecs import CODECS

log = logging.getLogger(__name__)

OWN = "own"
PIECE_SECONDS = 10
MAX_CRY_FREE_PIECES = 360  # of one recording: an hour, spread over its length
MIN_OWN_RECORDINGS = 5

# What takes of one source have in common in their paths: a recording, speaker, cat or object.
FAMILY = {
    "esc10": r"/\d-(\d+)-",
    "speech": r"SPEAKER(\d+)",
    "cat-meows": r"/[A-Z]_([A-Z0-9]+)_",
    "household": r"/([A-Za-z]+?)s?[^A-Za-z]",
    "animals": r"/sounds_([a-z]+?)s?[_.]",
    "music": r"/(.+)",
}


@dataclass(frozen=True)
class SoundFile:
    """A file, the group that must stay in one split with it, and its cries."""

    path: Path
    source: str
    group: str
    cries: Sequence[Span] = ()
    labelled: bool = True


@dataclass(frozen=True, eq=False)
class Sound:
    source: str
    group: str
    cries: Sequence[Span]
    versions: Sequence[Array]
    """The audio in 16 bits, then copies of it that went through lossy codecs."""
    labelled: bool = True
    """False if it is not known whether it holds a cry."""

    @property
    def identity(self) -> str:
        return group_identity(self.source, self.group)

    def samples(self, version: int = 0) -> Samples:
        return self.versions[version].astype(np.float32) / np.float32(32768)


def group_identity(source: str, group: str) -> str:
    return short_digest(source, group)[:12]


def public_files(store: Path, copies: Path | None) -> list[SoundFile]:
    """Every upload, with its cries if it is curated, and the sounds that are not cries."""
    corpus = CORPUS.obtain(store, copies)
    marks = PINS["cry-intervals"].obtain(store, copies)
    grids = {Path(path).stem.lower(): marks / path for path in PINS["cry-intervals"].paths(marks)}
    files = []
    for bucket in donateacry.BUCKETS.values():
        for path, upload in donateacry.uploads_in(corpus / bucket).items():
            curated = upload.key in grids
            cries = read_cries(grids[upload.key]) if curated else []
            # Nobody listened to three of the reasons, and four curated cries have no interval.
            known = bool(cries) or not (curated or upload.reason in donateacry.UNCURATED_REASONS)
            files.append(SoundFile(path, CORPUS.name, upload.uploader, cries, known))
    for name, family in FAMILY.items():
        root = PINS[name].obtain(store, copies)
        for listed in PINS[name].paths(root):
            files.append(SoundFile(root / listed, name, re.findall(family, listed)[0].lower()))
    return files


def load_sounds(files: Sequence[SoundFile], recipe: Recipe, jobs: int | None) -> list[Sound]:
    few_own = 0 < len({file.group for file in files if file.source == OWN}) < MIN_OWN_RECORDINGS
    if few_own:
        log.warning(
            "With fewer than %d recordings, stretches of each are held out. "
            "The figures say nothing about other babies or rooms.",
            MIN_OWN_RECORDINGS,
        )
    sounds = []
    loaded = parallel_map(partial(_load, recipe=recipe), files, jobs)
    for pieces in track(loaded, "Decoding", len(files)):
        for index, piece in enumerate(pieces):
            if few_own and piece.source == OWN:
                piece = replace(piece, group=f"{piece.group}/{index * 10 // len(pieces)}")
            sounds.append(piece)
    return sounds


def split_sounds(
    sounds: Sequence[Sound], recipe: Recipe, seen: Mapping[str, str]
) -> dict[str, list[Sound]]:
    """Hold out whole groups of each source; those with cries and those without in equal shares.

    A group that a model to be fine-tuned has `seen` stays in the split that it had then.
    """
    crying = {(sound.source, sound.group) for sound in sounds if sound.cries}
    strata: dict[tuple[str, bool], set[str]] = {}
    for sound in filter(lambda sound: sound.labelled, sounds):
        stratum = (sound.source, (sound.source, sound.group) in crying)
        strata.setdefault(stratum, set()).add(sound.group)
    assigned: dict[tuple[str, str], str] = {}
    for (source, _), groups in strata.items():
        shuffled = np.random.default_rng(recipe.seed).permutation(sorted(groups))
        shares = (recipe.split.test, recipe.split.validation)
        test, validation = (max(round(share * len(groups)), len(groups) > 2) for share in shares)
        names = ["test"] * test + ["validation"] * validation + ["train"] * len(groups)
        assigned |= {(source, group): name for group, name in zip(shuffled, names, strict=False)}
    splits: dict[str, list[Sound]] = {name: [] for name in SPLITS}
    for sound in sounds:
        name = seen.get(sound.identity, assigned.get((sound.source, sound.group), "train"))
        if sound.labelled or name == "train":
            splits[name].append(sound)
    for name, members in splits.items():
        if {bool(sound.cries) for sound in members if sound.labelled} != {True, False}:
            raise InputError(
                f"The {name} split needs both crying and stretches of {PIECE_SECONDS} s without. "
                "Add recordings, or set public_data=true."
            )
    return splits


def _load(file: SoundFile, recipe: Recipe) -> list[Sound]:
    try:
        pieces = list(_pieces(file, recipe.sample_rate))
    except InputError as error:
        raise InputError(f"{file.path}: {error}") from error
    cry_free = [index for index, (_, cries) in enumerate(pieces) if not cries]
    skipped = set(cry_free) - set(cry_free[:: -(-len(cry_free) // MAX_CRY_FREE_PIECES) or 1])
    codecs = CODECS[: recipe.scenes.codec_copies]
    return [
        Sound(
            file.source,
            file.group,
            cries,
            [samples, *(codec(samples, recipe.sample_rate) for codec in codecs)],
            file.labelled,
        )
        for index, (samples, cries) in enumerate(pieces)
        if index not in skipped
    ]


def _pieces(file: SoundFile, rate: int) -> Iterator[tuple[Array, list[Span]]]:
    start = 0.0
    for piece in windows(Recording(file.path).blocks(rate), PIECE_SECONDS * rate, 1):
        end = start + piece.shape[1] / rate
        inside = [(a, b) for a, b in file.cries if a < end and b > start]
        cries = [(max(a, start) - start, min(b, end) - start) for a, b in inside]
        yield (at_peak(piece[loudest(piece)]) * 32767).round().astype(np.int16), cries
        start = end
