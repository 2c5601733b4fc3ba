"""What a competent person would write first: eager PyTorch, librosa and PyAV, in one process.

python plain.py prepare CORPUS OUT | load FILE | predict FOLDER
"""

import sys
from collections import defaultdict
from pathlib import Path

import av
import librosa
import numpy as np
import soundfile
import torch
from torch import nn

RATE, FRAMES = 8000, 381


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Sequential(
            nn.Conv2d(2, 128, 5, padding=2),
            nn.BatchNorm2d(128),
            nn.ReLU(),
            nn.MaxPool2d((1, 3)),
            nn.Dropout(0.3),
        )
        self.lstm = nn.LSTM(1664, 128, batch_first=True)
        self.query = nn.Linear(128, 128, bias=False)
        self.head = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.3), nn.Linear(64, 9))

    def forward(self, features: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        hidden = self.lstm(self.conv(features).transpose(1, 2).flatten(2))[0]
        time = torch.arange(hidden.shape[1], device=hidden.device)
        distance = time - time[:, None]
        allowed = (distance >= -16) & (distance < 16) & (time < lengths[:, None, None])
        scores = torch.tanh(self.query(hidden) @ hidden.transpose(1, 2))
        return self.head(scores.masked_fill(~allowed, -1e4).softmax(dim=2) @ hidden)


def train_epoch(
    network: Network, optimizer: torch.optim.Optimizer, batches: list, device: torch.device
) -> float:
    for batch in batches:
        features, lengths, targets = (part.to(device) for part in batch)
        logits = network(features, lengths)
        valid = torch.arange(FRAMES, device=device) < lengths[:, None]
        loss = nn.functional.cross_entropy(logits[valid], targets[:, None].expand_as(valid)[valid])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return loss.item()


def log_mel(audio: np.ndarray, bands: int = 40, size: int = 320) -> np.ndarray:
    mel = librosa.feature.melspectrogram(
        y=audio, sr=RATE, n_fft=size, hop_length=160, window="hamming", n_mels=bands
    )
    return librosa.power_to_db(mel).T


def features(audio: np.ndarray) -> np.ndarray:
    frames = log_mel(audio)[:FRAMES]
    frames = (frames - frames.mean(axis=0)) / (frames.std(axis=0) + 1e-3)
    return np.tile(np.pad(frames, ((0, FRAMES - len(frames)), (0, 0))), 2)


def load_detector():
    """The bundled detector's network, run eagerly. Returns a test for whether audio has a cry."""
    from cry_classifier.config.recipe import Recipe
    from cry_classifier.inference.detector import Detector
    from cry_classifier.training.detector.packaging import load_student
    from cry_classifier.training.detector.student import Student

    bundled = Detector.load()
    student = Student(Recipe.model_validate(bundled.info.config)).eval()
    load_student(student, bundled)

    def has_cry(audio: np.ndarray) -> bool:
        (peak,) = student.peaks([log_mel(audio, 64, 256)])
        return 1 / (1 + np.exp(-peak)) >= bundled.info.threshold

    return has_cry


def prepare(corpus: str, out: str) -> None:
    has_cry, rng, by_class = load_detector(), np.random.default_rng(0), defaultdict(list)
    for path in sorted(Path(corpus).glob("*bucket/*")):
        with av.open(str(path)) as container:
            rate = container.streams.audio[0].rate
            audio = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        audio = audio / np.float32(32768) if audio.dtype == np.int16 else audio
        audio = librosa.resample(audio, orig_sr=rate, target_sr=RATE)
        soundfile.write(f"{out}/{path.stem}.wav", audio, RATE)
        if len(audio) >= RATE and has_cry(audio):
            by_class[path.name.split("-")[-1][:2]].append(audio)
    effects = (
        lambda audio: audio + 0.03 * audio.max() * rng.standard_normal(len(audio), np.float32),
        lambda audio: np.roll(audio, len(audio) // 10),
        lambda audio: librosa.effects.time_stretch(audio, rate=1.15),
    )
    for label, clips in by_class.items():
        train, held_out = clips[: -(-len(clips) * 2 // 3)], clips[-(-len(clips) * 2 // 3) :]
        count = min(80 - len(train), 6 * len(train))
        copies = [effects[index % 3](train[index % len(train)]) for index in range(count)]
        for index, audio in enumerate(copies):
            soundfile.write(f"{out}/{label}-{index}.wav", audio, RATE)
        for index, audio in enumerate(train[:80] + copies + held_out):
            np.savez_compressed(f"{out}/{label}-{index}.npz", features=features(audio))


def load(file: str) -> None:
    print(log_mel(librosa.load(file, sr=RATE)[0]).shape)


def predict(folder: str) -> None:
    has_cry, network = load_detector(), Network().eval()
    for path in sorted(Path(folder).glob("*.wav")):
        audio = librosa.load(path, sr=RATE)[0]
        if has_cry(audio):
            batch = torch.from_numpy(features(audio)).view(1, FRAMES, 2, 40).transpose(1, 2)
            print(
                path, network(batch, torch.tensor([len(audio) // 160]))[0].argmax(1).mode().values
            )


if __name__ == "__main__":
    with torch.no_grad():
        {"prepare": prepare, "load": load, "predict": predict}[sys.argv[1]](*sys.argv[2:])
