"""Language identification. CLD2 is fast and looks at every segment; py3langid has to confirm what it finds."""

from functools import cache
from typing import Any

import polars as pl
import pycld2

from nmt.engine.text.languages import base, script
from nmt.pipeline.frames.columns import change_where

MIN_BYTES = 30
# By how much py3langid's best log-probability must exceed that of the expected language.
MIN_LEAD = 10.0
SWAP_SAMPLE = 500
# Placeholders, tags, paths and addresses, which read as English in any language.
_CODE = r"%\(\w+\)\w|\{[^{}]*\}|<[^<>]*>|\S*[_/\\=@]\S*"
_CLD2_CODES = {"he": "iw", "jv": "jw", "fil": "tl"}
_KNOWN_SCRIPTS = {"sr": ("Latn",), "uz": ("Cyrl",), "zh": ("Hant",)}  # besides the usual one
# Languages that a single sentence often does not tell apart.
_NEIGHBOURS = (
    {"no", "nn", "da"}, {"bs", "hr", "sr"}, {"id", "ms"}, {"cs", "sk"}, {"zh", "ja"}, {"gl", "pt"}, {"gl", "es"},
    {"en", "sco"}, {"af", "nl"}, {"hi", "bh", "mr", "ne"}, {"xh", "zu"}, {"pa", "ur"},
)  # fmt: skip


@cache
def cld2_code(tag: str) -> str | None:
    """None for a language that CLD2 cannot recognise."""
    code = _CLD2_CODES.get(base(tag), base(tag))
    detected = set(pycld2.DETECTED_LANGUAGES)
    return code if any(known == code and name in detected for name, known in pycld2.LANGUAGES) else None


def _found(text: str, hint: str | None = None) -> list[str]:
    """The languages in a text, the main one first. Empty if CLD2 is not sure."""
    try:
        sure, _, details = pycld2.detect(text, isPlainText=True, hintLanguage=hint)
    except pycld2.error:  # it refuses some control characters
        return []
    return [code.partition("-")[0] for _, code, _, _ in details if code != "un"] if sure else []


@cache
def _second_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _is_confirmed(text: str, tag: str, suspected: str) -> bool:
    """Whether py3langid agrees that the text is not in the language `tag`."""
    ranking = _second_identifier().rank(text)
    best, top_score = ranking[0]
    if script(tag) not in (script(base(tag)), *_KNOWN_SCRIPTS.get(base(tag), ())):
        # Neither identifier knows the language in this script, as with Punjabi in Arabic letters.
        return script(tag) not in (script(best), script(suspected))
    own = next((score for language, score in ranking if base(language) == base(tag)), None)
    if own is None:  # then the two must at least name the same other language
        return any(base(language) == base(suspected) for language, _ in ranking[:3])
    return bool(top_score - own > MIN_LEAD)


def is_other_language(texts: pl.Series, tag: str) -> pl.Series:
    code = cld2_code(tag)
    verdicts = pl.repeat(False, len(texts), eager=True)
    if code is None:
        return verdicts
    allowed = {code}.union(*(group for group in _NEIGHBOURS if code in group))
    texts = change_where(texts, r"[%{<_/\\=@]", lambda found: found.str.replace_all(_CODE, ""))
    places = (texts.str.len_bytes() >= MIN_BYTES).arg_true()
    wrong = [
        bool(found := _found(text, code)) and allowed.isdisjoint(found) and _is_confirmed(text, tag, found[0])
        for text in texts.gather(places).to_list()
    ]
    return verdicts.scatter(places, pl.Series(wrong, dtype=pl.Boolean))


def looks_swapped(pairs: pl.DataFrame, source_lang: str, target_lang: str) -> bool:
    sample = pairs.gather_every(max(1, len(pairs) // SWAP_SAMPLE))
    codes = {"source": cld2_code(source_lang), "target": cld2_code(target_lang)}
    right = swapped = 0
    for side, other in (("source", "target"), ("target", "source")):
        found = [_found(text)[:1] for text in sample[side]]
        right += found.count([str(codes[side])])
        swapped += found.count([str(codes[other])])
    return swapped > 2 * right
