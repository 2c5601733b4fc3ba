"""AdamW, SGD, and Muon for networks that must learn from little compute."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from cry_classifier.config.fitting import LoopConfig

MOMENTUM, SGD_MOMENTUM = 0.95, 0.8
MIN_MATRIX_SIDE = 16
# K. Jordan's quintic, which drives every singular value to near 1 in five steps.
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def make_optimizer(network: nn.Module, config: LoopConfig) -> torch.optim.Optimizer:
    if config.optimizer == "muon":
        return Muon(network.parameters(), config.learning_rate, config.weight_decay)
    if config.optimizer == "sgd":
        return torch.optim.SGD(
            network.parameters(), config.learning_rate, SGD_MOMENTUM, 0, config.weight_decay
        )
    return torch.optim.AdamW(
        network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
    )


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for weight matrices and kernels, and AdamW for the rest.

    Unlike torch's Muon it takes convolutions, and it avoids bfloat16, which most CPUs emulate.
    Steps are scaled to AdamW's usual size, so one learning rate serves both.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(parameters, rate, weight_decay=decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            sides = (len(weight), weight[0].numel())
            if weight.grad is None or min(sides) < MIN_MATRIX_SIDE:
                continue
            state = self.state[weight]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            direction = _orthogonalized(weight.grad.lerp(state["momentum"], MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(
                direction.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(sides) ** 0.5
            )
            weight.grad = None  # AdamW passes over it.
        return super().step(closure)


def _orthogonalized(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
