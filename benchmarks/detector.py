"""The detector beyond its model card: outside sounds, Praat, the curated list and latency."""

import argparse
import csv
from pathlib import Path

import numpy as np
import parselmouth
from held_out import add_options
from sklearn.metrics import average_precision_score, cohen_kappa_score

import cry_classifier as cry
from cry_classifier.audio.recording import Recording
from cry_classifier.corpus.pins import CORPUS
from cry_classifier.evaluation.bootstrap import resampled_counts
from cry_classifier.inference.detector import Detector
from cry_classifier.training.detector.sounds import group_identity, public_files


def outside_check(folder: Path, detector: Detector) -> None:
    rows = list(csv.DictReader((folder / "yamnet.csv").read_text().splitlines()))
    is_cry = np.array([row["cry"] == "1" for row in rows])
    kinds = np.array([Path(row["path"]).name.split("-")[0] for row in rows])
    # Takes of one ESC recording differ only in their last letter.
    sources = [row["path"].removesuffix(".flac").rstrip("ABCDEFGH") for row in rows]
    rng = np.random.default_rng(0)
    for column, noise in (("yamnet", 0), ("yamnet_white_noise_0db", 1)):
        heard = []
        for row in rows:
            audio = (recording := Recording(folder / row["path"])).read()
            audio = audio + noise * audio.std() * rng.standard_normal(audio.shape, np.float32)
            heard.append(detector.detect(audio, recording.rate))
        scores = {"cry": [h.score for h in heard], "YAMNet": [float(row[column]) for row in rows]}
        print("outside-check", "with white noise at 0 dB" if noise else "as recorded")
        for name, values in scores.items():
            resampled = [
                average_precision_score(is_cry, values, sample_weight=counts)
                for counts in resampled_counts(sources, 1000)
            ]
            interval = np.quantile(resampled, [0.025, 0.975]).round(2)
            precision = average_precision_score(is_cry, values)
            print(f"  {name}: average precision {precision:.3f} {interval}")
        fired = np.array([bool(h.events) for h in heard])
        for kind in sorted(set(kinds)):
            print(f"  fired on {fired[kinds == kind].sum()} of {(kinds == kind).sum()} {kind}")


def pitch_against_praat(paths: list[Path]) -> None:
    errors = []
    for found in cry.detect(paths, measure=True):
        audio = (recording := Recording(found.file)).read()[0]
        sound = parselmouth.Sound(audio.astype(float), recording.rate)
        for event in found.events:
            track = sound.extract_part(event.start, event.end).to_pitch_ac(
                None, 200, pitch_ceiling=1200
            )
            hertz = track.selected_array["frequency"]
            if (hertz > 0).sum() * track.time_step >= 0.1:
                errors.append(
                    abs((event.measures.pitch_median or 0) / np.median(hertz[hertz > 0]) - 1)
                )
    close = np.mean(np.array(errors) <= 0.03)
    print(f"median pitch within 3% of Praat's: {close:.3f} of {len(errors)} voiced cries")


def cleaning_against_curators(corpus: Path, workdir: Path, detector: Detector) -> None:
    cry.download(source=corpus, workdir=workdir)
    clips = [
        clip
        for clip in cry.clean(workdir=workdir).cleaned.clips
        if clip.curated is not None
        and group_identity(CORPUS.name, clip.uploader) not in detector.info.seen
    ]
    uploaders = len({clip.uploader for clip in clips})
    kept, curated = np.array([(not clip.dropped, clip.curated) for clip in clips]).T
    print(
        f"clean, on {len(clips)} clips of {uploaders} unseen uploaders: "
        f"agreement {np.mean(kept == curated):.3f}, kappa {cohen_kappa_score(kept, curated):.2f}, "
        f"keeps {kept[curated].mean():.3f} of the curated, {kept[~curated].mean():.3f} of the rest"
    )


def listening_delay(files: list) -> None:
    """Each clip follows three seconds of its own quietest tenth of a second, in 50 ms blocks."""
    after_reported, after_marked = [], []
    for file in files:
        audio = Recording(file.path).read(16000)[0]
        tenths = audio[: len(audio) // 1600 * 1600].reshape(-1, 1600)
        rng = np.random.default_rng(0)
        room = tenths.std(axis=1).min() * rng.standard_normal(48000, np.float32)
        stream = np.concatenate([room, audio, room])
        if start := next(cry.listen(np.split(stream, range(800, len(stream), 800)), 16000), None):
            after_reported.append(start.heard_at - start.time)
            after_marked.append(start.heard_at - 3 - file.cries[0][0])
    for name, delays in (("reported", after_reported), ("first marked", after_marked)):
        print(
            f"listen, {len(delays)} of {len(files)} clips: start comes {np.median(delays):.2f} s "
            f"after the {name} onset (median); "
            f"within 1.5 s on {np.mean(np.array(delays) <= 1.5):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--outside-check", type=Path, help="a folder with yamnet.csv and its files")
    arguments = parser.parse_args()

    detector, store = Detector.load(), arguments.workdir.absolute() / "sources"
    if arguments.outside_check:
        outside_check(arguments.outside_check, detector)
        print("With the verifier:")
        outside_check(arguments.outside_check, Detector.load(verifier="yamnet"))
    crying = [file for file in public_files([], store, arguments.source) if file.cries]
    pitch_against_praat([file.path for file in crying])
    cleaning_against_curators(CORPUS.obtain(store, arguments.source), arguments.workdir, detector)
    listening_delay(
        [f for f in crying if group_identity(f.source, f.group) not in detector.info.seen]
    )


if __name__ == "__main__":
    main()
