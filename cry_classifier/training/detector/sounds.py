"""The sounds that a detector learns from, decoded once and split by their source."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from cry_classifier.annotations.truth import read_cries
from cry_classifier.audio.channels import at_peak, loudest
from cry_classifier.audio.cutting import windows
from cry_classifier.audio.recording import Recording
from cry_classifier.audio.sketch import sketches_of
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.outputs import Source
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.common.storage import short_digest
from cry_classifier.common.units import Array, Samples, Span
from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.manifest import SPLITS
from cry_classifier.corpus.pins import CORPUS, PINS

log = logging.getLogger(__name__)

OWN, UPLOADS, ROOMS = "own", "uploads", "rooms"
CRY_SETS = (CORPUS.name, "cry-intervals")
SEEN_SPLITS: tuple[Literal["train", "validation"], ...] = ("train", "validation")
PIECE_SECONDS = 10
MAX_CRY_FREE_PIECES = 360  # of one recording: an hour, spread over its length
MIN_OWN_RECORDINGS = 5


@dataclass(frozen=True)
class SoundFile:
    """A file, the group that must stay in one split with it, and its cries."""

    path: Path
    source: str
    kind: str
    group: str
    cries: Sequence[Span] = ()
    labelled: bool = True


@dataclass(frozen=True, eq=False)
class Sound:
    source: str
    kind: str
    group: str
    cries: Sequence[Span]
    pcm: Array
    labelled: bool = True
    """False if it is not known whether it holds a cry."""

    @property
    def identity(self) -> str:
        return group_identity(self.source, self.group)

    @property
    def samples(self) -> Samples:
        return self.pcm * np.float32(2**-15)


def group_identity(source: str, group: str) -> str:
    return short_digest(source, group)[:12]


def public_files(sets: Sequence[str], store: Path, copies: Path | None) -> list[SoundFile]:
    """Every upload, with its cries if it is curated, and the files of `sets`."""
    if unknown := set(sets) - PINS.keys():
        raise UsageError(f"There is no public set {unknown.pop()!r}. Use: {', '.join(PINS)}.")
    corpus, marks = (PINS[name].obtain(store, copies) for name in CRY_SETS)
    grids = {Path(path).stem.lower(): marks / path for path in PINS["cry-intervals"].paths(marks)}
    files = []
    for bucket in donateacry.BUCKETS.values():
        for path, upload in donateacry.uploads_in(corpus / bucket).items():
            curated = upload.key in grids
            cries = read_cries(grids[upload.key]) if curated else []
            # Nobody listened to three of the reasons, and four curated cries have no interval.
            known = bool(cries) or not (curated or upload.reason in donateacry.UNCURATED_REASONS)
            files.append(SoundFile(path, CORPUS.name, UPLOADS, upload.uploader, cries, known))
    for pin in (PINS[name] for name in sets):
        root, source = pin.obtain(store, copies), pin.collection or pin.name
        files += [SoundFile(root / f.path, source, f.kind, f.group) for f in pin.files(root)]
    return files


def fingerprints_met(files: Sequence[SoundFile], splits: Mapping[str, list[Sound]]) -> set[str]:
    """Of own recordings and donateacry's, curated copies too, outside the test split.

    Own recordings have their sketches too.
    """
    # With few own recordings, a sound's group is its file's with the number of a stretch added.
    met = {(s.source, s.group.partition("/")[0]) for name in SEEN_SPLITS for s in splits[name]}
    kept = [f for f in files if f.source in (OWN, CORPUS.name) and (f.source, f.group) in met]
    paths = [file.path for file in kept]
    for corpus in {file.path.parents[1] for file in kept if file.source == CORPUS.name}:
        curated = donateacry.uploads_in(corpus / donateacry.CURATED_FOLDER).items()
        paths += [path for path, upload in curated if (CORPUS.name, upload.uploader) in met]
    own = (file.path for file in kept if file.source == OWN)
    return {Source.of(path).fingerprint for path in paths} | sketches_of(own)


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


def split_sounds(sounds: Sequence[Sound], recipe: Recipe) -> dict[str, list[Sound]]:
    """Hold out whole groups of each source; those with cries and those without in equal shares.

    Every bundled detector has held out the same babies, which `assign_groups` would not.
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
        if source == ROOMS:  # Real rooms are few, so training makes do with generated ones.
            test = validation = -(-len(groups) // 2)
        names = ["test"] * test + ["validation"] * validation + ["train"] * len(groups)
        assigned |= {(source, group): name for group, name in zip(shuffled, names, strict=False)}
    splits: dict[str, list[Sound]] = {name: [] for name in SPLITS}
    for sound in sounds:
        name = assigned.get((sound.source, sound.group), "train")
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
    return [
        Sound(file.source, file.kind, file.group, cries, pcm, file.labelled)
        for index, (pcm, cries) in enumerate(pieces)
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
