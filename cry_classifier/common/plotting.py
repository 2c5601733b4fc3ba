"""What all plots share."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from cry_classifier.common.text import printable

DEFAULT_FONT = "DejaVu Sans"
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


def legible(text: str) -> str:
    """`text`, with what no installed font can draw spelled out, as in \\u6ce3."""
    return "".join(char if _font_with(char) else ascii(char)[1:-1] for char in printable(text))


def png(figure: Figure) -> bytes:
    for text in figure.findobj(Text):
        fonts = filter(None, map(_font_with, text.get_text().replace("\n", "")))
        text.set_fontfamily(list(dict.fromkeys([DEFAULT_FONT, *fonts])))
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


@cache
def _font_with(char: str) -> str | None:
    """The name of an installed font that has this character."""
    if char.isascii():
        return DEFAULT_FONT
    usable = (
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and not re.search("Last ?Resort|Emoji", font.name)
    )
    for font in sorted(
        usable, key=lambda f: (f.name != DEFAULT_FONT, "Sans" not in f.name, f.name)
    ):
        with suppress(OSError, RuntimeError):  # Matplotlib's list can name a font that is gone.
            if font_manager.get_font(font.fname).get_char_index(ord(char)):
                return font.name
    return None
