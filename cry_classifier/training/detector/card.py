"""The model card of a detector, written from what was measured."""

from collections.abc import Sequence

from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus.pins import GITHUB, PINS, Pin
from cry_classifier.inference.detector import DetectorInfo
from cry_classifier.training.detector.figures import figures_table
from cry_classifier.training.detector.home import CRY_DRAWS
from cry_classifier.training.detector.sounds import CRY_SETS, OWN, Sound


def detector_card(
    info: DetectorInfo,
    recipe: Recipe,
    parameters: int,
    sounds: Sequence[Sound],
) -> str:
    data = [_credit(PINS[name]) for name in (*CRY_SETS, *recipe.sets) if recipe.public_data]
    if recipe.has_teacher:
        data.append("It was taught to guess the logits of Google's YAMNet (Apache-2.0).")
    if any(sound.source == OWN for sound in sounds):
        data.append(
            "The trainer's own recordings and intervals, in clips of up to 10 s. They were split "
            "by child if there were five or more. Otherwise one baby is on both sides of the split."
        )
    credits = "\n".join(f"- {line}" for line in data)
    return f"""# Cry detector

Scores every {recipe.features.hop_seconds * 1000:g} ms of audio for infant crying.
It is a convolutional network of {parameters:,} parameters on {recipe.sample_rate} Hz log-mel,
and takes no account of loudness.
It misses some cries, and is neither a medical nor a safety device.

## Figures

At the default threshold of {info.threshold}, which was chosen on the validation split. No uploader,
speaker or piece of the test split was used to fit or choose anything. Household sounds and animals
are grouped only by their files' names, so one can be on both sides.
Each crying clip is heard {CRY_DRAWS} times, with other rooms and backgrounds.
The other clips were picked for being hard, so their false alarms do not describe an ordinary night.
The interval is 95%, over the held-out groups.
An event matches if it overlaps a marked one by more than half of their union.

{markdown_table(figures_table(info.figures))}

These are long stretches of held-out sound with no crying, played in rooms:

{markdown_table(figures_table(info.false_bouts))}

## Data

{credits}

`model.json` holds the whole recipe. `learned.json` lists the recordings that it learned from, so
that figures on them are marked. `anchor.safetensors` sums up its training sounds, so that fine-
tuning does not forget them. Neither holds audio or changes a score.
"""


def _credit(pin: Pin) -> str:
    authors = "; ".join(sorted({file.credit for file in pin.listed} - {""}))
    link = f"[{pin.repository}]({GITHUB}/{pin.repository}/tree/{pin.commit})"
    return f"{link}: {pin.credit}." + (f" By {authors}." if authors else "")


def markdown_table(rows: list[list[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
