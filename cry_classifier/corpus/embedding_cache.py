"""A workdir's pretrained encoders, and the embeddings that each has computed."""

import hashlib
import io
import logging
import shutil
from functools import cached_property
from pathlib import Path

import numpy as np

from cry_classifier.audio.files import GENERATED_MARK
from cry_classifier.common.storage import (
    file_digest,
    locked,
    new_folder,
    read_json,
    short_digest,
    write_file,
    write_json,
)
from cry_classifier.common.units import Array, Samples
from cry_classifier.corpus.manifest import Manifest, is_whole
from cry_classifier.features.mel import MelFrontEnd
from cry_classifier.inference.encoder import ENCODER_FILE, Encoder, exported

log = logging.getLogger(__name__)

RECORD_FILE = "encoder.json"


class CachedEncoder:
    """Exported once, and kept. A local folder is exported again if its files have changed."""

    def __init__(self, name: str, beside: Manifest) -> None:
        self._folder = beside.folder.parents[1] / "encoder" / short_digest(name)
        files = sorted(filter(Path.is_file, Path(name).iterdir())) if Path(name).is_dir() else []
        source = [file_digest(file) for file in files]
        if not self._is_current(source):
            with locked(self._folder.parent):
                if not self._is_current(source):
                    self._export(name, source)
        self.digest: str = read_json(self._folder / RECORD_FILE)["digest"]

    def graph(self) -> bytes:
        return (self._folder / ENCODER_FILE).read_bytes()

    def features(self, samples: Samples, front_end: MelFrontEnd) -> Array:
        """`Encoder.features`, stored by the sound itself, so that all splits and folds share it."""
        sound = hashlib.sha256(samples.tobytes()).hexdigest()
        key = short_digest(sound, samples.shape, front_end.rate, front_end.hop)
        if not (path := self._folder / f"{key}.npy").is_file():
            np.save(buffer := io.BytesIO(), self._encoder.features(samples, front_end))
            write_file(path, buffer.getvalue())
        return np.load(path)

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.graph())

    def _is_current(self, source: list[str]) -> bool:
        return is_whole(self._folder) and source in (
            [],
            read_json(self._folder / RECORD_FILE)["source"],
        )

    def _export(self, name: str, source: list[str]) -> None:
        log.info("Loading the encoder %s", name)
        with new_folder(self._folder) as partial:
            write_file(partial / ENCODER_FILE, exported(name))
            digest = file_digest(partial / ENCODER_FILE)
            write_json(partial / RECORD_FILE, {"name": name, "source": source, "digest": digest})
            write_file(partial / GENERATED_MARK, f"{ENCODER_FILE}\n{RECORD_FILE}")
            shutil.rmtree(self._folder, ignore_errors=True)
