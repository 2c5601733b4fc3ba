"""Type names that carry a unit or a shape."""

from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Seconds: TypeAlias = float
Hertz: TypeAlias = float
Decibels: TypeAlias = float
Span: TypeAlias = tuple[Seconds, Seconds]

Array: TypeAlias = NDArray[Any]
Samples: TypeAlias = NDArray[np.float32]
"""Audio with time on the last axis: (samples,) or (channels, samples)."""

AnyPath: TypeAlias = str | PathLike[str]
