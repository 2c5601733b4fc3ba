"""What cleaning does about copies: it groups them, drops the identical ones, and lists them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from cry_classifier.common.storage import write_file
from cry_classifier.common.text import csv_text
from cry_classifier.corpus.copies import link_copies
from cry_classifier.corpus.fingerprint_files import keep_with_cleaned
from cry_classifier.corpus.fingerprints import fingerprint_clips
from cry_classifier.corpus.manifest import SPLITS, Clip, Manifest, class_counts
from cry_classifier.corpus.split import with_groups

COPIES_FILE = "copies.csv"
DUPLICATE, TWO_LABELS, HELD_OUT = "duplicate", "conflicting labels", "copy of a held-out clip"


def settle_copies(
    clips: list[Clip], folder: Path, jobs: int | None
) -> tuple[list[Clip], list[list[str]]]:
    """The clips with their groups, and the ids in each set of copies. `folder` has their WAVs."""
    identical = _gathered((clip for clip in clips if not clip.dropped), lambda clip: clip.sound)
    firsts = [same[0] for same in identical]
    prints = fingerprint_clips(folder, firsts, jobs)
    keep_with_cleaned(folder, firsts, prints)
    links = link_copies(prints)
    link_of = {clip.sound: link for clip, link in zip(firsts, links, strict=True)}
    sets = _gathered((c for same in identical for c in same), lambda clip: link_of[clip.sound])

    # Group before dropping duplicates: the same audio under two names makes them one speaker.
    marked = [_in_one_split(clip, copies) for copies in sets for clip in copies]
    grouped = with_groups([clip for clip in marked if not clip.dropped])
    settled = {clip.id: clip for clip in marked}
    for same in _gathered(grouped, lambda clip: clip.sound):
        settled |= {clip.id: clip for clip in _without_repeats(same)}

    repeated = [[settled[clip.id] for clip in copies] for copies in sets if len(copies) > 1]
    _write_table(folder / COPIES_FILE, repeated)
    ids = [[clip.id for clip in copies] for copies in repeated]
    return [settled.get(clip.id, clip) for clip in clips], ids


def sets_of_copies(cleaned: Manifest) -> list[list[Clip]]:
    """The clips of each recording that is there more than once, the dropped ones too."""
    by_id = {clip.id: clip for clip in cleaned.clips}
    return [[by_id[id] for id in ids] for ids in cleaned.facts.get("copies", [])]


def distinct_recordings(cleaned: Manifest) -> int:
    """The number of kept clips, counting each set of copies once."""
    kept = (sum(not clip.dropped for clip in copies) for copies in sets_of_copies(cleaned))
    return len(cleaned.kept()) - sum(count - 1 for count in kept if count)


def has_conflict(copies: list[Clip]) -> bool:
    return len(class_counts(copies)) > 1


def _gathered(clips: Iterable[Clip], key: Callable[[Clip], object]) -> list[list[Clip]]:
    gathered = defaultdict(list)
    for clip in clips:
        gathered[key(clip)].append(clip)
    return list(gathered.values())


def _in_one_split(clip: Clip, copies: list[Clip]) -> Clip:
    """Give `clip` the group of its copies, or drop it if the source holds one of them out."""
    if clip.split:
        last = max(copies, key=lambda copy: SPLITS.index(copy.split))
        if last.split != clip.split:
            return replace(clip, dropped=HELD_OUT, detail=f"sounds like {last.path}")
    return replace(clip, group=copies[0].id)


def _without_repeats(same: list[Clip]) -> list[Clip]:
    """The first of identical clips stays, unless their labels differ: then none can be trusted."""
    first, *others = same
    if has_conflict(same):
        detail = f"the same audio is labelled {' and '.join(sorted(class_counts(same)))}"
        return [replace(clip, dropped=TWO_LABELS, detail=detail) for clip in same]
    detail = f"same audio as {first.path}"
    return [first, *(replace(clip, dropped=DUPLICATE, detail=detail) for clip in others)]


def _write_table(path: Path, repeated: list[list[Clip]]) -> None:
    header = ("recording", "conflict", "path", "start", "end", "label", "group", "dropped")
    rows = [
        (number, conflict, c.path, c.start, c.end, c.label, c.uploader, c.dropped)
        for number, copies in enumerate(repeated, 1)
        for conflict in [has_conflict(copies)]
        for c in copies
    ]
    write_file(path, csv_text([header, *rows]))
