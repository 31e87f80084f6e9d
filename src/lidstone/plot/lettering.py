"""Users' words on a plot: short, never read as mathematics, and in a font that has them."""

import re
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text
from rich.cells import cell_len, set_cell_size

from lidstone.files import printable


def short(label: object, width: int = 32) -> str:
    """One line, at most `width` letters wide. The middle goes: long labels often start alike."""
    text = printable(re.sub(r"\s+", " ", str(label)))
    if cell_len(text) <= width:
        return text
    head, tail = set_cell_size(text, width // 2), set_cell_size(text[::-1], (width - 1) // 2)
    return f"{head.rstrip()}…{tail.rstrip()[::-1]}"


def rounded(text: str) -> str:
    """With long decimal fractions cut to five significant digits."""
    return re.sub(r"(?<![\w.])\d{1,4}\.\d{6,}(?![\w.])", lambda x: f"{float(x[0]):.5g}", text)


def literal(*texts: Text) -> None:
    """Draw these as they are written, borrowing letters from other installed fonts if need be."""
    for text in texts:
        text.set(parse_math=False, usetex=False)
        if not text.get_text().isascii():
            own = _letters(font_manager.findfont(text.get_fontproperties()))
            lacking = set(map(ord, text.get_text())) - own
            text.set_fontfamily([*text.get_fontfamily(), *_families_with(lacking)])


def _families_with(lacking: set[int]) -> Iterable[str]:
    for family, path in _installed() if lacking else ():
        if found := lacking & _letters(path):
            yield family
            if not (lacking := lacking - found):
                return


@cache
def _installed() -> list[tuple[str, str]]:
    """An upright font of each family, sans-serif first. Last Resort has only placeholders."""
    fonts = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
    }
    return sorted(fonts.items(), key=lambda font: ("Sans" not in font[0], font[0]))


@cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except OSError, RuntimeError:  # uninstalled since Matplotlib listed it, or damaged
        return frozenset()
