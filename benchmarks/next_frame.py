"""The convolutional transformer's free rollouts on held-out sequences, against copying a frame."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from torch.nn import functional as F

import cry_classifier as cry
from cry_classifier.common.plotting import png, style
from cry_classifier.corpus.extract import stored_features
from cry_classifier.layers import ConvTransformer
from cry_classifier.training.loop import fit

PAST, FUTURE, SIDE, PATCH_FRAMES = 4, 4, 16, 4
SEQUENCES, TESTED = 4000, 300
SETTINGS = ["train.epochs=1", "train.batch_size=8", "train.learning_rate=0.008"]

Draw = Callable[[np.random.Generator], np.ndarray]
"""Makes one (time, height, width) sequence."""


def moving(sprites: list[np.ndarray], fewest: int, most: int) -> Draw:
    """Sprites that each move by up to a pixel a frame, and may enter and leave the picture."""

    def draw(rng: np.random.Generator) -> np.ndarray:
        margin = 2 * (PAST + FUTURE)
        video = np.zeros((PAST + FUTURE, SIDE + 2 * margin, SIDE + 2 * margin), np.float32)
        for index in rng.integers(len(sprites), size=rng.integers(fewest, most + 1)):
            sprite, size = sprites[index], len(sprites[index])
            middle, speed = margin + rng.integers(SIDE - size + 1, size=2), rng.integers(-1, 2, 2)
            for step, frame in enumerate(video):
                top, left = middle + (step - PAST) * speed
                place = frame[top : top + size, left : left + size]
                np.maximum(place, sprite, out=place)
        return video[:, margin:-margin, margin:-margin]

    return draw


def cry_patches(workdir: Path, split: str) -> Draw:
    data, length = cry.extract(workdir=workdir).extracted, (PAST + FUTURE) * PATCH_FRAMES
    windows = [stored_features(data.folder, clip)[0] for clip in data.kept(split)]

    def draw(rng: np.random.Generator) -> np.ndarray:
        window = windows[rng.integers(len(windows))]
        frames = window[rng.integers(len(window) - length + 1) :][:length, : window.shape[1] // 2]
        return frames.reshape(PAST + FUTURE, PATCH_FRAMES, -1).transpose(0, 2, 1)[:, ::-1]

    return draw


def videos(draw: Draw, count: int, rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
    return torch.tensor(np.array([draw(rng) for _ in range(count)]))[:, :, None].split(
        [PAST, FUTURE], 1
    )


class NextFrameTask:
    examples_per_epoch = SEQUENCES

    def __init__(self, draw: Draw) -> None:
        self._draw = draw

    def batches(self, network, epoch, size, rng) -> Iterator[tuple[torch.Tensor, ...]]:
        return (videos(self._draw, size, rng) for _ in range(SEQUENCES // size))

    def loss(self, network, past, future) -> torch.Tensor:
        loss = F.binary_cross_entropy_with_logits if network.binary else F.mse_loss
        return loss(network(past, future), future)

    def validate(self, network) -> dict:
        return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workdir", type=Path, required=True, help="with donateacry prepared")
    parser.add_argument("--picture", type=Path, default=Path("next-frame.png"))
    arguments = parser.parse_args()
    squares = moving([np.ones((size, size)) for size in (2, 3)], 3, 7)
    digits = list(load_digits().images / 16)
    experiments = {
        "moving squares": (squares, squares, True),
        "moving digits": (moving(digits[:1400], 1, 2), moving(digits[1400:], 1, 2), True),
        "cry patches": (*(cry_patches(arguments.workdir, s) for s in ("train", "test")), False),
    }

    print("| Sequences | Rollout | Copying the last frame | The past's mean | Cross-entropy |")
    print("|---" * 5 + "|")
    shown = {}
    for name, (train, test, binary) in experiments.items():
        torch.manual_seed(0)
        model = ConvTransformer(width=16, heads=4, layers=2, hidden=32, binary=binary)
        task = NextFrameTask(train)
        with TemporaryDirectory() as run:
            fit(model, task, cry.load_config("custom", SETTINGS).train, 0, Path(run))
        past, future = videos(test, TESTED, np.random.default_rng(12345))
        rollout = model.rollout(past, FUTURE)
        guesses = (rollout, past[:, -1:], past.mean(dim=(1, 4) if not binary else 1, keepdim=True))
        errors = " | ".join(f"{(guess - future).square().mean():.4f}" for guess in guesses)
        with torch.no_grad():
            entropy = f"{task.loss(model, past, future):.4f}" if binary else ""
        print(f"| {name} | {errors} | {entropy} |", flush=True)
        shown[name] = [torch.cat([past[0], part[0]])[:, 0] for part in (future, rollout)]
    with style():
        arguments.picture.write_bytes(png(picture(shown)))


def picture(shown: dict[str, list[torch.Tensor]]) -> Figure:
    figure = Figure(figsize=(7.5, 6.6))
    for part, (name, rows) in zip(figure.subfigures(len(shown)), shown.items(), strict=True):
        part.suptitle(name)
        limits = {"vmin": rows[0].min(), "vmax": rows[0].max()}
        for label, frames, row in zip(
            ("true", "rollout"), rows, part.subplots(2, PAST + FUTURE), strict=True
        ):
            row[0].set_ylabel(label)
            for step, (frame, axes) in enumerate(zip(frames, row, strict=True)):
                is_given = label == "rollout" and step < PAST
                axes.imshow(frame, cmap="magma", aspect="auto", alpha=1 - 0.7 * is_given, **limits)
                axes.set(xticks=[], yticks=[])
    return figure


if __name__ == "__main__":
    main()
