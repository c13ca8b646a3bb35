"""Whether a translation has its source's codes, and whether its tags enclose the right words."""

import html
from collections import Counter

from nmt.engine.text.markup import Syntax
from nmt.engine.text.segment import Code, Kind, codes_of, pairs_of


def _codes(line: str, syntax: Syntax, tags: bool | None = None) -> list[Code]:
    """`tags` chooses only the tags, or only the placeholders."""
    spaced = line.replace("></", "> </")  # or an empty pair would read as one code
    codes = (code for code in codes_of(syntax.parse(spaced)) if code.is_tag or code.kind is not Kind.BREAK)
    return [code for code in codes if tags in (None, code.is_tag)]


def has_codes(line: str, syntax: Syntax, tags: bool | None = None) -> bool:
    return bool(_codes(line, syntax, tags))


def codes_intact(source: str, translation: str, syntax: Syntax, tags: bool | None = None) -> bool:
    """Each code once and unchanged, and each pair still a pair. The text inside an ICU message may differ."""

    def summary(line: str) -> tuple[Counter[str], Counter[tuple[str, str]]]:
        codes = _codes(line, syntax, tags)
        texts = Counter(code.text.partition(",")[0] if code.name == "icu" else code.text for code in codes)
        return texts, Counter((opening.text, closing.text) for opening, closing in pairs_of(codes).items())

    return summary(source) == summary(translation)


def without_tags(line: str, syntax: Syntax) -> str:
    """The text that a reader sees."""
    parts = [part if isinstance(part, str) else _seen(part) for part in syntax.parse(line)]
    return " ".join("".join(parts).split())


def _seen(code: Code) -> str:
    return (" " if code.kind in (Kind.BREAK, Kind.BOUNDARY) else "") if code.is_tag else html.unescape(code.text)
