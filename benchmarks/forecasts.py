"""TSESN against plain ESNs on irregularly sampled chaos, as in arXiv 2204.05192."""

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from cry_classifier.layers import RidgeReadout, TaskSynchronizedESN

UNITS, RIDGE = 500, 1e-7
TRAIN, WASHOUT, FREE = 3000, 500, 200
SEEDS = range(9)
MODELS = ("TSESN", "ESN+dt", "ESN")


def mackey_glass(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    step, delay, settle = 0.01, 1700, 500
    blocks = [np.full(delay, rng.uniform(0.9, 1.3))]
    while len(blocks) * delay * step < settle + gaps.sum() + 1:
        # Euler's method is a linear filter for as long as the delayed values are known.
        past, keep = blocks[-1], 1 - 0.1 * step
        drive = step * 0.2 * past / (1 + past**10)
        blocks.append(lfilter([1], [1, -keep], drive, zi=[keep * past[-1]])[0])
    series = np.tanh(np.concatenate(blocks) - 1)
    times = settle + np.r_[0, np.cumsum(gaps)]
    return CubicSpline(step * np.arange(len(series)), series)(times)[:, None]


def lorenz(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    points = [rng.normal(1, 0.1, 3)]
    for dt in 0.01 * np.r_[np.ones(2000), gaps]:
        x, y, z = points[-1]
        points.append(
            points[-1] + dt * np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])
        )
    series = np.array(points[2000:])
    return (series - series.min(axis=0)) / np.ptp(series, axis=0)


def free_running_error(
    model: str, series: torch.Tensor, gaps: torch.Tensor, leak: float, radius: float
) -> float:
    """`gaps[n]` lies between samples n and n + 1, and is known when n + 1 is forecast."""
    told = gaps[:, None] if model == "ESN+dt" else gaps[:, None][:, :0]
    dt = gaps if model == "TSESN" else torch.ones_like(gaps)
    reservoir = TaskSynchronizedESN(series.shape[1] + told.shape[1], UNITS, leak, radius).double()
    inputs = torch.cat([series[:TRAIN], told[:TRAIN]], dim=1)
    states = reservoir(inputs[None], dt[None, :TRAIN])[0]
    readout = RidgeReadout(inputs.shape[1] + UNITS, series.shape[1])
    readout.add(torch.cat([inputs, states], dim=1)[WASHOUT:], series[WASHOUT + 1 : TRAIN + 1])
    weight, bias = readout.solve(RIDGE)

    value, state, forecast = series[TRAIN], states[-1], []
    for step in range(TRAIN, TRAIN + FREE):
        seen = torch.cat([value, told[step]])
        state = reservoir(seen[None, None], dt[None, [step]], state[None])[0, 0]
        forecast.append(value := weight @ torch.cat([seen, state]) + bias)
    return (torch.stack(forecast) - series[TRAIN + 1 :]).square().mean().nan_to_num(np.inf).item()


def main() -> None:
    experiments = (
        ("Mackey-Glass", mackey_glass, (0.4, 1.0), (0, 0.1, 0.5, 0.9)),
        ("Lorenz", lorenz, (0.3, 0.2), (0, 0.1, 0.5, 1)),
    )
    print(f"| Series | Gaps | {' | '.join(MODELS)} | ESN / TSESN |\n{'|---' * 6}|")
    for name, sample, reservoir, spreads in experiments:
        for spread in spreads:
            errors = []
            for seed in SEEDS:
                rng = np.random.default_rng(seed)
                gaps = rng.uniform(1 - spread, 1 + spread, TRAIN + FREE)
                data = torch.from_numpy(sample(gaps, rng)), torch.from_numpy(gaps)
                for model in MODELS:
                    torch.manual_seed(seed)
                    errors.append(free_running_error(model, *data, *reservoir))
            medians = np.median(np.reshape(errors, (-1, len(MODELS))), axis=0)
            cells = " | ".join(f"{error:.1e}" for error in medians)
            print(
                f"| {name} | 1 ± {spread} | {cells} | {medians[2] / medians[0]:,.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
