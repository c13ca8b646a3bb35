"""The engine: from segments with codes to translations, through the memory, the glossary and the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import regex

from nmt.metrics.codes import codes_intact
from nmt.text import languages, sentences
from nmt.text.access_keys import put_access_key, take_access_key
from nmt.text.markup import Format, Syntax
from nmt.text.masking import Masked, mask
from nmt.text.placeholders import icu_branches
from nmt.text.segment import Code, Kind, Parts, joined
from nmt.translation import confidence
from nmt.translation.checks import Problem
from nmt.translation.decoder import Decoder, Hypothesis, Query
from nmt.translation.drafts import Draft, tags_from_memory
from nmt.translation.glossary import Glossary
from nmt.translation.memory import Match, Memory
from nmt.translation.prompts import Prompt
from nmt.translation.sentences import Sentence, translate_sentences

Origin = Literal["memory", "match", "model"]


@dataclass(frozen=True)
class Translation:
    text: str
    origin: Origin
    """`memory` if all of it came from a memory, and `match` if a memory helped."""
    match: float | None
    """The similarity of the closest segment in the memory, or null if none is close."""
    confidence: float
    warnings: list[str]


@dataclass
class Stretch:
    """A stretch of a segment. It is translated whole, or cut into `children`."""

    parts: Parts
    syntax: Syntax
    masked: Masked
    children: list["Stretch"] = field(default_factory=list)
    result: Parts | None = None
    origin: Origin = "model"
    match: Match | None = None
    features: list[float] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def has_words(self) -> bool:
        return bool(regex.search(r"\p{L}", self.masked.text))

    def leaves(self) -> list["Stretch"]:
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]


@dataclass(frozen=True)
class Engine:
    decoder: Decoder
    memory: Memory
    glossary: Glossary
    retries: bool = True
    splits: bool | None = None
    """Whether paragraphs are cut into sentences. None leaves it to the model's card."""

    def translate(self, lines: Sequence[str], syntax: Syntax) -> list[Translation]:
        return [translation for translation, _ in self.explain(lines, syntax)]

    def explain(self, lines: Sequence[str], syntax: Syntax) -> list[tuple[Translation, list[Stretch]]]:
        """Each translation with the stretches that it is made of."""
        syntax = replace(syntax, patterns=(*syntax.patterns, *self.memory.preparation.patterns))
        distinct = list(dict.fromkeys(lines))
        parsed, branches = self._with_icu_translated([syntax.parse(line) for line in distinct], syntax)
        keyed = [take_access_key(parts) for parts in parsed]
        roots = [self._stretch(parts, syntax) for parts, _ in keyed]
        self._fill(roots)
        done = {}
        for line, root, (_, key), inner in zip(distinct, roots, keyed, branches, strict=True):
            parts = self._assembled(root)
            text = syntax.render(put_access_key(parts, key) if key else parts, line)
            if root.match and root.match.written and syntax.format is Format.TEXT:
                source, target = root.match.written
                text = target if source == line and codes_intact(line, target, syntax) else text
            leaves = [leaf for leaf in root.leaves() if leaf.has_words] + inner
            done[line] = self._summary(text if leaves else line, root, leaves), leaves
        return [done[line] for line in lines]

    def _with_icu_translated(self, segments: list[Parts], syntax: Syntax) -> tuple[list[Parts], list[list[Stretch]]]:
        """An ICU message is a placeholder in its sentence, and each of its branches is a segment of its own."""
        messages = [
            part
            for parts in segments
            for part in parts
            if isinstance(part, Code) and part.name == "icu" and not part.is_tag
        ]
        spans = {code: list(icu_branches(code.text)) for code in messages}
        texts = [code.text[start:end] for code in messages for start, end in spans[code]]
        results = iter(self.explain(texts, replace(syntax, patterns=("#", r"'[{}][^']*'"))) if texts else ())
        translated: dict[str | Code, Code] = {}
        leaves: dict[str | Code, list[Stretch]] = {}
        for code in messages:
            text, position, leaves[code] = "", 0, []
            for start, end in spans[code]:
                branch, own = next(results)
                text, position = text + code.text[position:start] + branch.text, end
                leaves[code] += own
            translated[code] = replace(code, text=text + code.text[position:])
        inner = [[leaf for part in parts for leaf in leaves.get(part, [])] for parts in segments]
        return [[translated.get(part, part) for part in parts] for parts in segments], inner

    def _stretch(self, parts: Parts, syntax: Syntax) -> Stretch:
        return Stretch(parts, syntax, mask(parts, self.memory.preparation.normalize))

    def _fill(self, roots: list[Stretch]) -> None:
        """The memory is asked for each stretch before it is cut any further."""
        card = self.decoder.card
        into_sentences = partial(sentences.sentences, language=card.text.source_lang)
        pending = self._after_memory(self._cut(roots, sentences.blocks))
        pending = self._after_memory(self._cut(pending, sentences.lines), asked_before=pending)
        self._find_matches(pending)
        splits = card.engine.splits_paragraphs if self.splits is None else self.splits
        whole = {id(each) for each in pending if self._stays_whole(each, splits)}
        cut = [each for each in pending if id(each) not in whole]
        pieces = self._after_memory(self._cut(self._cut(cut, into_sentences), sentences.stretches), asked_before=cut)
        known = set(map(id, cut))
        self._find_matches([each for each in pieces if id(each) not in known])
        self._decode([each for each in pending if id(each) in whole] + pieces)

    def _stays_whole(self, stretch: Stretch, splits: bool) -> bool:
        helped = stretch.match is not None and self.decoder.card.engine.matches
        has_few_codes = len(stretch.masked.tags) + len(stretch.masked.placeholders) <= sentences.MAX_CODES
        return (helped or not splits) and has_few_codes and self.decoder.fits(Query(stretch.masked.text))

    def _cut(self, stretches: list[Stretch], cutter: Callable[[Parts], list[Parts]]) -> list[Stretch]:
        for stretch in stretches:
            if len(pieces := cutter(stretch.parts)) > 1:
                stretch.children = [self._stretch(parts, stretch.syntax) for parts in pieces]
        return [each for stretch in stretches for each in stretch.children or [stretch] if each.has_words]

    def _find_matches(self, stretches: list[Stretch]) -> None:
        for stretch, match in zip(stretches, self.memory.near([each.masked.text for each in stretches]), strict=True):
            stretch.match = match

    def _after_memory(self, stretches: list[Stretch], asked_before: Sequence[Stretch] = ()) -> list[Stretch]:
        """Fill those that stand in the memory, and return the others."""
        asked = set(map(id, asked_before))
        new = [each for each in stretches if id(each) not in asked]
        hits = [
            (each, match)
            for each, match in zip(new, self.memory.exact([each.masked for each in new]), strict=True)
            if match
        ]
        placed = [tags_from_memory(each.masked, match.source, match.target) for each, match in hits]
        # Tags that the memory lacks are placed by the attention that the model pays while it reads that translation.
        unplaced = [
            Query(each.masked.text, wants_attention=True, forced=match.target.text)
            for (each, match), known in zip(hits, placed, strict=True)
            if each.masked.tags and not known
        ]
        read = iter(self.decoder.search(unplaced))
        for (stretch, match), known in zip(hits, placed, strict=True):
            hypothesis = Hypothesis(f" {match.target.text}", 0.0)
            if stretch.masked.tags and not known and (forced := next(read)[0]).text == hypothesis.text:
                hypothesis = forced
            prompt = Prompt(stretch.masked)
            prompt.show_placeholders(as_written=False)
            draft = Draft.of(prompt, hypothesis, self.glossary.find(stretch.masked.text), stretch.syntax)
            is_intact = (
                all(fault.problem is not Problem.PLACEHOLDER for fault in draft.faults)
                and draft.text == match.target.text
            )
            stretch.result, stretch.origin, stretch.match = (
                draft.finished(stretch.syntax, known if is_intact else None),
                "memory",
                match,
            )
            stretch.warnings = [
                fault.message
                for fault in draft.faults
                if fault.problem in (Problem.PLACEHOLDER, Problem.NUMBER, Problem.TERM)
            ]
        return [each for each in stretches if each.result is None]

    def _decode(self, stretches: list[Stretch]) -> None:
        found = [
            Sentence(each.masked, each.syntax, self.glossary.find(each.masked.text), each.match) for each in stretches
        ]
        translate_sentences(self.decoder, found, self.retries)
        for stretch, sentence in zip(stretches, found, strict=True):
            draft = sentence.best
            stretch.result = draft.finished(stretch.syntax)
            stretch.origin = "match" if sentence.shows_match and draft.prompt is sentence.drafts[0].prompt else "model"
            stretch.warnings = draft.warnings
            stretch.features = confidence.features(sentence)

    def _assembled(self, stretch: Stretch) -> Parts:
        """White space around a stretch comes back as it was, but between sentences it follows the target language."""
        if not stretch.children:
            if stretch.result is None:
                return stretch.parts
            first, last = stretch.parts[0], stretch.parts[-1]
            leading = first[: len(first) - len(first.lstrip())] if isinstance(first, str) else ""
            trailing = last[len(last.rstrip()) :] if isinstance(last, str) else ""
            return joined([leading, *stretch.result, trailing])
        joiner = languages.joiner(self.decoder.card.text.target_lang)
        parts: Parts = []
        for before, child in zip([None, *stretch.children], stretch.children, strict=False):
            if before and before.has_words and child.has_words:
                if not joiner and parts and isinstance(parts[-1], str):
                    parts[-1] = parts[-1].rstrip(" ")
                elif not _has_space_at_end(parts):
                    parts.append(joiner)
            parts += self._assembled(child)
        return joined(parts)

    def _summary(self, text: str, root: Stretch, leaves: list[Stretch]) -> Translation:
        if not leaves:
            return Translation(text, "model", None, 1.0, [])
        weights, sizes = self.decoder.card.engine.confidence, [len(leaf.masked.text) for leaf in leaves]

        def mean(values: list[float]) -> float:
            return round(sum(value * size for value, size in zip(values, sizes, strict=True)) / sum(sizes), 3)

        origins = {leaf.origin for leaf in leaves}
        origin: Origin = origins.pop() if len(origins) == 1 else "match"
        sure = [
            confidence.confidence(leaf.features, weights)
            if leaf.features
            else confidence.OF_THE_MEMORY - 0.2 * bool(leaf.warnings)
            for leaf in leaves
        ]
        match = (
            root.match.similarity
            if root.match and origin != "memory"
            else mean([leaf.match.similarity if leaf.match else 0 for leaf in leaves])
        )
        return Translation(
            text, origin, round(match, 3) or None, mean(sure), [warning for leaf in leaves for warning in leaf.warnings]
        )


def _has_space_at_end(parts: Parts) -> bool:
    last = parts[-1] if parts else " "
    return last[-1:].isspace() if isinstance(last, str) else last.kind in (Kind.BREAK, Kind.BOUNDARY)
