"""How well copies are recognised by their sound, on cries and on spoken digits.

Each set has two halves. The matcher was tuned on the first, and figures come from the second.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import numpy as np
from alterations import ALTERATIONS, RATE
from sklearn.linear_model import LogisticRegression

from cry_classifier.audio.recording import Recording
from cry_classifier.corpus import donateacry
from cry_classifier.corpus.copies import link_copies
from cry_classifier.corpus.fingerprints import fingerprint
from cry_classifier.corpus.likeness import Measures, measures

COPIES = 1200
# Combinations are the hardest kind, and a quarter of the copies.
KINDS = [*ALTERATIONS, "combined", "combined"]


@dataclass(frozen=True)
class Sound:
    audio: np.ndarray
    speaker: str
    original: int
    kind: str = ""


def originals(speakers: dict[Path, str]) -> list[Sound]:
    return [
        Sound(Recording(path).read(RATE)[0], speaker, index)
        for index, (path, speaker) in enumerate(speakers.items())
    ]


def cries(corpus: Path, half: int) -> list[Sound]:
    """The curated clips, halved by uploader."""
    uploads = donateacry.uploads_in(corpus / donateacry.CURATED_FOLDER).items()
    return originals({p: u.uploader for p, u in uploads if int(u.uploader[0], 16) % 2 == half})


def loudest_second(sound: Sound) -> Sound:
    energy = np.cumsum(np.square(sound.audio, dtype=np.float64))
    start = int(np.argmax(energy[RATE:] - energy[:-RATE]))
    return replace(sound, audio=sound.audio[start : start + RATE])


def digits(recordings: Path, half: int) -> list[Sound]:
    """All six speakers, halved by take."""
    names = {path: path.stem.split("_") for path in sorted(recordings.glob("*.wav"))}
    return originals({p: who for p, (_, who, take) in names.items() if int(take) // 25 == half})


def with_a_copy_each(sounds: list[Sound], count: int, seed: int) -> list[Sound]:
    """One copy of each of up to `count` sounds, so that no other copy can help to link it."""
    rng = np.random.default_rng(seed)
    chosen = [sounds[index] for index in rng.permutation(len(sounds))[:count]]
    return sounds + [
        Sound(ALTERATIONS[kind](s.audio, rng).astype(np.float32), s.speaker, s.original, kind)
        for s, kind in zip(chosen, cycle(KINDS))
    ]


def trials(sounds: list[Sound]) -> list[list[Sound]]:
    """As many separate trials as it takes to make COPIES copies."""
    return [with_a_copy_each(sounds, COPIES, seed) for seed in range(-(-COPIES // len(sounds)))]


def report(name: str, sounds: list[Sound]) -> None:
    made, found, wrong = Counter(), Counter(), Counter()
    for trial in trials(sounds):
        links = link_copies([fingerprint(sound.audio) for sound in trial])
        for sound, link in zip(trial, links, strict=True):
            if sound.kind:
                made.update([sound.kind, "all copies"])
                found.update([sound.kind, "all copies"] * (link == links[sound.original]))
            others = [trial[index] for index in np.flatnonzero(np.equal(links, link))]
            wrong["clips"] += 1
            wrong["another speaker"] += any(o.speaker != sound.speaker for o in others)
            wrong["another recording"] += any(o.original != sound.original for o in others)
    print(f"{name}: {len(sounds)} recordings, {made['all copies']} copies")
    for kind in (*ALTERATIONS, "all copies"):
        print(f"  {kind:26} {found[kind] / made[kind]:6.1%} of {made[kind]} linked")
    for kind in ("another speaker", "another recording"):
        print(f"  with {kind:21} {wrong[kind] / wrong['clips']:6.2%} of {wrong['clips']} clips")


def time_growth(name: str, sounds: list[Sound]) -> None:
    """The CPU time of fingerprinting and linking. Copies make up the numbers."""
    prints, seconds, seed = [], [], 0
    while len(prints) < 10_000:
        for sound in with_a_copy_each(sounds, len(sounds), seed)[len(sounds) * bool(seed) :]:
            start = time.process_time()
            prints.append(fingerprint(sound.audio))
            seconds.append(time.process_time() - start)
        seed += 1
    for count in (2_500, 5_000, 10_000):
        start = time.process_time()
        link_copies(prints[:count])
        linking = time.process_time() - start
        print(f"{name}, {count} clips: {sum(seconds[:count]):.1f} s + {linking:.1f} s to link")


def fit(sets: list[list[Sound]]) -> None:
    """Print the weights that best tell copies among the pairs that the search proposes."""
    pairs = [pair for sounds in sets for trial in trials(sounds) for pair in proposed(trial)]
    model = LogisticRegression(C=3, solver="newton-cholesky").fit(*zip(*pairs, strict=True))
    print(Measures(*model.coef_[0].round(1).tolist()), f"even odds at {-model.intercept_[0]:.1f}")


def proposed(trial: list[Sound]) -> list[tuple[Measures, bool]]:
    prints = [fingerprint(sound.audio) for sound in trial]
    origins = {id(e): s.original for s, own in zip(trial, prints, strict=True) for e in own}
    pairs = []

    def judge(first, second, shift: float) -> bool:
        if found := measures(first, second, shift):
            pairs.append((found, origins[id(first)] == origins[id(second)]))
        return bool(found) and pairs[-1][1]

    link_copies(prints, judge=judge)
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the donateacry-corpus folder")
    parser.add_argument("recordings", type=Path, help="the folder of DIGIT_SPEAKER_TAKE.wav")
    parser.add_argument("--fit", action="store_true", help="fit and score on the first half")
    parser.add_argument("--time", action="store_true", help="time up to 10,000 clips")
    arguments = parser.parse_args()

    half = 0 if arguments.fit else 1
    sets = {"cries": cries(arguments.corpus, half), "digits": digits(arguments.recordings, half)}
    if not arguments.time:
        sets["cries of one second"] = list(map(loudest_second, sets["cries"]))
    if arguments.fit:
        fit(list(sets.values()))
    for name, sounds in sets.items():
        (time_growth if arguments.time else report)(name, sounds)


if __name__ == "__main__":
    main()
