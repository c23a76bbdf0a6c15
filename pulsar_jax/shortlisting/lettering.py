"""Text on a page. Whatever a file's name holds, it stays text and stays in its place."""

import functools
import textwrap
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font

from pulsar_jax.runtime.text import printable

INK, MUTED, BLUE, RED = "#1a1a1a", "#5c6670", "#1f5fa8", "#b3400f"
FONT = "DejaVu Sans"  # which comes with Matplotlib


def write(figure: Figure, x: float, y: float, text: str, size: float, **style: Any) -> None:
    """From the top left of `text`, in inches from the top left of the page."""
    width, height = figure.get_size_inches()
    usual: dict[str, Any] = {"color": INK, "va": "top", "linespacing": 1.35}
    figure.text(x / width, 1 - y / height, text, size=size, parse_math=False, **(usual | style))


def shortened(text: str, letters: int) -> str:
    """One line, with its middle left out if need be."""
    text = _drawable(text)
    if len(text) <= letters:
        return text
    return f"{text[: letters // 2]}…{text[-((letters - 1) // 2) :]}"


def wrapped(text: str, letters: int) -> list[str]:
    return textwrap.wrap(_drawable(text), letters, break_on_hyphens=False)


def _drawable(text: str) -> str:
    """A letter that the font lacks is spelled as its code."""
    return "".join(each if ord(each) in _known_letters() else ascii(each)[1:-1] for each in printable(text))


@functools.cache
def _known_letters() -> frozenset[int]:
    return frozenset(get_font(findfont(FONT)).get_charmap())
