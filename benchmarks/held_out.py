"""The sounds that the bundled detector was not fitted on, and hours of a home made from them.

python held_out.py OUT.wav HOURS --workdir DIR [--source DIR] writes such hours.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
import soxr

import cry_classifier as cry
from cry_classifier.config.recipe import Recipe
from cry_classifier.training.detector.home import HomeTest
from cry_classifier.training.detector.sounds import (
    Sound,
    SoundFile,
    group_identity,
    load_sounds,
    public_files,
)

# Each minute of a home is one of these. A young baby cries and fusses for an hour or two a day.
SHARES = {
    "quiet": 0.5,
    "family talk": 0.2,
    "household and animals": 0.13,
    "music": 0.1,
    "laughs, sobs and screams": 0.02,
    "crying": 0.05,
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workdir", type=Path, required=True, help="for downloads and scratch")
    parser.add_argument("--source", type=Path, help="a folder with local copies of the public sets")


def bundled_recipe() -> Recipe:
    return Recipe.model_validate(cry.Detector.load().info.config)


def all_files(options: argparse.Namespace) -> list[SoundFile]:
    store = options.workdir.absolute() / "sources"
    return public_files(bundled_recipe().sets, store, options.source)


def held_out_files(options: argparse.Namespace, split: str = "test") -> list[SoundFile]:
    seen = cry.Detector.load().info.seen
    return [
        file
        for file in all_files(options)
        if file.labelled and seen.get(group_identity(file.source, file.group), "test") == split
    ]


def held_out_sounds(options: argparse.Namespace, split: str = "test") -> list[Sound]:
    return load_sounds(held_out_files(options, split), bundled_recipe(), None)


def write_home(sounds: list[Sound], target: Path, hours: int) -> None:
    """As 16 kHz 16-bit WAV, with a room's hiss throughout."""
    rate, rng = bundled_recipe().sample_rate, np.random.default_rng(0)
    home, minute = HomeTest(sounds, rate), 60 * rate
    tapes = {
        name: np.concatenate(list(home.stretch(name))) for name in SHARES.keys() & home.stretches
    }
    tapes["crying"] = np.concatenate([sound.samples for sound in sounds if sound.cries])
    an_hour = [name for name, share in SHARES.items() for _ in range(round(60 * share))]
    with soundfile.SoundFile(target, "w", 16000, 1, "PCM_16") as file:
        for name in (name for _ in range(hours) for name in rng.permutation(an_hour)):
            sound = 0.001 * rng.standard_normal(minute, np.float32)
            if name in tapes:
                part = tapes[name][rng.integers(len(tapes[name]) - minute) :][:minute]
                sound += 0.5 * part / np.abs(part).max()
            file.write(soxr.resample(sound, rate, 16000))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path)
    parser.add_argument("hours", type=int)
    add_options(parser)
    options = parser.parse_args()
    write_home(held_out_sounds(options), options.target, options.hours)
