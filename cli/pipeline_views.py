"""How prepared data, evaluations and comparisons are shown."""

from collections import Counter
from typing import TYPE_CHECKING

from cry_classifier.common.errors import Failure
from cry_classifier.common.text import printable
from cry_classifier.corpus.duplicates import (
    COPIES_FILE,
    distinct_recordings,
    has_conflict,
    sets_of_copies,
)
from cry_classifier.corpus.manifest import SPLITS, Manifest, class_counts, in_words, missing_classes
from cry_classifier.corpus.prepare import Prepared

from .terminal import complain, emit_json, say, show, show_table

if TYPE_CHECKING:
    from cry_classifier.comparison.compare import Comparison
    from cry_classifier.evaluation.evaluate import Evaluation

CONFLICTS_SHOWN = 5


def show_prepared(prepared: Prepared, as_json: bool) -> None:
    cleaned, augmented = prepared.cleaned, prepared.augmented
    counts = {"found": class_counts((cleaned or prepared.listed).clips)}
    if cleaned:
        counts["kept"] = class_counts(cleaned.kept())
    if augmented:
        counts |= {split: class_counts(augmented.kept(split)) for split in SPLITS}
        counts["copies"] = class_counts(clip for clip in augmented.clips if clip.copy_of)
    dropped = cleaned.dropped if cleaned else Counter()
    stages = {
        "download": prepared.listed,
        "clean": cleaned,
        "augment": augmented,
        "extract": prepared.extracted,
    }
    folders = {name: str(stage.folder) for name, stage in stages.items() if stage}

    if as_json:
        protocol = prepared.config.augment.protocol
        found: dict[str, object] = {
            "protocol": protocol,
            "counts": counts,
            "dropped": dropped,
            "folders": folders,
        }
        if cleaned:
            found["distinct_recordings"] = distinct_recordings(cleaned)
            found["conflicting_copies"] = [
                [{"path": c.path, "start": c.start, "end": c.end, "label": c.label} for c in copies]
                for copies in filter(has_conflict, sets_of_copies(cleaned))
            ]
        emit_json(found)
    else:
        rows = [
            [label, *(str(c[label]) for c in counts.values())]
            for label, _ in counts["found"].most_common()
        ]
        total = ["Total", *(str(count.total()) for count in counts.values())]
        show_table([["Class", *map(str.capitalize, counts)], *rows, total])
        if dropped:
            show(f"Dropped: {in_words(dropped)}")
        if cleaned and (distinct := distinct_recordings(cleaned)) < counts["kept"].total():
            show(
                f"By their sound, the {counts['kept'].total()} kept clips are {distinct} distinct "
                f"recordings. Copies: {cleaned.folder / COPIES_FILE}"
            )
        show(f"Manifest: {(cleaned or prepared.listed).folder / 'manifest.csv'}")
    _show_caveats(prepared, counts)
    _show_failures(prepared.failures)


def _show_caveats(prepared: Prepared, counts: dict[str, Counter[str]]) -> None:
    if prepared.listed.facts["synthetic"]:
        say("This corpus is synthetic: generated tones, with no baby in it.", "yellow")
    if prepared.cleaned:
        for clip in prepared.cleaned.kept():
            if clip.detail:
                say(f"Warning: {printable(clip.path)}: {clip.detail}", "yellow")
        if lost := sorted(counts["found"].keys() - counts["kept"].keys()):
            say(f"Cleaning left nothing of: {', '.join(lost)}. The manifest says why.", "yellow")
        _show_conflicts(prepared.cleaned)
    if not prepared.augmented:
        return
    if prepared.config.augment.protocol == "published":
        say("Published protocol: copies of one recording are in both train and test.", "yellow")
    elif not all(clip.uploader for clip in prepared.augmented.clips):
        say(
            "The source does not name every clip's speaker, so the split is by recording, and a "
            "model will never be confident. Add a group column, or use CLASS/SPEAKER/FILE folders.",
            "yellow",
        )
    for split, labels in missing_classes(prepared.augmented).items():
        say(
            f"The {split} split has no clip of: {', '.join(labels)}. To be in every split, a class "
            "needs three or more speakers or recordings: add some, or merge it with another.",
            "yellow",
        )


def _show_conflicts(cleaned: Manifest) -> None:
    conflicts = list(filter(has_conflict, sets_of_copies(cleaned)))
    for copies in conflicts[:CONFLICTS_SHOWN]:
        one_of_each = {clip.label: clip for clip in reversed(copies)}
        named = (f"{label} ({clip.path})" for label, clip in sorted(one_of_each.items()))
        say(f"One recording has several labels: {printable(', '.join(named))}", "yellow")
    if len(conflicts) > CONFLICTS_SHOWN:
        say(f"So have {len(conflicts) - CONFLICTS_SHOWN} more; see {COPIES_FILE}.", "yellow")


def show_evaluation(evaluation: "Evaluation", as_json: bool) -> None:
    from cry_classifier.evaluation import tables

    metrics = evaluation.metrics
    if as_json:
        emit_json(metrics | {"report": str(evaluation.report)})
    else:
        show(tables.headline(metrics), "bold")
        for table in (tables.figures_table, tables.class_table, tables.confusion_table):
            show_table(table(metrics))
        show("Brackets hold 95% intervals.")
        for note in metrics["notes"]:
            show(note, "yellow")
        show(f"Report: {evaluation.report}")
    _show_failures(evaluation.failures)


def show_comparison(comparison: "Comparison", as_json: bool) -> None:
    from cry_classifier.comparison.summary import LEGEND, comparison_table
    from cry_classifier.evaluation.tables import headline

    metrics = comparison.metrics
    if as_json:
        emit_json(metrics | {"report": str(comparison.report)})
    else:
        show(f"{headline(metrics)}; folds: {metrics['folds']}", "bold")
        show_table(comparison_table(metrics))
        show(LEGEND)
        for note in metrics["notes"]:
            show(note, "yellow")
        show(f"Report: {comparison.report}")
    _show_failures(comparison.failures)


def _show_failures(failures: list[Failure]) -> None:
    for failure in failures:
        complain(f"{printable(failure.file)}: {failure.error}")
