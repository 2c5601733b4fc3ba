"""Times what `speed.py` leaves out: other formats, outputs, commands and model families.

It needs ffmpeg, to write its MP3 and M4A.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from speed import CRY, ONE_CORE, row, timed, write_recording, yamnet_command

# Importing the library here would count toward each job's peak memory.
FAMILIES = ("reference", "deep-crnn", "conv-rnn", "lrcn", "tsgru", "tsesn", "conv-transformer")
AS_STEREO = ["-t", "600", "-ar", "44100", "-af", "pan=stereo|c0=c0|c1=0.7*c0", "-loglevel", "error"]
IN_PYTHON = """
import sys, timeit, cry_classifier as cry
model = cry.Classifier.load("bundled")
calls = lambda: list(cry.detect(sys.argv[1])), lambda: list(cry.predict(sys.argv[1], model=model))
print(*(min(timeit.repeat(call, number=1, repeat=20)) for call in calls))
"""


def audio_jobs(scratch: Path, cries: Path, digits: Path) -> None:
    write_recording(cries, hour := scratch / "hour.wav", 1)
    for suffix in ("mp3", "m4a"):
        file = scratch / f"stereo.{suffix}"
        subprocess.run(["ffmpeg", "-i", hour, *AS_STEREO, file], check=True)
        row(
            f"`detect`, 10 minutes of 44.1 kHz stereo {suffix.upper()}, one core",
            timed([*ONE_CORE, *CRY, "detect", file], 2),
            timed([*ONE_CORE, *yamnet_command(), file]),
        )
    row("`detect`, 3,000 spoken digits", timed([*CRY, "detect", digits, "--json"]))
    for option in ("--measure", "--plot", "--clips"):
        command = [*CRY, "detect", hour, option, "--out", scratch / "out"]
        row(f"`detect {option}`, an hour of crying", timed(command))
    row("`predict`, the same hour", timed([*CRY, "predict", hour]))
    clip = min(cries.glob("*.wav"))
    row("`predict --plot`, one clip", timed([*CRY, "predict", clip, "--plot", "--out", scratch], 2))
    pipe = 'head -c 19200044 "$1" | tail -c +45 | "$0" listen - --rate 16000'
    row("`listen`, 10 minutes from a pipe", timed(["sh", "-c", pipe, *CRY, hour]))
    seconds = subprocess.check_output([sys.executable, "-c", IN_PYTHON, clip], text=True).split()
    for name, taken in zip(("detect", "predict"), seconds, strict=True):
        print(f"| `{name}` from Python, one clip, warm | {1000 * float(taken):.0f} ms | | |")


def family_jobs(scratch: Path, cries: Path) -> None:
    """On the synthetic corpus, with the real one's features. The models need not be any good."""
    workdir = ["--workdir", scratch]
    timed([*CRY, "prepare", *workdir, "--config", "synthetic", "--set", "extract.frames=381"])
    for name in FAMILIES:
        timed([*CRY, "train", *workdir, "--config", name, "--set", "train.epochs=1"])
        (model,) = scratch.glob(f"runs/[0-9][0-9][0-9]-{name}/model")
        row(f"`predict` with `{name}`", timed([*CRY, "predict", cries, "--model", model, "--json"]))
    row("`evaluate`, 36 clips", timed([*CRY, "evaluate", *workdir]))
    compare = [*CRY, "compare", *workdir, "--set", "train.epochs=1"]
    row("`compare`, ten folds of one epoch", timed(compare))
    row("the same again", timed(compare))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cries", type=Path, required=True, help="donateacry's curated `hungry`")
    parser.add_argument("--digits", type=Path, required=True, help="the 3,000 spoken digits")
    arguments = parser.parse_args()
    print("| Job | cry | YAMNet | Ratio |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        audio_jobs(Path(name), arguments.cries, arguments.digits)
        family_jobs(Path(name), arguments.cries)


if __name__ == "__main__":
    main()
