"""How predictions and detections are shown."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from cry_classifier.annotations.agreement import LONGEST_CRY, Agreement
from cry_classifier.annotations.annotation import minutes_per_hour
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.formats import FORMATS
from cry_classifier.annotations.scored_csv import formats_for
from cry_classifier.common.errors import UsageError
from cry_classifier.common.text import csv_text, printable
from cry_classifier.common.units import Seconds

from .terminal import emit, emit_json, say, show, show_table

if TYPE_CHECKING:
    from cry_classifier import Classifier, Prediction

MAX_CRIES_LISTED = 200


def clock(time: Seconds) -> str:
    minutes, hundredths = divmod(round(time * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def introduce(classifier: "Classifier") -> None:
    say(f"Model: {classifier.folder.title}", "dim")
    if classifier.info.synthetic:
        say("It was trained on synthetic tones, and knows nothing of real babies.", "yellow")
    if classifier.info.protocol == "published":
        say("It was trained under the leaky published protocol, and is never confident.", "yellow")


def show_predictions(
    predictions: Iterable["Prediction"],
    classifier: "Classifier",
    form: str,
    votes: bool,
    measure: bool,
) -> None:
    from cry_classifier.jobs import wording

    info, any_cry = classifier.info, False
    columns = ("file", "duration", "cry", "label", "vote", "confident")
    measures = ("cry_seconds", "pitch_median") * measure
    if form == "csv":
        emit(csv_text([[*columns, *(f"probability {name}" for name in info.classes), *measures]]))
    for prediction in predictions:
        if form == "json":
            emit_json(asdict(prediction))
        elif form == "csv":
            row = [getattr(prediction, column) for column in columns]
            row += map(prediction.probabilities.get, info.classes)
            emit(csv_text([row + [getattr(prediction, column) for column in measures]]))
        else:
            style = "green" if prediction.confident else "yellow" if prediction.cry else ""
            show(f"{prediction.file}: {wording.headline(prediction)}", f"bold {style}")
            if measured := wording.measurements(prediction):
                show(f"  {measured}")
            if prediction.cry and (votes or info.has_skill):
                _show_classes(prediction)
            elif prediction.cry and not wording.failed_its_test(info):
                show(f"  untested guess: {prediction.label}")
        if prediction.plot:
            say(f"Plot: {prediction.plot}", "dim")
        any_cry |= prediction.cry
    if any_cry and not info.has_skill:
        for sentence in wording.no_skill(info):
            (show if form == "table" else say)(sentence)
    if info.cry_check:
        say("This is not medical advice. If you are worried about a baby, call a doctor.", "dim")


def _show_classes(prediction: "Prediction") -> None:
    frames = sum(prediction.votes.values())
    rows = [
        [
            name,
            f"{probability:.0%}",
            f"{prediction.base_rates[name]:.0%}",
            f"{prediction.votes[name] / frames:.0%}",
            "< vote" if name == prediction.vote else "",
        ]
        for name, probability in prediction.probabilities.items()
    ]
    first = "Class" if prediction.confident else "Guess"
    show_table([[first, "Probability", "Base rate", "Frames won", ""], *rows])


def check_fits_one_stream(form: str, paths: list[str]) -> None:
    one_file = len(paths) == 1 and not Path(paths[0]).is_dir()
    if form in FORMATS and not (FORMATS[form].holds_many_files or one_file):
        raise UsageError(f"The {form} format holds one recording. For several, give --out DIR.")


def show_detections(detections: Iterable[Detection], form: str, has_truth: bool = False) -> None:
    files, duration, observed, crying = 0, 0.0, 0.0, 0.0
    formats, agreements = formats_for(has_truth), {False: Agreement(), True: Agreement()}
    if form in formats:
        emit(formats[form].header)
    for found in detections:
        if form in formats:
            emit(formats[form].render(found))
        else:
            _show_detection(found)
            if found.agreement and found.learned:
                show("  The model learned from this recording.", "yellow")
        files, duration, crying = files + 1, duration + found.duration, crying + found.cry_seconds
        observed += found.observed_seconds
        if found.outputs:
            more = f" and {len(found.outputs) - 1} more" if len(found.outputs) > 1 else ""
            say(f"Wrote {printable(found.outputs[0])}{more}", "dim")
        if found.agreement:
            agreements[found.learned] += found.agreement
    if form == "table" and files > 1 and duration:
        show(f"{files} files: {_totals(crying, duration, observed)}", "bold")
    for line in _agreement_lines(new=agreements[False], learned=agreements[True]):
        (show if form == "table" else say)(line)


def _agreement_lines(new: Agreement, learned: Agreement) -> Iterator[str]:
    """Audio that the model learned from is never added to the rest."""
    if new != Agreement():
        rest = ", in the recordings that the model did not learn from" * (learned != Agreement())
        yield f"Against the marked cries{rest}:"
        yield from _figure_lines(new)
    if learned != Agreement():
        yield "In the recordings that the model LEARNED FROM, where it looks better than it is:"
        yield from _figure_lines(learned)
    both = new + learned
    if both.episodes:
        yield (
            f"Marks longer than {LONGEST_CRY:g} s were taken for whole episodes ({both.episodes}). "
            "The pauses between the cries that were found in one are not counted as misses."
        )


def _figure_lines(agreement: Agreement) -> Iterator[str]:
    if agreement.windows:
        yield f"  audited windows: {agreement.windows}"
    for name, value in agreement.figures().items():
        if name.startswith("window") or agreement.duration or not agreement.windows:
            yield f"  {name.replace('_', ' ')}: {'n/a' if value is None else round(value, 3)}"


def _totals(crying: Seconds, duration: Seconds, observed: Seconds) -> str:
    totals = f"{crying:.1f} s of crying in {_length(duration, observed)}"
    rate = minutes_per_hour(crying, observed)
    return totals if rate is None else f"{totals}, {rate:.1f} minutes per recorded hour"


def _length(duration: Seconds, observed: Seconds) -> str:
    dead = round(duration - observed, 2)
    if not dead:
        return clock(duration)
    return f"{clock(observed)} recorded ({clock(dead)} not recorded: no signal)"


def _show_detection(found: Detection) -> None:
    lengths = found.duration, found.observed_seconds
    if found.duration and not found.observed_seconds:
        show(f"{found.file}: not recorded: all {clock(found.duration)} has no signal", "bold")
        return
    if not found.events:
        show(f"{found.file}: no cry in {_length(*lengths)} (score {found.score:.2f})", "bold")
        return
    counts = f"cries: {len(found.events)}, bouts: {len(found.bouts)}"
    show(f"{found.file}: {_totals(found.cry_seconds, *lengths)} ({counts})", "bold yellow")
    measured = found.events[0].measures is not None
    if len(found.events) > MAX_CRIES_LISTED and not measured:
        rows = [
            [
                str(number),
                clock(bout.start),
                clock(bout.end),
                str(bout.cries),
                f"{bout.cry_seconds:.1f}",
            ]
            for number, bout in enumerate(found.bouts, start=1)
        ]
        show_table([["Bout", "Start", "End", "Cries", "Seconds of crying"], *rows])
        say("--csv or --json lists every cry.", "dim")
        return
    rows = [
        [
            "Bout",
            "Start",
            "End",
            "Score",
            *["Pitch (Hz)", "Lowest", "Highest", "Level (dB)"] * measured,
        ]
    ]
    for row, event in zip(found.rows(), found.events, strict=True):
        measures = vars(event.measures).values() if event.measures else ()
        rows.append([str(row["bout"]), clock(event.start), clock(event.end), f"{event.score:.2f}"])
        rows[-1] += ["-" if value is None else f"{value:.0f}" for value in measures]
    show_table(rows)
