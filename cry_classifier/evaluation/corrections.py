"""Noticing that a model's source was corrected after the model was trained."""

from dataclasses import replace
from pathlib import Path

from cry_classifier.common.errors import UsageError
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.corpus.prepare import current_listing
from cry_classifier.corpus.workdir import WorkdirState


def with_corrections(extracted: Manifest) -> tuple[list[Clip], list[str]]:
    """The test clips that the source still has, with its labels of today, and what has changed."""
    today: dict[object, list[Clip]] = {}
    for clip in _listed_today(extracted.folder.parents[1]):
        today.setdefault(_audio(clip), []).append(clip)
    if not any(_audio(clip) in today for clip in extracted.clips):
        return extracted.kept("test"), []  # The workdir has gone on to another source.

    test, changed = [], set()
    # Data from before 0.4.0 does not say which splits its source gave.
    given = extracted.facts.get("given_splits") or {r.split for own in today.values() for r in own}
    heeds_splits = extracted.facts["protocol"] != "published"
    for clip in extracted.kept():
        rows = today.get(_audio(clip), [])
        labels = {row.label for row in rows}
        # A split that the source lacked was taken from its training part.
        listed_in = clip.split if clip.split in given else "train"
        if not any(
            (row.label, row.uploader) == (clip.label, clip.uploader)
            and (not heeds_splits or (row.split or "train") == listed_in)
            for row in rows
        ):
            changed.add(clip.copy_of or clip.id)
        if clip.split == "test" and labels:
            test.append(clip if clip.label in labels else replace(clip, label=min(labels)))
    change = (
        f"The source has changed since training: {len(changed)} of the model's clips have another "
        "label, group or split now, or are gone. The model's own test clips are scored, with "
        "the labels that they have now. Run `cry train` to learn from the changes."
    )
    return test, [change] if changed else []


def _audio(clip: Clip) -> object:
    """Not the path, since moving a file to another class's folder corrects its label."""
    return clip.recording, clip.start, clip.end


def _listed_today(data: Path) -> list[Clip]:
    try:
        return current_listing(WorkdirState.read(data), data)[0].clips
    except UsageError:
        return []  # The source and its list are both gone, so there is nothing to compare with.
