"""A frozen speech encoder from Hugging Face, by name or from a folder, in torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import soxr
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.units import Samples
from cry_classifier.features.embeddings import ENCODER_RATE, encoder_inputs
from cry_classifier.networks.to_onnx import to_onnx

MAX_PARAMETERS = 500_000_000  # An ONNX file holds 2 GB.


class PretrainedEncoder(nn.Module):
    """Whisper's encoder, or a model that reads waveforms, such as wav2vec 2.0, HuBERT or WavLM.

    Maps (1, samples) at 16 kHz to each layer's normalised output, as (steps, layers, width).
    """

    def __init__(self, name: str) -> None:
        require_extra("pretrained")
        import transformers

        super().__init__()
        self.name = name
        try:
            with _quietly(transformers.logging), torch.random.fork_rng([]):
                extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
                model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise UsageError(f"Could not load '{name}' as an audio encoder: {error}") from error
        if model.config.model_type == "whisper":
            self.model: nn.Module = _Whisper(model.encoder, extractor)
        elif isinstance(extractor, transformers.Wav2Vec2FeatureExtractor):
            self.model = _WaveformModel(model, extractor.do_normalize)
        else:
            raise UsageError(f"'{name}' is neither Whisper nor a model that reads waveforms.")
        if extractor.sampling_rate != ENCODER_RATE:
            raise UsageError(f"'{name}' does not read audio at {ENCODER_RATE} Hz.")
        self.eval()

    def forward(self, samples: Tensor) -> Tensor:
        hidden = torch.stack(self.model(samples), dim=2)[0]
        return F.layer_norm(hidden, [int(hidden.shape[2])])

    @torch.no_grad()
    def layers(self, samples: Samples, rate: int) -> Tensor:
        """The same for mono samples of any length and rate."""
        pieces = encoder_inputs(soxr.resample(samples, rate, ENCODER_RATE), min_seconds=1)
        return torch.cat([self(torch.from_numpy(piece)) for piece in pieces])

    def to_onnx(self) -> bytes:
        if sum(weight.numel() for weight in self.parameters()) > MAX_PARAMETERS:
            raise UsageError(f"'{self.name}' is too large for a model folder. Use a smaller one.")
        noise = np.random.default_rng(0).normal(0, 0.1, (1, 27_001)).astype(np.float32)
        examples = [{"samples": noise[:, :ENCODER_RATE]}, {"samples": noise}]
        with torch.random.fork_rng([]):  # wav2vec 2.0 draws numbers even when it is not training.
            return to_onnx(self, examples, {"samples": [1]}, tolerance=0.01)


class _Whisper(nn.Module):
    """With its spectrogram inside, and without the padding to 30 s that its own pass insists on."""

    fourier: Tensor
    filters: Tensor

    def __init__(self, encoder: Any, extractor: Any) -> None:
        super().__init__()
        self.encoder, self.hop, self.size = encoder, extractor.hop_length, extractor.n_fft
        basis = torch.fft.rfft(torch.hann_window(self.size, dtype=torch.float64).diag()).T
        self.register_buffer("fourier", torch.cat([basis.real, basis.imag])[:, None].float())
        self.register_buffer("filters", torch.tensor(extractor.mel_filters.T, dtype=torch.float32))

    def log_mel(self, samples: Tensor) -> Tensor:
        padded = F.pad(samples[:, None], (self.size // 2, self.size // 2), mode="reflect")
        real, imaginary = F.conv1d(padded, self.fourier, stride=self.hop)[..., :-1].chunk(2, dim=1)
        log_mel = (self.filters @ (real * real + imaginary * imaginary)).clamp(min=1e-10).log10()
        return (log_mel.maximum(log_mel.max() - 8) + 4) / 4

    def forward(self, samples: Tensor) -> list[Tensor]:
        encoder = self.encoder
        hidden = F.gelu(encoder.conv2(F.gelu(encoder.conv1(self.log_mel(samples))))).transpose(1, 2)
        states = [hidden + encoder.embed_positions.weight[: hidden.shape[1]]]
        for layer in encoder.layers:
            states.append(layer(states[-1], None))
        return states[1:]


class _WaveformModel(nn.Module):
    def __init__(self, model: nn.Module, standardises: bool) -> None:
        super().__init__()
        self.model, self.standardises = model, standardises

    def forward(self, samples: Tensor) -> list[Tensor]:
        if self.standardises:
            samples = samples - samples.mean()
            samples = samples / ((samples * samples).mean() + 1e-7).sqrt()
        return list(self.model(samples, output_hidden_states=True).hidden_states[1:])


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Without transformers' loading report and progress bars."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
