"""The diary's minutes a day on simulated days, beside YAMNet at its best threshold on other days.

Everything is chosen on days made of the validation sounds. Those of the test sounds come last.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from days import HOMES, RATE, Day, Days, Tracks
from held_out import add_options, held_out_sounds
from home import YamnetAlone
from scipy.special import expit

import cry_classifier as cry
from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.events import EventFinder
from cry_classifier.annotations.spans import intersection, merged, total
from cry_classifier.common.units import Span
from cry_classifier.diaries.diary import Diary
from cry_classifier.inference.yamnet import Yamnet
from cry_classifier.study.recordings import StudyRecording
from cry_classifier.study.result import Result
from cry_classifier.study.results import study_rules
from cry_classifier.study.starts import Start

DAY = 24 * 3600
MIDNIGHT = datetime(2026, 3, 1, tzinfo=UTC)
YAMNET_LOGITS = np.arange(-6, -1.9, 0.25)
COLUMNS = (
    *("true minutes", "error in minutes", "error", "bias", "days within 10%", "r by hour"),
    *("recall", "precision", "false episodes", "missed episodes"),
)


@dataclass(frozen=True)
class Way:
    """A system, and the rules that make cries of its scores."""

    system: str
    rules: cry.EventRules

    def cries(self, day: Day) -> list[Span]:
        extent, score = day.frames(self.system)
        if self.system == "YAMNet":  # It has one output, so its threshold places the edges too.
            extent = score >= self.rules.threshold
        finder = EventFinder(self.rules, DAY / len(score))
        return [(e.start, e.end) for e in finder.push(extent, score) + finder.finish(DAY)]


def diary_of(cries: list[Span]) -> tuple[list[float], list[Span]]:
    """The seconds of crying in each hour, and the episodes, as `cry diary` gives them."""
    found = cry.Annotation.of_cries(
        cries, duration=DAY, provenance=Provenance("", "", cry.EventRules())
    )
    recording = StudyRecording(Path("day"), "day", "baby", Start(MIDNIGHT, "the simulation"))
    diary = Diary(cry.DiarySettings(timezone="UTC"))
    diary.add_child([Result.of(recording, found, "")])
    episodes = [
        tuple((edge - MIDNIGHT).total_seconds() for edge in (episode.start, episode.end))
        for episode in diary.days[0].episodes
    ]
    return [row["cry_seconds"] for row in diary.rows("hour")], episodes


def figures(way: Way, days: list[Day]) -> dict[str, float]:
    """Errors are means of each day's absolute error. Episodes are counts over all the days."""
    hours, shared, false, missed = [], 0.0, 0, 0
    for day in days:
        cries, truth = way.cries(day), merged(day.cries)
        (found, episodes), (true, true_episodes) = diary_of(cries), diary_of(truth)
        hours.append((found, true))
        shared += total(intersection(cries, truth))
        false += sum(not intersection([episode], truth) for episode in episodes)
        missed += sum(not intersection([episode], episodes) for episode in true_episodes)
    found, true = np.array(hours).transpose(1, 0, 2) / 60
    errors = found.sum(axis=1) - true.sum(axis=1)
    shares = errors / true.sum(axis=1)
    values = (
        *(true.sum(axis=1).mean(), abs(errors).mean(), abs(shares).mean(), shares.mean()),
        *((abs(shares) <= 0.1).mean(), np.corrcoef(found.ravel(), true.ravel())[0, 1]),
        *(shared / 60 / true.sum(), shared / 60 / found.sum(), false, missed),
    )
    return dict(zip(COLUMNS, values, strict=True))


def show(title: str, ways: dict[str, Way], days: list[Day]) -> None:
    print(f"\n{title}\n\n| | home | {' | '.join(COLUMNS)} |")
    groups = {home: [day for day in days if day.home == home] for home in HOMES} | {"all": days}
    for name, way in ways.items():
        for home, group in groups.items():
            cells = (f"{value:.3g}" for value in figures(way, group).values())
            print(f"| {name} | {home} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--yamnet", default="yamnet", help="a local copy of the model")
    parser.add_argument("--days", type=int, default=10, help="of each kind of home")
    parser.add_argument("--validation-only", action="store_true")
    options = parser.parse_args()

    bundled, spent = cry.Detector.load(), Counter()
    systems = {
        "bundled": bundled,
        "verifier": cry.Detector.load(verifier=options.yamnet),
        "YAMNet": YamnetAlone(Yamnet.load(options.yamnet)),
    }

    def score(samples: np.ndarray) -> Tracks:
        tracks, seconds = {}, len(samples) / RATE
        for name, system in systems.items():
            began = time.process_time()
            scores = system.scores(samples, RATE)
            spent[name] += time.process_time() - began
            frames = np.stack([scores.extent, scores.values]).astype(np.float32)
            tracks[name] = frames[:, : round(seconds / scores.frame_seconds)]
        spent["sound"] += seconds
        return tracks

    def days_of(split: str, seed: int) -> list[Day]:
        maker = Days(held_out_sounds(options, split), score, seed)
        return [maker.day(home) for _ in range(options.days) for home in HOMES]

    def yamnet_at(logit: float) -> Way:
        return Way("YAMNet", cry.EventRules(expit(logit + YamnetAlone.SHIFT)))

    validation, threshold = days_of("validation", 0), bundled.info.threshold
    best = min(YAMNET_LOGITS, key=lambda logit: figures(yamnet_at(logit), validation)["error"])
    default = study_rules(cry.EventRules()).or_threshold(threshold)
    ways = {
        "diary": Way("bundled", default),
        "without weak cries": Way("bundled", cry.EventRules(threshold)),
        "with the verifier": Way("verifier", default),
        f"YAMNet at a logit of {best}": yamnet_at(best),
    }
    others = {
        "threshold 0.6": Way("bundled", cry.EventRules(0.6)),
        "threshold 0.5": Way("bundled", cry.EventRules(0.5)),
        "merge gap 0.3 s": Way("bundled", cry.EventRules(threshold, merge_gap=0.3)),
        "weak gap 5 s": Way("bundled", cry.EventRules(threshold, weak_gap=5)),
    }
    show("Validation days", ways | others, validation)
    if not options.validation_only:
        show("Test days", ways, days_of("test", 1))
    print(
        f"\nCPU seconds for 24 hours, from the {spent['sound'] / 3600:.0f} hours that were scored"
    )
    for name in systems:
        print(f"{name}: {spent[name] / spent['sound'] * DAY:.0f}")


if __name__ == "__main__":
    main()
