"""What all plots share."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

_style_lock = threading.Lock()  # Matplotlib's settings are global.


@contextmanager
def style() -> Iterator[None]:
    """Build and render figures inside this block. Labels stay text, dollar signs and all."""
    settings = {
        "text.parse_math": False,
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with _style_lock, matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
