import numpy as np
import torch

from cry_classifier import load_config
from cry_classifier.features.embeddings import frame_statistics
from cry_classifier.networks.base import Batch
from cry_classifier.networks.linear import LinearClassifier


def test_a_frame_sees_the_mean_and_deviation_of_the_encoders_steps_within_reach():
    steps = np.random.default_rng(0).normal(size=(60, 4)).astype("f4")
    features = torch.tensor(frame_statistics(steps, 5, 10)).view(1, 10, 2, 4).transpose(1, 2)
    network = LinearClassifier(load_config("linear", ["model.reach=2"]).model, 4, 2)
    pooled = network.statistics(features, torch.ones(1, 10, dtype=torch.bool))[0]
    for frame, near in ((0, steps[:15]), (5, steps[15:40]), (9, steps[35:50])):
        np.testing.assert_allclose(pooled[frame], np.r_[near.mean(0), near.std(0)], atol=1e-5)


@torch.no_grad()
def test_class_weights_keep_a_rare_class_from_being_outvoted():
    targets = torch.tensor([0] * 380 + [1] * 20)
    features = torch.randn(400, 2, 1, 8) + 0.4 * targets.view(-1, 1, 1, 1)
    batch = Batch(features, torch.ones(400).long(), torch.ones(400, 1).bool(), targets)
    recalls = []
    for weights in ([1.0, 1.0], [1.0, 19.0]):
        network = LinearClassifier(load_config("linear").model, 8, 2)
        network.solve([batch], torch.tensor(weights))
        recalls.append(network(*batch[:2])[0][380:, 0].argmax(dim=1).float().mean())
    assert recalls[0] < 0.2
    assert recalls[1] > 0.6
