"""The home test for the bundled detector, alone and with its verifier, beside YAMNet alone."""

import argparse
from dataclasses import dataclass

import numpy as np
import soxr
from held_out import add_options, held_out_sounds
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

import cry_classifier as cry
from cry_classifier.inference import yamnet
from cry_classifier.training.detector.figures import choose_threshold, false_bouts, home_figures
from cry_classifier.training.detector.home import HomeTest

ROWS = (
    "average_precision",
    "crying_clips_found",
    "other_clips_fired_on",
    "frame_f1_in_crying_clips",
)


@dataclass
class YamnetAlone:
    """With as much of a detector's interface as the home test uses.

    Its logits are raised by `SHIFT`, which brings its best threshold into the range that is tried.
    """

    SHIFT = 3.0

    model: yamnet.Yamnet
    threshold: float = 0.5
    rate: int = 8000

    def scores(self, samples: np.ndarray, rate: int) -> cry.Scores:
        margin = (yamnet.WINDOW - yamnet.HOP) // 2
        padded = np.pad(soxr.resample(samples, rate, yamnet.RATE), (margin, margin + yamnet.HOP))
        windows = sliding_window_view(padded, yamnet.WINDOW)[:: yamnet.HOP]
        values = expit([self.model.logits(w)[yamnet.BABY_CRY] + self.SHIFT for w in windows])
        made_by = cry.Detector.load().provenance(cry.EventRules(self.threshold))
        summary = cry.Detection(
            duration=len(samples) / rate, score=values.max(), provenance=made_by
        )
        return cry.Scores(values, values, yamnet.HOP / yamnet.RATE, summary)

    def detect(self, samples: np.ndarray, rate: int) -> cry.Detection:
        return self.scores(samples, rate).detection()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--yamnet", default="yamnet", help="a local copy of the model")
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--model", action="append", default=[], help="another detector to add")
    options = parser.parse_args()

    bundled, alone = cry.Detector.load(), YamnetAlone(yamnet.Yamnet.load(options.yamnet))
    validation = HomeTest(held_out_sounds(options, "validation"), bundled.rate)
    allowed = bundled.info.config["false_bouts_per_hour"]
    alone.threshold = choose_threshold(alone, validation, allowed)
    print(
        f"YAMNet's threshold, as a logit: {np.log(1 / (1 / alone.threshold - 1)) - alone.SHIFT:.1f}"
    )
    home = HomeTest(held_out_sounds(options, options.split), bundled.rate)
    detectors = {
        "bundled": bundled,
        "with the verifier": cry.Detector.load(verifier=options.yamnet),
        "YAMNet": alone,
    } | {model: cry.Detector.load(model) for model in options.model}
    print(f"| | {' | '.join(home.conditions)} |")
    for name, detector in detectors.items():
        figures = home_figures(detector, home).values()
        for row in ROWS:
            print(f"| {name}: {row} | {' | '.join(f'{one[row]:.3f}' for one in figures)} |")
        print(name, false_bouts(detector, home), flush=True)


if __name__ == "__main__":
    main()
