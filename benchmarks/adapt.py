"""What 300 verdicts do for a detector, in simulated studies of sounds that it gets wrong.

Each study is audited by `cry review`, with the true answers, and tuned by `train-detector`. The
homes that it held out are then scored whole, beside the starting model at other thresholds.
"""

import argparse
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from held_out import add_options, bundled_recipe, held_out_files, held_out_sounds
from scipy.signal import butter, sosfilt

import cry_classifier as cry
from cry_classifier.annotations.review import Review
from cry_classifier.annotations.spans import intersection, total
from cry_classifier.common.units import Samples, Span
from cry_classifier.training.detector import effects
from cry_classifier.training.detector.home import CLEAN, FAR, HomeTest
from cry_classifier.training.detector.sounds import Sound, SoundFile, load_sounds

RATE, HOMES, VERDICTS = bundled_recipe().sample_rate, 12, 300
EPISODES = {"cry": 8, "wrong": 16, "usual": 6}
AUDIBLE = 0.05  # seconds of crying in a window
# For each kind: which files it may take, and the score that one must get from the bundled detector.
KINDS = {
    "animals": (lambda file: file.kind == "animals", 0.2),
    "balloon": (lambda file: file.group == "balloon", 0.1),
    "two adults": (lambda file: file.group in ("000107", "000293"), 0.1),
    "many adults": (lambda file: file.kind in ("sobs", "shouts"), 0.3),
    "muffled cries": (lambda file: False, 0),
}


def wrong_sounds(kind: str, files: Sequence[SoundFile], rooms: HomeTest) -> list[Sound]:
    """The first ten seconds of each file of the kind that the detector half takes for a cry."""
    (is_of_kind, least), detector, rng = KINDS[kind], cry.Detector.load(), np.random.default_rng(0)
    takes = (load_sounds([file], bundled_recipe(), 1)[0] for file in filter(is_of_kind, files))
    heard = ((take, rooms.in_a_room(rng, np.pad(take.samples, 2000), 25, 1.0)) for take in takes)
    return [take for take, samples in heard if detector.detect(samples, RATE).score > least]


def dealt(rng: np.random.Generator, sounds: Sequence[Sound], by_group: bool) -> list[list[Sound]]:
    """A share for each home. No take is in two, nor with `by_group` any baby or speaker."""
    groups = defaultdict(list)
    for sound in sounds:
        groups[sound.identity if by_group else sound].append(sound)
    piles = list(groups.values())
    order = rng.permutation(len(piles))
    return [[sound for n in order[home::HOMES] for sound in piles[n]] for home in range(HOMES)]


def home(
    rng: np.random.Generator, pools: dict[str, list[Sound]], rooms: HomeTest, muffled: bool
) -> tuple[Samples, list[Span]]:
    parts, cries = [], []
    episodes = [name for name, count in EPISODES.items() if pools[name] for _ in range(count)]
    for name in rng.permutation(episodes):
        first, second = (pools[name][n] for n in rng.integers(len(pools[name]), size=2))
        samples, lead = first.samples[: 7 * RATE], int(rng.uniform(2, 4) * RATE)
        if name == "wrong":
            twice = np.concatenate([samples, second.samples[: 7 * RATE]])
            samples = effects.at_speed(twice, rng.uniform(1, 1.2))
        elif name == "cry":
            start = (sum(map(len, parts)) + lead) / RATE
            cries += [(start + a, start + min(b, 7)) for a, b in first.cries if a < 7]
            if muffled:  # as through a wall
                samples = sosfilt(butter(4, 700, fs=RATE, output="sos"), samples).astype("f4")
        samples = rooms.in_a_room(rng, np.pad(samples, (lead, 3 * RATE)), 10 if muffled else 25, 1)
        parts.append(0.5 * samples / np.abs(samples).max())
    return np.concatenate(parts), cries


def audited_study(
    folder: Path, kind: str, wrong: list[Sound], sounds: list[Sound], seed: int
) -> dict[str, list[Span]]:
    """Write the homes and their review. Returns each one's true cries."""
    rng, rooms, truth = np.random.default_rng(seed), HomeTest(sounds, RATE), {}
    babies = dealt(rng, [sound for sound in sounds if sound.cries], by_group=True)
    usual = [s for s in sounds if s.kind in ("talk", "children", "music", "household")]
    usual = dealt(rng, [sound for sound in usual if sound.group != "balloon"], by_group=True)
    # There are too few animals to share out, so the same calls come in every home.
    wrongs = [wrong] * HOMES if kind == "animals" else dealt(rng, wrong, kind == "many adults")
    shutil.rmtree(folder, ignore_errors=True)
    for number, pools in enumerate(zip(babies, wrongs, usual, strict=True)):
        name, pools = f"home-{number:02}", dict(zip(EPISODES, pools, strict=True))
        samples, truth[name] = home(rng, pools, rooms, kind == "muffled cries")
        (folder / name).mkdir(parents=True)
        soundfile.write(folder / name / "day.wav", samples, RATE, "PCM_16")
    Review.create(folder / "cry-review", seed)
    session = cry.open_review(folder, reviewer="simulated", jobs=1)
    for window in session.next_windows(VERDICTS):
        cries = truth[session.results[window.recording].recording.child]
        is_cry = total(intersection([(window.start, window.end)], cries)) > AUDIBLE
        session.judge(window, "cry" if is_cry else "not a cry")
    return truth


