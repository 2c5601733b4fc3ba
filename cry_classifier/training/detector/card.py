"""The model card of a detector, written from what was measured."""

from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus.pins import GITHUB, PINS
from cry_classifier.inference.detector import DetectorInfo
from cry_classifier.training.detector.figures import figures_table


def detector_card(info: DetectorInfo, recipe: Recipe, parameters: int, has_own: bool) -> str:
    header, *rows = figures_table(info.figures)
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    sources = [
        f"- [{pin.repository}]({GITHUB}/{pin.repository}/tree/{pin.commit}): {pin.credit}."
        for pin in PINS.values()
        if recipe.public_data
    ]
    if recipe.lessons:
        sources.append(f"- It was taught to guess the features of `{recipe.teacher.encoder}`.")
    data = "\n".join(sources + ["- The trainer's own recordings and intervals."] * has_own)
    return f"""# Cry detector

Scores every {recipe.features.hop_seconds * 1000:g} ms of audio for infant crying.
It is a convolutional network of {parameters:,} parameters on {recipe.sample_rate} Hz log-mel,
and takes no account of loudness.
It misses some cries, and is neither a medical nor a safety device.

## Figures

At the default threshold of {info.threshold}, which was chosen on the validation split. No uploader,
speaker, animal or recording of the test split was used to fit or choose anything.
The interval is 95%, over those groups. An event matches if it overlaps a marked one by more than
half of their union. The public non-cries were picked for being hard, so the false alarms here do
not describe an ordinary night.

{table}

## Data

{data}

`model.json` holds the whole recipe.
"""
