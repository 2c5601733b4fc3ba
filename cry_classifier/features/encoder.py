"""A frozen speech or audio encoder from Hugging Face, by name or from a folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import soxr
import torch
from torch import Tensor
from torch.nn import functional as F

from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.units import Samples

WINDOW_SECONDS = 30  # Whisper's longest input; it bounds the others' memory too
MIN_SECONDS = 1


class PretrainedEncoder:
    """Whisper's encoder, or a model that reads waveforms, such as wav2vec 2.0, HuBERT or WavLM."""

    def __init__(self, name: str) -> None:
        require_extra("pretrained")
        import transformers

        try:
            with _quietly(transformers.logging), torch.random.fork_rng([]):
                self._extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
                model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32).eval()
        except (OSError, ValueError) as error:
            raise UsageError(f"Could not load '{name}' as an audio encoder: {error}") from error
        self._is_whisper = model.config.model_type == "whisper"
        self._model = model.encoder if self._is_whisper else model

    @cached_property
    def digest(self) -> str:
        """Of the weights, since those behind a name can change."""
        digest = hashlib.sha256()
        for weight in self._model.parameters():
            digest.update(weight.detach().contiguous().numpy())
        return digest.hexdigest()

    @torch.no_grad()
    def layers(self, samples: Samples, rate: int) -> Tensor:
        """Each layer's normalised output for mono samples, as (frames, layers, width)."""
        own_rate = self._extractor.sampling_rate
        wave = torch.from_numpy(soxr.resample(samples, rate, own_rate))
        parts = []
        for window in wave.tensor_split(-(-len(wave) // (WINDOW_SECONDS * own_rate))):
            padded = F.pad(window, (0, max(MIN_SECONDS * own_rate - len(window), 0))).numpy()
            inputs = self._extractor(
                padded, sampling_rate=own_rate, padding="longest", return_tensors="pt"
            )
            parts.append(torch.stack(self._hidden_states(inputs), dim=2)[0])
        hidden = torch.cat(parts)
        return F.layer_norm(hidden, hidden.shape[2:])

    def _hidden_states(self, inputs: Any) -> list[Tensor]:
        if not self._is_whisper:
            return list(self._model(**inputs, output_hidden_states=True).hidden_states[1:])
        # Whisper's own forward pass insists on 30 s, of which a clip would be mostly padding.
        hidden = F.gelu(self._model.conv2(F.gelu(self._model.conv1(inputs["input_features"])))).mT
        states = [hidden + self._model.embed_positions.weight[: hidden.shape[1]]]
        for layer in self._model.layers:
            states.append(layer(states[-1], None))
        return states[1:]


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