def agreements(
    detector: cry.Detector, folder: Path, truth: dict[str, list[Span]], thresholds: Sequence[float]
) -> np.ndarray:
    """Over the homes in `truth`, at each threshold."""
    sums = np.full(len(thresholds), cry.Agreement())
    for name, cries in truth.items():
        scores = detector.scores(*cry.load_audio(folder / name / "day.wav"))
        marks = cry.Annotation.of_cries(cries)
        found = (scores.detection(cry.EventRules(threshold)) for threshold in thresholds)
        sums += np.array([cry.Agreement.between(each, marks, np.inf) for each in found])
    return sums


def remembered(detector: cry.Detector, others: HomeTest) -> np.ndarray:
    """Other babies' clips found, their seconds found, and look-alikes fired on."""
    fired, crying = [], cry.Agreement()
    for condition in (CLEAN, FAR):
        for sound, samples in zip(others.sounds, others.clips(condition), strict=True):
            found = detector.detect(samples, RATE)
            fired.append(bool(found.events))
            crying += cry.Agreement.between(found, cry.Annotation.of_cries(sound.cries), np.inf)
    is_cry, hits = np.tile([bool(sound.cries) for sound in others.sounds], 2), np.array(fired)
    return np.array([hits[is_cry].mean(), crying.figures()["frame_recall"], hits[~is_cry].mean()])


def measure(
    kind: str,
    wrong: list[Sound],
    sounds: list[Sound],
    rest: list[Sound],
    options: argparse.Namespace,
) -> None:
    start, used = cry.Detector.load(), {sound.identity for sound in wrong}
    others = HomeTest([sound for sound in rest if sound.identity not in used], RATE)
    thresholds = [start.info.threshold, *np.linspace(0.05, 0.995, 190).tolist()]
    before, after, first = np.full(len(thresholds), cry.Agreement()), cry.Agreement(), None
    print(f"{kind}: {len(wrong)} takes")
    for seed in range(options.studies):
        folder = options.workdir / "adapt" / f"{kind}-{seed}"
        truth, began = audited_study(folder, kind, wrong, sounds, seed), time.process_time()
        tuned = cry.train_detector(
            init="bundled", truth=cry.Truth(folder / "cry-review"), workdir=folder, jobs=1
        )
        seconds, figures = time.process_time() - began, tuned.info.figures
        held_out = {name: truth[name] for name in figures["held_out"]}
        old = agreements(start, folder, held_out, thresholds)
        (new,) = agreements(
            model := cry.Detector.load(tuned.model), folder, held_out, thresholds[:1]
        )
        before, after = before + old, after + new
        first = first or model
        print(f"  {told(old[0])} -> {told(new)}; {figures['outcome']}; {seconds:.0f} CPU s")
    print(f"  together: {told(before[0])} -> {told(after)}")
    as_few = [each for each in before if each.false_alarms <= after.false_alarms]
    best = max(as_few, key=lambda each: each.shared_seconds, default=None)
    print(f"  the best threshold with as few false alarms: {told(best) if best else 'none'}")
    was, now = (remembered(detector, others).round(4) for detector in (start, first))
    print(f"  other cries found, their seconds, look-alikes fired on: {was} -> {now}", flush=True)
    for name in ("cry", "not_cry") if options.outside_check else ():
        results = (cry.detect(options.outside_check / name, model=m) for m in (start, first))
        was, now = (sum(bool(found.events) for found in each) for each in results)
        print(f"  outside files of {name}/ fired on: {was} -> {now}")


def told(agreement: cry.Agreement) -> str:
    return (
        f"{agreement.false_alarms} false alarms, recall {agreement.figures()['frame_recall']:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--kind", choices=KINDS, action="append", help="by default, all")
    parser.add_argument("--studies", type=int, default=3, help="of each kind")
    parser.add_argument("--outside-check", type=Path, help="a folder with cry/ and not_cry/")
    halves = ["test", "validation"]
    parser.add_argument("--babies", choices=halves, default="test", help="develop on validation")
    options = parser.parse_args()
    halves.sort(key=lambda half: half != options.babies)
    sounds, rest = (held_out_sounds(options, half) for half in halves)
    files = [file for half in sorted(halves) for file in held_out_files(options, half)]
    for kind in options.kind or KINDS:
        measure(kind, wrong_sounds(kind, files, HomeTest(sounds, RATE)), sounds, rest, options)


if __name__ == "__main__":
    main()
