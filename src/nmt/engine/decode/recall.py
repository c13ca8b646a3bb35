"""Filling units and stretches from the memory. What a person wrote changes only where the new source differs."""

import re
from dataclasses import replace

from lxml import etree

from nmt.engine.decode.checks import missed_terms, number_warnings
from nmt.engine.decode.confidence import of_the_memory
from nmt.engine.decode.decoder import Decoder, Hypothesis, Query
from nmt.engine.decode.placement import REORDERED, Alignment, complete, compose, in_order, place_tags, words_of
from nmt.engine.decode.prompts import Prompt
from nmt.engine.decode.stretches import Stretch
from nmt.engine.formats.base.pairs import Approved
from nmt.engine.memory.exchange import Exchange
from nmt.engine.memory.glossary import Glossary
from nmt.engine.memory.memory import Hit, Memory, NearMatch
from nmt.engine.text import grammars
from nmt.engine.text.access_keys import take_access_key
from nmt.engine.text.doubts import Cause, Doubt
from nmt.engine.text.markup import Format, Syntax
from nmt.engine.text.masking import STAND_IN, WORD, mask, mask_pair
from nmt.engine.text.normalize import unescape
from nmt.engine.text.segment import Code, Kind, Parts, codes_of, joined, plain, stripped, text_of
from nmt.engine.text.units import Outcome, Unit
from nmt.engine.text.validity import fault_of, string_fault


def approved(memory: Memory, glossary: Glossary, units: list[Unit]) -> dict[Unit, Outcome]:
    """The units whose source a person has translated, letter for letter."""
    found: dict[Unit, Outcome] = {}
    with_markup = {unit: unit.markup[0] for unit in units if unit.markup[0]}
    as_text = {unit: text_of(unit.source) for unit in units if not codes_of(unit.source)}
    for texts in (with_markup, as_text):
        for (unit, text), hit in zip(texts.items(), memory.written(list(texts.values()), list(texts)), strict=True):
            if hit and text and unit not in found and (outcome := _as_written(unit, text, hit, glossary)):
                found[unit] = outcome
    return found


def _as_written(unit: Unit, text: str, hit: Hit, glossary: Glossary) -> Outcome | None:
    entry = hit.entry
    source, target = entry.source_markup or entry.source, entry.target_markup or entry.target
    if source != text:  # but for the white space around it
        leading, _, trailing = stripped([text])
        target = leading + target.strip() + trailing
    if text != unit.markup[0]:
        if entry.is_xml:
            return None
        parts: Parts = [Code(Kind.MARK, target if unit.syntax.format is Format.TEXT else unescape(target))]
    elif _suits_xml(text, target) if unit.is_xml else not entry.is_xml:
        parts = [Code(Kind.MARK, re.sub("<[^<>]*>", "", unescape(target)), native=target)]
    else:
        return None
    as_read = replace(unit.syntax, format=Format.XML if entry.is_xml else Format.TEXT, outline=None)
    old, new = map(as_read.split, (entry.source, entry.target) if entry.is_xml else (text, target))
    fault = fault_of(replace(unit, source=old, syntax=as_read), new)
    if unit.syntax.grammar:
        fault = fault or (None if _is_escaped(unit, text, target) else "check its placeholders: a sign is not escaped")
        if fault and entry.flag != unit.syntax.flag:
            return None  # it was written for another kind of string
    # A person's text stays as it is, but goes through the checks that a model's does.
    doubts = [*hit.doubts, *filter(None, [fault]), *number_warnings(as_read.refine(old), as_read.refine(new))]
    if not unit.is_xml and any((text[end] == "\n") != (target[end] == "\n") for end in (0, -1) if target):
        doubts.append("check its line breaks at the start and the end")
    if unit.is_xml and _elements(text) - _elements(target):
        doubts.append("it lacks a code of the source")
    warnings = doubts + missed_terms(glossary.find(plain(unit.source)), target)
    return Outcome(parts, "memory", 1.0, round(of_the_memory(warnings), 3), warnings, not doubts)


def _elements(markup: str) -> set[tuple[str, str]]:
    """Each with its id."""
    return set(re.findall(r"""<([\w:.-]+)(?:[^<>]*?\sid=["']([^"']*))?""", markup))


def _is_escaped(unit: Unit, source: str, target: str) -> bool:
    """Whether the target spells the signs of the unit's grammar as well as its source does."""
    assert unit.syntax.grammar
    sides = (unit.syntax.parse(side) for side in (source, target))
    is_source_escaped, is_target_escaped = (unit.syntax.grammar.escaped(parts) == parts for parts in sides)
    return is_target_escaped or not is_source_escaped


