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
    pooled = network.statistics(features, torch.tensor([10]))[0][0]
    for frame, near in ((0, steps[:15]), (5, steps[15:40]), (9, steps[35:50])):
        np.testing.assert_allclose(pooled[frame], np.r_[near.mean(0), near.std(0)], atol=1e-5)


def test_pauses_follow_the_sound_beside_them():
    network = LinearClassifier(load_config("linear", ["model.reach=5"]).model, 4, 2)
    sound = torch.randn(1, 2, 3, 4)
    alone, _ = network(sound, torch.tensor([3]))
    logits, active = network(torch.nn.functional.pad(sound, (0, 0, 20, 0)), torch.tensor([23]))
    assert active[0].nonzero().flatten().tolist() == [20, 21, 22]
    torch.testing.assert_close(logits[0, [0, 22]], alone[0, :2])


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
