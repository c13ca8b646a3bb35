"""The engine: from units to translations, through the memory, the glossary and the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self

from nmt.engine.decode import confidence, recall
from nmt.engine.decode.decoder import Decoder, Query
from nmt.engine.decode.drafts import readable, reads_back
from nmt.engine.decode.placement import REORDERED
from nmt.engine.decode.sentences import Sentence, translate_sentences
from nmt.engine.decode.stretches import Stretch
from nmt.engine.memory.glossary import GLOSSARY, Glossary
from nmt.engine.memory.memory import Memory, Preparation
from nmt.engine.memory.memory_table import MemoryTable
from nmt.engine.model.card import ModelCard
from nmt.engine.model.memories import find_memory
from nmt.engine.model.students import find_student
from nmt.engine.text import icu, languages, sentences
from nmt.engine.text.access_keys import put_access_key
from nmt.engine.text.app_codes import EMPHASIS, is_date_pattern, with_safe_apostrophes
from nmt.engine.text.markup import Platform, Syntax
from nmt.engine.text.segment import Code, Parts, as_in_a_file, codes_of, joined, plain, stripped, text_of
from nmt.engine.text.units import Origin, Outcome, Translate, Unit
from nmt.engine.text.validity import fault_of
from nmt.system.parallel import in_parallel
from nmt.system.progress import say

FEWEST_IN_A_PART, USUAL_PART = 100, 250
UNTRANSLATED = "left untranslated"
MEMORY_HINT = "`dvc pull` fetches it in a clone, and `nmt models export --with-memory` hands it on."


@dataclass(frozen=True)
class Translation:
    text: str
    origin: Origin
    """`memory` if all of it came from a memory, `match` if a memory helped, and `pivot` if two models did it."""
    match: float | None
    """The similarity of the closest segment in the memory, or null if none is close."""
    confidence: float
    warnings: list[str]

    @classmethod
    def of(cls, outcome: Outcome, line: str, syntax: Syntax) -> Self:
        text = line if outcome.is_source else syntax.render(outcome.parts, line)
        return cls(text, outcome.origin, outcome.match, outcome.confidence, outcome.warnings)


def translate_lines(translate: Translate, lines: Sequence[str], syntax: Syntax) -> list[Translation]:
    distinct = list(dict.fromkeys(lines))
    outcomes = translate([Unit.of(line, syntax) for line in distinct])
    done = {line: Translation.of(each, line, syntax) for line, each in zip(distinct, outcomes, strict=True)}
    return [done[line] for line in lines]


@dataclass(frozen=True)
class Engine:
    decoder: Decoder
    memory: Memory
    glossary: Glossary
    retries: bool = True
    falls_back: bool = True
    """Whether the source stands in for a translation that cannot be used. In scoring, it must not earn anything."""
    splits: bool | None = None
    """Whether paragraphs are cut into sentences. None leaves it to the model's card."""
    earlier: Memory | None = None
    """The last translations of sources that have changed. They serve only as near matches, but outrank all others."""

    @classmethod
    def load(
        cls,
        folder: Path,
        device: str = "auto",
        *,
        beam_size: int | None = None,
        int8: bool = False,
        fast: bool = False,
        with_memory: bool = True,
        patterns: Sequence[str] = (),
    ) -> Self:
        """A model with its own memory and glossary. With `fast`, its student searches in its place, if it has one."""
        # Resolved once, so that all files are of one version even if the production link moves meanwhile.
        resolved = folder.resolve()
        card = ModelCard.of(folder)
        decoder = Decoder((fast and find_student(resolved)) or resolved, device, beam_size, int8)
        memory = Memory(Preparation(decoder.card.text.normalize, (*patterns, *decoder.card.engine.patterns)))
        if with_memory and (path := find_memory(resolved)):
            memory = memory.with_entries(MemoryTable.read(path))
        elif with_memory and card.memory is not None:
            say(f"Note: {folder} translates without its memory, which is not beside it. {MEMORY_HINT}")
        engine = cls(decoder, memory, Glossary())
        return engine.with_files(glossaries=[resolved / GLOSSARY]) if (resolved / GLOSSARY).exists() else engine

    def with_files(
        self, memories: Sequence[Path] = (), glossaries: Sequence[Path] = (), is_shared: bool = False
    ) -> Self:
        """Of each kind, the last outranks the others. Files that directions share have to state their languages."""
        memory, glossary = self.memory, self.glossary
        for path in memories:
            memory = memory.with_file(path, self.languages, is_shared)
        for path in glossaries:
            glossary = glossary.joined(Glossary.read(path, self.languages, is_shared))
        return replace(self, memory=memory, glossary=glossary)

    def for_scoring(self, pairs: Iterable[tuple[str, str]] = ()) -> Self:
        """With the same search, but no fallback, and without these pairs in its memory."""
        return replace(self, memory=self.memory.hiding(pairs), falls_back=False)

    @property
    def languages(self) -> tuple[str, str]:
        return self.decoder.card.text.source_lang, self.decoder.card.text.target_lang

    def translate(self, lines: Sequence[str], syntax: Syntax | None = None) -> list[Translation]:
        return translate_lines(self.translate_units, lines, syntax or Syntax())

    def hypotheses(self, sources: Sequence[str]) -> list[str]:
        """For scoring plain lines."""
        return [each.text for each in self.for_scoring().translate(sources)]

    def translate_units(self, units: Sequence[Unit]) -> list[Outcome]:
        """Many are cut into parts, so that Python works on one while the model searches for another."""
        if len(units) < 2 * FEWEST_IN_A_PART:
            return self._translate_part(units)
        size = -(-len(units) // max(2, round(len(units) / USUAL_PART)))
        parts = (units[start : start + size] for start in range(0, len(units), size))
        return list(chain.from_iterable(in_parallel(self._translate_part, parts)))

    def _translate_part(self, units: Sequence[Unit]) -> list[Outcome]:
        units = [unit.with_patterns(self.memory.preparation.patterns) for unit in units]
        done = recall.approved(self.memory, self.glossary, units)
        for unit in (each for each in units if each not in done):
            unit.source = unit.general or unit.source
            if construct := unit.unknown_construct():
                parts, outcome = self._fallback(
                    unit, Outcome([], confidence=0), f"{UNTRANSLATED}, since nmt does not know {construct}"
                )
                done[unit] = replace(outcome, parts=unit.source if parts else [])
        roots = [Stretch.root(unit, self.memory.preparation.normalize) for unit in units if unit not in done]
        self._fill(roots)
        assembled = [root.assembled() for root in roots]
        branches = self._translated_branches(roots, assembled)
        done |= {root.unit: self._outcome(root, parts, branches) for root, parts in zip(roots, assembled, strict=True)}
        return [_within_limit(done[unit], unit) for unit in units]

    def _fill(self, roots: list[Stretch]) -> None:
        """The memory is asked for each stretch before it is cut any further."""
        look_up = partial(recall.look_up, self.memory, self.glossary, self.decoder)
        pending = roots
        for cutter in (sentences.blocks, sentences.lines, sentences.links):
            pending = look_up([piece for each in pending for piece in each.cut(cutter)])
        self._find_matches(pending)
        whole: list[Stretch] = []
        pieces: list[Stretch] = []
        for stretch in pending:
            (whole if self._stays_whole(stretch) else pieces).append(stretch)
        for cutter in (partial(sentences.sentences, language=self.languages[0]), sentences.stretches):
            pieces = [piece for each in pieces for piece in each.cut(cutter, languages.joiner(self.languages[1]))]
        pieces = look_up(pieces)
        self._find_matches(pieces)
        self._decode(whole + pieces)

    def _stays_whole(self, stretch: Stretch) -> bool:
        skills, masked = self.decoder.card.engine, stretch.masked
        if len(masked.tags) + len(masked.placeholders) > sentences.MAX_CODES:
            return False
        splits = skills.splits_paragraphs if self.splits is None else self.splits
        is_helped = stretch.match is not None and skills.matches
        return (is_helped or not splits) and self.decoder.fits(Query(masked.text))

    def _find_matches(self, stretches: list[Stretch]) -> None:
        new = [each for each in stretches if not each.was_matched]
        texts = [each.masked.text for each in new]
        earlier = self.earlier.near(texts) if self.earlier else [None] * len(new)
        for stretch, match, own in zip(new, self.memory.near(texts), earlier, strict=True):
            stretch.match, stretch.was_matched = own or match, True

    def _decode(self, stretches: list[Stretch]) -> None:
        is_same_language = len(set(map(languages.base, self.languages))) == 1
        found = [
            Sentence(
                each.masked,
                each.unit.syntax,
                self.glossary.find_with_names(each.masked.text),
                each.match,
                each.unit.rank,
            )
            for each in stretches
        ]
        translate_sentences(self.decoder, found, self.retries)
        for stretch, sentence in zip(stretches, found, strict=True):
            draft, syntax = sentence.best, stretch.unit.syntax
            parts = self.memory.typography.applied(draft.finished())
            if syntax.platform in (Platform.WEB, Platform.ICU, Platform.FLUTTER):
                parts = with_safe_apostrophes(parts)
            parts = readable(syntax.grammar.escaped(parts) if syntax.grammar else parts, syntax)
            stretch.result = syntax.with_entities_of(stretch.unit.source, parts)
            stretch.origin = "match" if sentence.shows_match and draft.prompt is sentence.drafts[0].prompt else "model"
            stretch.warnings = draft.warnings
            is_empty = not draft.text
            if is_empty or (sentence.is_copied and not is_same_language):
                stretch.is_untranslated = True
                stretch.warnings.append(UNTRANSLATED)
            if is_empty and self.falls_back:
                stretch.result = stripped(stretch.parts)[1]
            stretch.features = confidence.features(sentence)

    def _translated_branches(self, roots: list[Stretch], results: list[Parts]) -> dict[Code, list[Outcome]]:
        """Of the sources' ICU messages, but for those whose translation has come from the memory."""
        units: dict[Code, list[Unit]] = {}
        for root, parts in zip(roots, results, strict=True):
            syntax = replace(root.unit.syntax, patterns=(*icu.BRANCH_PATTERNS, *root.unit.syntax.patterns))
            for message in _messages(root).intersection(codes_of(parts)):
                units[message] = [Unit(branch, syntax=syntax, is_branch=True) for _, branch in icu.branches_of(message)]
        outcomes = iter(self.translate_units([unit for own in units.values() for unit in own]) if units else ())
        return {message: [next(outcomes) for _ in own] for message, own in units.items()}

    def _outcome(self, root: Stretch, parts: Parts, branches: dict[Code, list[Outcome]]) -> Outcome:
        unit, weights = root.unit, self.decoder.card.engine.confidence
        pieces = [_of_leaf(leaf, weights) for leaf in root.leaves()]
        messages = [code for code in codes_of(parts) if code in branches]
        pieces += [each for code in messages for each in branches[code] if not each.is_source]
        if not pieces:
            is_date = unit.syntax.platform and is_date_pattern(plain(unit.source))
            warnings = (
                ["left as it is: a pattern for dates, which this language may order otherwise"] if is_date else []
            )
            return Outcome(unit.syntax.refine(unit.source), warnings=warnings, is_source=True)
        renewed: dict[str | Code, Code] = {
            code: icu.translated(code, [each.parts for each in branches[code]], self.languages[1]) for code in messages
        }
        parts = [renewed.get(part, part) for part in (put_access_key(parts, root.key) if root.key else parts)]
        parts, outcome = _without_outer_breaks(parts), _summary(pieces, root)
        if not parts:  # the model wrote nothing
            parts, outcome = self._fallback(unit, outcome, UNTRANSLATED)
        elif fault := _fault(parts, root):
            if ordered := _in_the_sources_order(parts, root):
                parts = ordered
                outcome.warnings.append(REORDERED)
            else:
                parts, outcome = self._fallback(
                    unit, outcome, f"{UNTRANSLATED}, since the model's text would break it: {fault}"
                )
        leading, _, trailing = stripped(unit.source)
        return replace(outcome, parts=joined([leading, *parts, trailing]))

    def _fallback(self, unit: Unit, outcome: Outcome, warning: str) -> tuple[Parts, Outcome]:
        parts = stripped(unit.source)[1] if self.falls_back else []
        return parts, replace(outcome, untranslated=1.0, warnings=list(dict.fromkeys([*outcome.warnings, warning])))


def _of_leaf(leaf: Stretch, weights: list[float]) -> Outcome:
    """Its `parts` are its source, which gives it its weight."""
    sure = confidence.confidence(leaf.features, weights) if leaf.features else confidence.of_the_memory(leaf.warnings)
    match = leaf.match.similarity if leaf.match else None
    return Outcome(
        [leaf.masked.text],
        leaf.origin,
        match,
        sure,
        leaf.warnings,
        untranslated=leaf.is_untranslated,
        features=[leaf.features],
    )


def _summary(pieces: list[Outcome], root: Stretch) -> Outcome:
    sizes = [len(plain(each.parts)) or 1 for each in pieces]

    def mean(values: list[float]) -> float:
        return round(sum(value * size for value, size in zip(values, sizes, strict=True)) / sum(sizes), 3)

    origins = {each.origin for each in pieces}
    origin: Origin = origins.pop() if len(origins) == 1 else "match"
    match = (
        round(root.match.similarity, 3)
        if root.match and origin != "memory"
        else mean([each.match or 0 for each in pieces])
    )
    warnings = [warning for each in pieces for warning in each.warnings]
    features = [own for each in pieces for own in each.features]
    sure, untranslated = mean([each.confidence for each in pieces]), mean([each.untranslated for each in pieces])
    return Outcome([], origin, match or None, sure, warnings, untranslated=untranslated, features=features)


def _without_outer_breaks(parts: Parts) -> Parts:
    """A translation starts and ends with a line break only where its source does, as gettext demands."""
    filled = [
        index for index, part in enumerate(parts) if text_of([part]).strip() or (isinstance(part, Code) and part.native)
    ]
    return stripped(parts[filled[0] : filled[-1] + 1])[1] if filled else []


def _in_the_sources_order(parts: Parts, root: Stretch) -> Parts | None:
    """None if the string is no more valid so. A directive may hide inside a tag or an address, which move freely."""
    codes = codes_of(root.parts)
    if len(codes) != len(codes_of(parts)):
        return None
    parts = [codes.pop(0) if isinstance(part, Code) else part for part in parts]
    return None if _fault(parts, root) else _without_outer_breaks(parts)


def _fault(parts: Parts, root: Stretch) -> str | None:
    """For a string that a program reads. A person's text has had its own check, and stays as it is."""
    unit = root.unit
    if unit.is_branch or not (unit.syntax.grammar or unit.syntax.platform):
        return None
    if not unit.syntax.grammar and all(leaf.origin == "memory" for leaf in root.leaves()) and not _messages(root):
        return None
    if any(code.name == EMPHASIS for code in codes_of(parts)) and not reads_back(parts, unit.syntax):
        return "its emphasis is not whole"
    leading, _, trailing = stripped(unit.source)
    return fault_of(unit, as_in_a_file(joined([leading, *parts, trailing])))


def _messages(root: Stretch) -> set[Code]:
    return {code for code in codes_of(root.parts) if code.inner}


def _within_limit(outcome: Outcome, unit: Unit) -> Outcome:
    if unit.max_length is None or (length := len(plain(outcome.parts))) <= unit.max_length:
        return outcome
    return replace(
        outcome, warnings=[*outcome.warnings, f"too long: {length} characters, of at most {unit.max_length}"]
    )
