"""What a reader sees of an HTML message."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.color3 import parse_color

# Parsing grows with the square of the nesting, and matching with rules times tags.
_MAX_TAGS = 20_000
_MAX_SELECTORS = 300
_MAX_STEPS = 20_000_000
_STEPS_PER_MATCH = 200
_MAX_SHEET = 100_000
_MAX_STYLE = 2_000
_MAX_KEPT_RULES = 8
# What tinycss2 raises on endless brackets and numbers.
_BAD_STYLE = (RecursionError, ValueError, ArithmeticError)
_ANY_SCREEN = (["all"], ["screen"], ["only", "screen"])
_SELECTOR = re.compile(r"[\w.#*-]+(?:[\s>]+[\w.#*-]+){0,3}")

# Spammers break words with tags and comments, which a reader does not see.
_INLINE = {"a", "b", "big", "em", "font", "i", "small", "span", "strong", "u"}
_NO_TEXT = {"script", "style", "title", "template", "-comment"}
_ATTRIBUTES = {"color": "color", "text": "color", "bgcolor": "background"}
_STYLING = frozenset({*_ATTRIBUTES, "background", "hidden", "href", "size", "style"})
_PROPERTIES = re.compile(r"display|visib|opac|font|color|backg|overfl|left|top|indent", re.I)
_BARE_COLOUR = re.compile(r"^(?=[0-9a-fA-F]{6}$)")
_CLEAR = {"none", "transparent", "inherit", "initial"}
_UNKNOWN = (2.0, 2.0, 2.0, 1.0)  # a colour that is like no background
_PIXELS = {"pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": 16, "vw": 6, "vh": 6}

Colour = tuple[float, ...]  # red, green, blue and opacity, from 0 to 1
Style = dict[str, Any]  # the tokens of each property's value


class Look(NamedTuple):
    """What an element hands down to its children. They can undo all of it but `gone`."""

    gone: bool = False
    visible: bool = True
    size: float = 16
    colour: Colour = (0, 0, 0, 1)
    background: Colour | None = (1, 1, 1, 1)  # None for a picture


@lru_cache(maxsize=1024)
def _is_legible(look: Look, sure_of_background: bool) -> bool:
    background = look.background if sure_of_background else None
    blends = background is not None and all(
        abs(ink - paper) < 0.04 for ink, paper in zip(look.colour[:3], background, strict=False)
    )
    faint = blends or look.colour[3] < 0.05 or look.size < 2
    return look.visible and not look.gone and not faint


def shown_text(html: str) -> tuple[str, bool]:
    """The text, followed by the targets of links and images, and whether any words are hidden."""
    page = LexborHTMLParser("<".join(html.split("<", _MAX_TAGS + 1)[: _MAX_TAGS + 1]))
    rules, unknown = _matched_rules(page)
    # Text is kept wherever a rule that was not applied may show it.
    sure = not (page.css_first("link[rel=stylesheet]") or re.search("color|backg", unknown, re.I))
    texts, links, hides = [], [], False
    todo: list[tuple[LexborNode | None, Look]] = [(page.root, Look())]
    while todo:
        node, look = todo.pop()
        if node is None:  # the end of a block
            texts.append(" ")
        elif (tag := node.tag) == "-text":
            text = node.text_content or ""
            if text.isspace() or _is_legible(look, sure):
                texts.append(text)
            else:
                hides = hides or any(map(str.isalnum, text))
        elif tag not in _NO_TEXT:
            attributes, own = node.attributes, rules.get(node.mem_id, ())
            if not look.gone and (own or not _STYLING.isdisjoint(attributes)):
                look = _look(look, own, tag == "a", attributes)
            if tag in ("a", "area", "img") and not look.gone:
                links.append(attributes.get("src" if tag == "img" else "href") or "")
            if tag not in _INLINE and not look.gone:
                texts.append(" ")
                todo.append((None, look))
            todo += [(child, look) for child in node.iter(include_text=True)][::-1]
    targets = [link for link in links if not link.startswith(("data:", "cid:"))]
    return " ".join([*"".join(texts).split(), *targets]), hides


def _matched_rules(page: LexborHTMLParser) -> tuple[dict[int, list[str]], str]:
    """The declarations that style sheets give each element, the weakest first, and the rest."""
    sheet = "\n".join(node.text() for node in page.css("style"))[:_MAX_SHEET]
    rules: list[tuple[str, str]] = []
    with suppress(*_BAD_STYLE):
        for rule in islice(_rules(tinycss2.parse_stylesheet(sheet)), _MAX_SELECTORS):
            rules.append(rule)
    unknown = " ".join(text for selector, text in rules if not selector)
    shown_again = re.search(r"display\s*:\s*(?!none|\s)", unknown, re.I)
    rules = [
        (selector, f"{text};display:block !important" if shown_again and "none" in text else text)
        for selector, text in rules
        if selector
    ]
    matched: dict[int, list[str]] = defaultdict(list)
    levels = list(_levels(page)) if rules else []
    left = _MAX_STEPS
    for selector, text in sorted(rules, key=lambda rule: (rule[0].count("#"), rule[0].count("."))):
        # Each space in a selector tries every ancestor again.
        spaces = len(re.findall(r"[^\s>]\s+(?=[^\s>])", selector))
        steps = sum(count * depth**spaces for depth, count in enumerate(levels, 1))
        if steps <= left:
            with suppress(SelectolaxError):
                nodes = page.css(selector)
                left -= steps + _STEPS_PER_MATCH * len(nodes)
                for node in nodes:
                    matched[node.mem_id].append(text)
    return matched, unknown


def _levels(page: LexborHTMLParser) -> Iterator[int]:
    """The number of elements at each depth."""
    level = [page.root] if page.root else []
    while level:
        yield len(level)
        level = [child for node in level for child in node.iter()]


def _rules(sheet: list[Any]) -> Iterator[tuple[str, str]]:
    """Each selector with its declarations. It is empty unless plain and true on any screen."""
    for rule in sheet:
        if rule.type == "qualified-rule":
            text = tinycss2.serialize(rule.content)[:_MAX_STYLE]
            for selector in map(str.strip, tinycss2.serialize(rule.prelude).split(",")):
                if _PROPERTIES.search(text):
                    yield selector if _SELECTOR.fullmatch(selector) else "", text
        elif rule.type == "at-rule" and _words(rule.prelude) in _ANY_SCREEN:
            yield from _rules(tinycss2.parse_rule_list(rule.content or []))
        elif rule.type == "at-rule" and _words(rule.prelude) != ["print"]:
            yield "", tinycss2.serialize(rule.content or [])[:_MAX_STYLE]


@lru_cache(maxsize=1024)
def _declarations(text: str) -> tuple[Style, Style]:
    """The ordinary ones, and those marked !important."""
    found: tuple[Style, Style] = {}, {}
    for one in tinycss2.parse_blocks_contents(text):
        if one.type == "declaration":
            found[one.important][one.lower_name.removesuffix("-color")] = one.value
    return found


def _look(above: Look, rules: Sequence[str], is_anchor: bool, attributes: dict[str, Any]) -> Look:
    # Attributes are the weakest styles, and their colours may lack the #.
    implied = [
        f"{meaning}:{_BARE_COLOUR.sub('#', value[:50])}"
        for name, meaning in _ATTRIBUTES.items()
        if (value := attributes.get(name))
    ]
    implied += ["display:none"] * ("hidden" in attributes)
    implied += ["font-size:medium"] * ("size" in attributes)
    link = ["color:linktext"] * (is_anchor and "href" in attributes)
    inline = (attributes.get("style") or "")[:_MAX_STYLE]
    texts = *link, *implied, *rules, inline
    try:
        # A page repeats a few styles. Many rules at once are too large to keep.
        styled = _styled if len(rules) > _MAX_KEPT_RULES else _remembered
        return styled(above, texts, bool(attributes.get("background")))
    except _BAD_STYLE:
        return above


def _styled(above: Look, texts: tuple[str, ...], has_picture: bool) -> Look:
    style: Style = {}
    for important in (False, True):
        for text in texts:
            style |= _declarations(text)[important]

    def says(name: str, *words: str) -> bool:
        return name in style and any(word in words for word in _words(style[name]))

    def below(limit: float, *names: str) -> bool:
        return any(_length(style[name], 100, limit) < limit for name in names if name in style)

    gone = (
        says("display", "none")
        or below(0.05, "opacity")
        or (says("overflow", "hidden") and below(2, "height", "max-height", "width", "max-width"))
        or below(-900, "left", "top", "text-indent", "margin-left", "margin-top")
    )
    visible = says("visibility", "visible") or (
        above.visible and not says("visibility", "hidden", "collapse")
    )
    font = style.get("font-size") or style.get("font", [])
    size = above.size if _words(font) == ["inherit"] or not font else _length(font, above.size, 16)
    paper = style.get("background", [])
    background = _colour(paper)
    if set(_words(paper)) <= _CLEAR and (background is None or background[3] < 0.05):
        background = above.background
    elif background and background[3] < 0.95:  # it blends with what is behind
        background = None
    image = style.get("background-image")
    pictured = any(token.type in ("url", "function") and not _colour([token]) for token in paper)
    if pictured or has_picture or (image and _words(image) != ["none"]):
        background = None
    ink = style.get("color", [])
    inherited = not ink or _words(ink) == ["inherit"]
    return Look(
        gone, visible, size, above.colour if inherited else _colour(ink) or _UNKNOWN, background
    )


_remembered = lru_cache(maxsize=1024)(_styled)


def _words(tokens: list[Any]) -> list[str]:
    return [token.lower_value for token in tokens if token.type == "ident"]


def _length(tokens: list[Any], whole: float, default: float) -> float:
    """The first length in pixels, where 100% and 1em are `whole`."""
    for token in tokens:
        if token.type == "percentage":
            return float(token.value * whole / 100)
        if token.type == "dimension":
            unit = whole if token.lower_unit == "em" else _PIXELS.get(token.lower_unit, 1)
            return float(token.value * unit)
        if token.type == "number":
            return float(token.value)
    return default


def _colour(tokens: list[Any]) -> Colour | None:
    return next((found for found in map(parse_color, tokens) if isinstance(found, tuple)), None)