def _suits_xml(source: str, target: str) -> bool:
    """It has to be well-formed, and must not bring codes that only another file knows."""
    try:
        etree.fromstring("<a>{}</a>".format(re.sub(r"(?<=[ </])([a-z]+):(?=[A-Za-z])", r"\1", target)))
    except etree.XMLSyntaxError:
        return False
    return _elements(target) <= _elements(source)


def look_up(memory: Memory, glossary: Glossary, decoder: Decoder, stretches: list[Stretch]) -> list[Stretch]:
    """Fill those whose words stand in the memory, and return the others."""
    new, unplaced = [each for each in stretches if not each.was_looked_up], []
    for stretch, hit in zip(new, memory.exact([each.masked for each in new], [each.unit for each in new]), strict=True):
        stretch.was_looked_up = True
        if hit and (exchange := _exchange(stretch, hit.entry)):
            stretch.result, stretch.origin = exchange.parts, "memory"
            stretch.match = NearMatch(*mask_pair(stretch.parts, exchange.parts, normalize=False), 1.0)
            source, target = stretch.masked.text, mask(exchange.parts).text
            stretch.warnings = [*hit.doubts, *missed_terms(glossary.find(source), target)]
            stretch.warnings += number_warnings(stretch.parts, exchange.parts)
            stretch.warnings += [f"check its placeholders: {code.text[:40]} is missing" for code in exchange.left_out]
            if exchange.lacking or (stretch.masked.tags and not exchange.has_tags):
                unplaced.append((stretch, exchange))
            elif exchange.needs_order:
                _put_in_order(stretch)
    # Codes that the memory lacks are placed by the attention that the model pays while it reads that translation.
    queries = [Query(each.masked.text, wants_attention=True, forced=mask(own.parts).text) for each, own in unplaced]
    for (stretch, exchange), (hypothesis, *_) in zip(unplaced, decoder.search(queries), strict=True):
        _place(stretch, exchange, hypothesis)
    return [each for each in stretches if each.result is None]


def _place(stretch: Stretch, exchange: Exchange, hypothesis: Hypothesis) -> None:
    source, target = stretch.masked, mask(exchange.parts, normalize=False)
    placeholders, words = iter(target.placeholders), words_of(target.text)
    words = [replace(each, part=next(placeholders, None)) if STAND_IN.fullmatch(each.text) else each for each in words]
    starts = [word.start() for word in WORD.finditer(hypothesis.text)]
    attention = Prompt(source).word_attention(hypothesis, starts) if len(starts) == len(words) else None
    alignment = Alignment.of(words_of(source.text), words, attention)
    complete(source, alignment, exchange.lacking)
    stretch.result = compose(words, place_tags(source, alignment))
    stretch.warnings += [Doubt(Cause.GUESSED_PLACE, code.text) for code in exchange.lacking]
    if exchange.needs_order:
        _put_in_order(stretch)


def _exchange(stretch: Stretch, entry: Approved) -> Exchange | None:
    """None if the entry would break the unit's string."""
    syntax = stretch.unit.syntax
    stored = Syntax(
        Format.XML if entry.is_xml else Format.TEXT, syntax.patterns, flag=entry.flag, platform=syntax.platform
    )
    source, key = take_access_key(stored.parse(entry.source.strip()))
    target = stored.parse(entry.target.strip())
    keeps_key = bool(key and stretch.key and key.sign == stretch.key.sign)
    if not keeps_key:
        target = take_access_key(target, key)[0] if key else target
    is_unescaped = _has_entities(entry.source) and not _has_entities(text_of(stretch.parts))
    if not entry.is_xml and (syntax.format is not Format.TEXT or is_unescaped):
        target = [unescape(part) if isinstance(part, str) else part for part in target]
    old = mask(source, stretch.normalize)
    if not target or len(old.placeholders) != len(stretch.masked.placeholders):
        return None
    exchange = Exchange(
        stretch.masked,
        old,
        syntax.grammar.escaped(target) if syntax.grammar else target,
        entry.is_xml,
        syntax.format is Format.TEXT,
    )
    own = (code for code in codes_of(exchange.parts) if code not in stretch.masked.placeholders)
    if not stretch.is_root and any(grammars.position(code.text) for code in own):
        return None  # a position such as %2$s counts from the start of the whole string
    is_final = not (exchange.has_changes or stretch.masked.tags)
    if syntax.grammar and is_final and string_fault(plain(stretch.parts), plain(exchange.parts), syntax):
        return None
    stretch.key = None if keeps_key else stretch.key
    return exchange


def _has_entities(text: str) -> bool:
    return unescape(text) != text


def _put_in_order(stretch: Stretch) -> None:
    assert stretch.result is not None
    if (ordered := in_order(stretch.result, stretch.masked.placeholders)) != stretch.result:
        stretch.result = joined(ordered)
        stretch.warnings.append(REORDERED)
