"""How often an audit's intervals cover the truth, and how wide they are beside uniform sampling's.

python audit.py --workdir DIR [--source DIR] [--split validation]
"""

import argparse
from collections import defaultdict
from itertools import islice

import held_out
import numpy as np
from days import HOMES, RATE, STEP, STEPS_A_DAY, Days
from scipy.stats import beta

import cry_classifier as cry
from cry_classifier.review import estimates
from cry_classifier.review.estimates import Estimator, Tally, cells_of
from cry_classifier.review.sampling import Sample
from cry_classifier.review.windows import Windows, seconds_in_windows
from cry_classifier.study.results import study_rules

DAYS, VERDICTS, AUDITS = 3, 300, 200
SECONDS = STEP * STEPS_A_DAY


def study(days: Days, home: str, detector: cry.Detector, rules: cry.EventRules, deaf_days=0):
    """By day and window: the stratum, the detected seconds and the true seconds of crying."""
    rows, rules = [], study_rules(rules)
    for number in range(DAYS):
        day = days.day(home)
        extent, values = day.frames("cry") * (number >= deaf_days)
        summary = cry.Detection(duration=SECONDS, provenance=detector.provenance(), score=1)
        scores = cry.Scores(values, extent, detector.frame_seconds, summary)
        cries = scores.detection(rules).cries
        true = cry.Annotation.of_cries(day.cries).cries
        strata = Windows.of(scores, cries, rules).strata
        rows.append([strata, *(seconds_in_windows(each, SECONDS) for each in (cries, true))])
    return map(np.array, zip(*rows, strict=True))


def audited(strata, detected, true, seed):
    """The figures of one audit by a listener who makes no mistake, and each day's minutes."""
    sample = Sample(map(str, range(DAYS)), lambda day: strata[int(day)], seed)
    windows, tallies = list(islice(sample, VERDICTS)), []
    for day in range(DAYS):
        cells = cells_of(strata[day], detected[day])
        heard = [window.start for window in windows if window.recording == str(day)]
        verdicts = Tally.of_verdicts(cells[heard], true[day, heard] > 0)
        tallies.append(Tally.of_windows(cells, detected[day]) + verdicts)
    whole = Estimator.of(sum(tallies, estimates.NOTHING))
    minutes = {"minutes": whole.cry_minutes(), "with crying": whole.minutes_with_crying()}
    by_day = [whole.within(tally, estimates.DAY_POOLING).cry_minutes() for tally in tallies]
    return whole.agreement() | minutes, by_day


def confusion(found, heard):
    return np.array([np.sum(side & said) for side in (found, ~found) for said in (heard, ~heard)])


def uniform_widths(found, heard, seed):
    """With Jeffreys' prior. The second way also uses the known number of detected windows."""
    rng = np.random.default_rng(seed)
    drawn = rng.choice(len(heard), VERDICTS, replace=False)
    counts = confusion(found[drawn], heard[drawn]) + 0.5
    low, high = beta.interval(0.95, heard[drawn].sum() + 0.5, (~heard[drawn]).sum() + 0.5)
    hits = found.sum() * rng.beta(*counts[:2], 4000)
    missed = (~found).sum() * rng.beta(*counts[2:], 4000)
    draws = estimates.agreement(hits, found.sum() - hits, missed, (~found).sum() - missed)
    draws["with crying"] = (hits + missed) / 60
    widths = {name: np.ptp(np.quantile(each, [0.025, 0.975])) for name, each in draws.items()}
    return widths | {"with crying, plain": (high - low) * len(heard) / 60}


def report(name, strata, detected, true):
    found, heard = detected.ravel() > 0, true.ravel() > 0
    truth = estimates.agreement(*confusion(found, heard).astype(float))
    truth |= {"minutes": true.sum() / 60, "with crying": heard.sum() / 60}
    covered, widths, uniform, values = (defaultdict(list) for _ in range(4))
    for seed in range(AUDITS):
        figures, by_day = audited(strata, detected, true, seed)
        for key, each in figures.items():
            covered[key].append(each.low <= truth[key] <= each.high)
            widths[key].append(each.high - each.low)
            values[key].append(each.value)
        for each, seconds in zip(by_day, true.sum(axis=1), strict=True):
            covered["a day's minutes"].append(each.low <= seconds / 60 <= each.high)
        for key, width in uniform_widths(found, heard, seed).items():
            uniform[key].append(width)
    print(f"\n{name}: crying in {heard.mean():.1%} of windows, {detected.sum() / 60:.1f} min found")
    for key, hits in covered.items():
        line = f"  {key:16} covered {np.mean(hits):4.0%}"
        if key in truth:
            error = np.mean(np.abs(np.divide(values[key], truth[key]) - 1))
            line += (
                f"  true {truth[key]:6.2f}  error {error:3.0%}  width {np.mean(widths[key]):6.2f}"
            )
        for other in filter(lambda other, key=key: other.startswith(key), uniform):
            line += f"  {np.mean(widths[key]) / np.mean(uniform[other]):.2f} of uniform ({other})"
        print(line, flush=True)


def main(sounds) -> None:
    detector = cry.Detector.load()

    def score(samples):
        scores = detector.scores(samples, RATE)
        frames = round(len(samples) / RATE / detector.frame_seconds)
        return {"cry": np.stack([scores.extent, scores.values])[:, :frames]}

    days = Days(sounds, score, seed=0)
    for home in HOMES:
        report(home, *study(days, home, detector, cry.EventRules()))
    report("talk, many false alarms", *study(days, "talk", detector, cry.EventRules(0.3)))
    report("music, many misses", *study(days, "music", detector, cry.EventRules(0.99)))
    report("talk, no score on one day", *study(days, "talk", detector, cry.EventRules(), 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=["validation", "test"])
    held_out.add_options(parser)
    options = parser.parse_args()
    main(held_out.held_out_sounds(options, options.split))
