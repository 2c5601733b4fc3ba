"""The task-synchronized cells against their plain forms, on spoken digits with frames dropped.

It follows the UWave experiment of arXiv 2204.05192. Each fold holds out two of the six speakers.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

import cry_classifier as cry
from cry_classifier.audio.recording import Recording
from cry_classifier.features.mel import MelFrontEnd, clip_features
from cry_classifier.layers import RidgeReadout, TaskSynchronizedESN, TaskSynchronizedGRU

RATE, BANDS, DROPPED = 8000, 20, 0.9
EPOCHS, BATCH, GRU_UNITS = 25, 64, 64
ESN_UNITS, LEAK, RADIUS, INPUT_SCALE, RIDGE = 500, 0.3, 0.9, 0.4, 10.0
FORMS = ("TS{}", "{}+dt", "{}")


def thinned(clips: list[np.ndarray], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Padded (clips, steps, bands) frames, and the gap before each: 1 on average, 0 in padding."""
    frames, gaps = [], []
    for clip in clips:
        count = max(round((1 - DROPPED) * len(clip)), 2)
        kept = np.sort(rng.choice(len(clip), count, replace=False))
        frames.append(torch.from_numpy(clip[kept]))
        gaps.append(torch.from_numpy(np.diff(kept, prepend=-1) * (1 - DROPPED)).float())
    return nn.utils.rnn.pad_sequence(frames, True), nn.utils.rnn.pad_sequence(gaps, True)


def as_seen_by(form: str, frames: Tensor, gaps: Tensor, scaled: Tensor) -> tuple[Tensor, Tensor]:
    """The inputs and the step sizes. A plain cell takes steps of 1; all freeze in the padding."""
    inputs = torch.cat([frames, gaps[..., None]], dim=2) if form == "{}+dt" else frames
    return inputs, scaled if form == "TS{}" else (gaps > 0).float()


def gru_answers(form: str, frames: Tensor, gaps: Tensor, digits: Tensor, train: Tensor) -> Tensor:
    inputs, dt = as_seen_by(form, frames, gaps, 1 - torch.exp(-gaps))
    cell, head = TaskSynchronizedGRU(inputs.shape[2], GRU_UNITS), nn.Linear(GRU_UNITS, 10)
    optimizer = torch.optim.Adam([*cell.parameters(), *head.parameters()], 0.005, fused=True)
    for _ in range(EPOCHS):
        for batch in train.nonzero()[torch.randperm(int(train.sum())), 0].split(BATCH):
            steps = int((dt[batch] > 0).sum(dim=1).max())
            last = cell(inputs[batch, :steps], dt[batch, :steps])[:, -1]
            optimizer.zero_grad()
            F.cross_entropy(head(last), digits[batch]).backward()
            optimizer.step()
    return head(cell(inputs, dt)[:, -1]).argmax(dim=1)


def esn_answers(form: str, frames: Tensor, gaps: Tensor, digits: Tensor, train: Tensor) -> Tensor:
    inputs, dt = as_seen_by(form, frames, gaps, gaps)
    reservoir = TaskSynchronizedESN(inputs.shape[2], ESN_UNITS, LEAK, RADIUS, INPUT_SCALE)
    last = reservoir(inputs, dt)[:, -1]
    readout = RidgeReadout(ESN_UNITS, 10)
    readout.add(last[train], F.one_hot(digits[train], 10))
    return F.linear(last.double(), *readout.solve(RIDGE)).argmax(dim=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, help="the folder of DIGIT_SPEAKER_TAKE.wav")
    paths = sorted(parser.parse_args().recordings.glob("*.wav"))
    config = cry.load_config("custom", ["extract.hop_seconds=0.004", f"extract.bands={BANDS}"])
    front_end = MelFrontEnd.design(config.extract, RATE)
    clips = [clip_features(Recording(p).read(RATE), front_end, config.extract) for p in paths]
    clips = [clip[:, :BANDS] for clip in clips]
    digits = torch.tensor([int(path.name[0]) for path in paths])
    speakers = np.unique([path.stem.split("_")[1] for path in paths], return_inverse=True)[1]

    accuracies: dict[str, list[float]] = {}
    for seed in range(6):
        frames, gaps = thinned(clips, np.random.default_rng(seed))
        train = torch.from_numpy(speakers // 2 != seed % 3)
        for cell, answers in (("GRU", gru_answers), ("ESN", esn_answers)):
            for form in FORMS:
                torch.manual_seed(seed)
                right = answers(form, frames, gaps, digits, train) == digits
                accuracies.setdefault(form.format(cell), []).append(right[~train].float().mean())
    print("| Model | Accuracy | Over the plain form, with its standard error |\n|---|---|---|")
    for name, runs in accuracies.items():
        gains = np.subtract(runs, accuracies["GRU" if "GRU" in name else "ESN"])
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        print(f"| {name} | {np.mean(runs):.3f} | {gains.mean():+.3f} ± {error:.3f} |")


if __name__ == "__main__":
    main()
