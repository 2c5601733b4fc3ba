"""One self-contained HTML page of a diary, and its figures as SVG. Neither holds a path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup

from cry_classifier.common.text import printable, slug
from cry_classifier.diaries import figures, wording
from cry_classifier.diaries.chart import WIDTH, Chart
from cry_classifier.diaries.corrections import Corrections
from cry_classifier.diaries.days import Day
from cry_classifier.diaries.totals import Totals
from cry_classifier.diaries.wording import counted, length, number
from cry_classifier.inference.model_folder import BUNDLED
from cry_classifier.study.folders import UNNAMED_CHILD

if TYPE_CHECKING:
    from cry_classifier.diaries.diary import Diary

REPORT = "report.html"
MAX_TOLD = 3


@dataclass(frozen=True)
class Section:
    name: str
    id: str
    """Distinct, and fit for a file's name."""
    charts: list[list[Chart]]
    """In rows."""
    figures: list[str] = field(default_factory=list)
    told: list[tuple[str, list[str]]] = field(default_factory=list)


def report_files(diary: "Diary") -> Iterator[tuple[str, str]]:
    """Each file's name and text."""
    by_child, first_hour = diary.by_child, diary.settings.day_start
    ids = _ids(list(by_child))
    children = [_child(diary, days, ids[child]) for child, days in by_child.items()]
    cohort = None
    if len(children) > 1:
        cohort = Section("The cohort", "cohort", [[figures.cohort_amounts(by_child, ids)]])
        if dated := [day for day in diary.days if day.date]:
            cohort.charts[0].append(figures.cohort_rhythms(by_child, ids, first_hour))
            cohort.charts.insert(0, [figures.rhythm(dated, first_hour)])
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        finalize=_fit_for_xml,
    )
    pages.globals["width"] = WIDTH
    failed = [f"Left out, as unusable: {counted(len(diary.failures), 'input')}."]
    page = pages.get_template(f"{REPORT}.jinja").render(
        subtitle=_subtitle(diary),
        tiles=_tiles(Totals.of(diary.days), diary.corrections),
        undercount="" if diary.corrections else wording.undercount(diary.days),
        notes=failed * bool(diary.failures) + list(diary.notes),
        cohort=cohort,
        children=children,
        method=_method(diary),
    )
    yield REPORT, page
    alone = vars(pages.get_template("chart.svg.jinja").module)["alone"]
    for section in filter(None, (cohort, *children)):
        for chart in (chart for row in section.charts for chart in row):
            yield f"figures/{section.id}.{chart.name}.svg", str(alone(chart, section.name))


def _fit_for_xml(value: object) -> object:
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_raw and not str(value).isprintable() else value


def _ids(children: Sequence[str]) -> dict[str, str]:
    ids, taken = {}, {"cohort", ""}
    for child in children:
        names = (slug(child) + f"-{n}" * (n > 1) for n in count(1))
        ids[child] = next(name for name in names if name not in taken)
        taken.add(ids[child])
    return ids


def _child(diary: "Diary", days: list[Day], section_id: str) -> Section:
    child, first_hour, charts = days[0].child, diary.settings.day_start, []
    if dated := [day for day in days if day.date]:
        charts.append([figures.raster(dated, first_hour)])
        charts.append([figures.minutes_a_day(dated), figures.rhythm(dated, first_hour)])
    if undated := [day for day in days if not day.date]:
        charts.append([figures.raster(undated, first_hour)])
    periods = [period for period in diary.periods if period.child == child]
    told = [(wording.when(each), wording.plain_lines(each)) for each in periods[:MAX_TOLD]]
    totals = Totals.of(days)
    cells = [str(totals.days), number(totals.recorded / 3600), number(totals.minutes_per_hour)]
    cells.append(f"{totals.episodes:,}" if totals.recorded else "-")
    told = [] if periods[MAX_TOLD:] else told
    if diary.corrections and (minutes := diary.corrections.by_child[child]):
        line = (
            f"{number(minutes.value)} minutes of crying (95%: {wording.interval(minutes)}). The "
            f"detector found {number(totals.crying / 60)}, and the charts show those."
        )
        told.append(("Corrected by ear", [line]))
    return Section(child, section_id, charts, cells, told)


def _subtitle(diary: "Diary") -> str:
    children = list(diary.by_child)
    parts = [f"{len(children):,} children" if children[1:] else children[0]]
    if dates := sorted({day.date for day in diary.days if day.date}):
        ends = dict.fromkeys(f"{day.day} {day:%B %Y}" for day in (dates[0], dates[-1]))
        parts.append(" to ".join(ends))
    if ages := sorted({day.age_days for day in diary.days if day.age_days is not None}):
        parts.append(f"aged {f'{ages[0]} to ' * (len(ages) > 1)}{counted(ages[-1], 'day')}")
    return " · ".join(part for part in parts if part != UNNAMED_CHILD) or "One child"


def _tiles(totals: Totals, corrections: Corrections | None) -> dict[str, str]:
    tiles = {"hours recorded": number(totals.recorded / 3600)}
    if totals.recorded < 3600:
        tiles = {"minutes recorded": number(totals.recorded / 60)}
    if totals.recorded:
        tiles["minutes of crying"] = number(totals.crying / 60)
        if corrections and (corrected := corrections.total):
            tiles[f"corrected by ear (95%: {wording.interval(corrected)})"] = number(
                corrected.value
            )
        if totals.recorded >= 3600:
            tiles["minutes a recorded hour"] = number(totals.minutes_per_hour)
        spans = f"episodes, spanning {number(totals.in_episodes / 60)} minutes"
        tiles[spans.replace("s,", ",") if totals.episodes == 1 else spans] = f"{totals.episodes:,}"
    return tiles


def _method(diary: "Diary") -> list[str]:
    settings = diary.settings
    made_by = dict.fromkeys(each for day in diary.days for each in day.provenances)
    return [
        f"An episode is crying less than {length(settings.episode_gap)} apart, with at least "
        f"{length(settings.min_episode)} of it. Its span includes the pauses, as in a paper diary; "
        "minutes of crying leave them out, and include brief crying outside episodes.",
        "Gaps and audio with no signal are not recorded, and never count as quiet. Time that was "
        f"recorded twice counts once. A day begins at {settings.day_start:02}:00.",
        " ".join(diary.origins),
        *dict.fromkeys(
            f"Cries were found by cry {each.version} with "
            f"{'its bundled' if each.model == BUNDLED else 'a custom'} detector ({each.digest})"
            f"{f' and {each.verifier}' if each.verifier else ''}, "
            f"at a threshold of {each.rules.threshold:.3g}."
            for each in made_by
        ),
        *(
            f"Corrected minutes rest on {counted(each.verdicts, 'verdict')} by listeners, on "
            "one-second windows drawn at random by the detector's score."
            for each in filter(None, [diary.corrections])
        ),
        "This counts sound. It is not a diagnosis.",
    ]
