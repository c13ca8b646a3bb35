"""Searching for translations of plain sentences with CTranslate2."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
import regex

from nmt.engine.decode.splitting import Pieces, split_long
from nmt.engine.model import case_marks
from nmt.engine.model.architecture import END, MAX_POSITIONS
from nmt.engine.model.card import CARD, COPY_AGAIN, ModelCard
from nmt.engine.model.vocabulary import Vocabulary
from nmt.engine.text import languages
from nmt.system import cuda
from nmt.system.errors import NmtError
from nmt.system.progress import say

BATCH_TOKENS = 4096  # source subwords times beam size
LENGTH_STEP = 8
LENGTH_MARGIN = 10
_SIGN = regex.compile(r"\p{S}")
_SIGN_OR_RARE_LETTER = regex.compile(r"\p{S}|(?![A-Za-z])\p{L}")


class Search(NamedTuple):
    """What the queries of one batch have in common."""

    beam: int
    forbids_repeats: bool
    is_forced: bool
    wants_attention: bool


@dataclass(frozen=True)
class Query:
    text: str
    context: str = ""
    """What follows the text in the model's input, and is not to be translated."""
    wants_attention: bool = False
    forbids_repeats: bool = False
    is_wide: bool = False
    """Whether it gets the wider beam, if the model has one."""
    forced: str | None = None
    """A translation that is known, and only needs its attention."""


@dataclass(frozen=True)
class Hypothesis:
    text: str
    log_probability: float
    """The mean over its subwords."""
    is_cut: bool = False
    """Whether it reached the limit of its length."""
    attention: np.ndarray | None = None
    """[target subwords, source subwords], without the prefix, the context and the end marks."""
    source_ends: tuple[int, ...] = ()
    target_ends: tuple[int, ...] = ()
    """Where each subword ends in its text."""


class Decoder:
    def __init__(self, folder: Path, device: str, beam_size: int | None, int8: bool = False) -> None:
        self.folder, self.card = folder, ModelCard.load(folder / CARD)
        self.beam_size = beam_size or self.card.beam_size
        self.wide_beam = beam_size or max(self.beam_size, self.card.wide_beam)
        try:
            self.card.verify(folder)
            self.vocabulary = Vocabulary.load(folder)
            self._engine = _translator(folder, device, "int8" if int8 else "default")
        except (OSError, RuntimeError, ValueError) as error:
            raise NmtError(f"{folder} cannot be loaded: {error}. {COPY_AGAIN}") from None
        self.device: str = self._engine.device
        self.workers: int = self._engine.num_translators

    @cached_property
    def _characters(self) -> set[str]:
        return set("".join(piece for piece in self.vocabulary.pieces[3:] if len(piece.lstrip("▁")) == 1))

    def can_spell(self, text: str) -> bool:
        """A model from scratch reads any character as bytes, but has seen too few of those to copy them.

        It does translate punctuation, and the letters of a script that its target language does not use.
        """
        text = self.vocabulary.shown(text)
        if self.vocabulary.listed:
            return self._characters.issuperset("".join(self.vocabulary.source.normalize(text).split("▁")))
        limits = self.card.text
        has_one_script = languages.script(limits.source_lang) == languages.script(limits.target_lang)
        copied = _SIGN_OR_RARE_LETTER if has_one_script else _SIGN
        return not any(copied.match(character) for character in set(text) - self._characters)

    def fits(self, query: Query) -> bool:
        return len(self.vocabulary.source_pieces(query.text + query.context)) <= self.card.text.longest_source

    def search(self, queries: list[Query]) -> list[list[Hypothesis]]:
        """Each query's hypotheses, the best first. A text that is longer than any in training is searched in parts."""
        split = [self._split(self.vocabulary.source_pieces(query.text), query) for query in queries]
        sources = [(query, part) for query, parts in zip(queries, split, strict=True) for part in parts]
        found = iter(self._search(sources))
        return [next(found) if len(parts) == 1 else [self._joined([next(found)[0] for _ in parts])] for parts in split]

    def _split(self, pieces: Pieces, query: Query) -> list[Pieces]:
        limits = self.card.text
        if query.forced is not None and len(pieces) < MAX_POSITIONS // 2:
            return [pieces]
        texts = self.vocabulary.texts(pieces) if len(pieces) > limits.longest_source else pieces
        return split_long(pieces, texts, limits.longest_source, limits.usual_source)

    def _search(self, sources: list[tuple[Query, Pieces]], mixes_lengths: bool = True) -> list[list[Hypothesis]]:
        vocabulary = self.vocabulary
        pending: dict[int, tuple[Any, int]] = {}
        lengths = [-(-len(pieces) // LENGTH_STEP) * LENGTH_STEP for _, pieces in sources]
        for length, search, indices in self._batches(sources, lengths, mixes_lengths):
            queries = [sources[index][0] for index in indices]
            forced = (
                [vocabulary.target_pieces(query.forced or "")[: MAX_POSITIONS - 1] for query in queries]
                if search.is_forced
                else None
            )
            inputs = [
                vocabulary.prefix + sources[index][1] + vocabulary.source_pieces(sources[index][0].context)
                for index in indices
            ]
            results = self._engine.translate_batch(
                inputs,
                target_prefix=forced,
                beam_size=search.beam,
                num_hypotheses=search.beam,
                length_penalty=self.card.decode.length_penalty,
                max_input_length=0,
                max_decoding_length=max(map(len, forced)) + 1 if forced else self._limit(length),
                no_repeat_ngram_size=3 * search.forbids_repeats,
                disable_unk=True,
                suppress_sequences=[["<s>"]] if vocabulary.listed else None,
                return_scores=True,
                return_end_token=True,
                return_attention=search.wants_attention,
                asynchronous=True,
            )
            pending.update((index, (result, length)) for index, result in zip(indices, results, strict=True))
        found = [
            self._hypotheses(*source, pending[index][0], self._limit(lengths[index]))
            for index, source in enumerate(sources)
        ]
        # A sentence's limit depends on its own length alone, so that its neighbours cannot change its translation.
        if ran_over := [
            index
            for index, (_, length) in pending.items()
            if length > lengths[index] and any(each.is_cut for each in found[index])
        ]:
            again = self._search([sources[index] for index in ran_over], mixes_lengths=False)
            for index, hypotheses in zip(ran_over, again, strict=True):
                found[index] = hypotheses
        return found

    def _limit(self, length: int) -> int:
        return min(MAX_POSITIONS, int(length * self.card.text.length_ratio) + LENGTH_MARGIN)

    def _batches(
        self, sources: list[tuple[Query, Pieces]], lengths: list[int], mixes_lengths: bool
    ) -> Iterator[tuple[int, Search, list[int]]]:
        """The longest first. A step reads all weights however few sentences it has, so shorter ones fill a batch up."""
        is_few = sum(lengths) < BATCH_TOKENS and any(query.wants_attention for query, _ in sources)
        kinds: dict[Search, list[int]] = defaultdict(list)
        for index in sorted(range(len(sources)), key=lambda index: -lengths[index]):
            query, is_forced = sources[index][0], sources[index][0].forced is not None
            beam = 1 if is_forced else self.wide_beam if query.is_wide else self.beam_size
            # A few sentences are quicker together, even if some get an attention that they do not need.
            kinds[Search(beam, query.forbids_repeats, is_forced, query.wants_attention or is_few)].append(index)
        for kind, indices in kinds.items():
            enough = min(BATCH_TOKENS / kind.beam, sum(lengths) / self.workers if self.workers > 1 else math.inf)
            batch: list[int] = []
            for index in indices:
                longest = lengths[batch[0] if batch else index]
                if batch and ((len(batch) + 1) * longest > enough or (lengths[index] < longest and not mixes_lengths)):
                    yield longest, kind, batch
                    batch = []
                batch.append(index)
            yield lengths[batch[0]], kind, batch

    def _hypotheses(self, query: Query, source: Pieces, pending: Any, limit: int) -> list[Hypothesis]:
        result, vocabulary, found = pending.result(), self.vocabulary, []
        attentions = result.attention if query.wants_attention else []  # each access copies all of it
        for rank, (pieces, score) in enumerate(zip(result.hypotheses, result.scores, strict=True)):
            # CTranslate2 has divided the sum by the length, end mark included, to the power of the penalty.
            mean = score * max(1, len(pieces)) ** (self.card.decode.length_penalty - 1)
            pieces = pieces[:-1] if pieces[-1:] == [vocabulary.pieces[END]] else pieces
            if query.forced is not None:
                pieces = pieces[: len(vocabulary.target_pieces(query.forced))]
            texts = vocabulary.texts(pieces)
            text = "".join(texts)
            if query.wants_attention and pieces:
                first, rows = len(vocabulary.prefix), attentions[rank]
                rows = [*rows[1:], rows[-1]] if self.card.aligns_late else rows
                attention = np.array([row[first : first + len(source)] for row in rows[: len(pieces)]], np.float32)
                attention[[piece in case_marks.PIECES for piece in pieces]] = 0  # a mark has no source word
                found.append(
                    Hypothesis(
                        text, mean, len(pieces) >= limit, attention, _ends(vocabulary.texts(source)), _ends(texts)
                    )
                )
            else:
                found.append(Hypothesis(text, mean, len(pieces) >= limit))
        return found

    def _joined(self, parts: list[Hypothesis]) -> Hypothesis:
        """Tags are placed in such a text without attention."""
        text = languages.joiner(self.card.text.target_lang).join(part.text.strip() for part in parts)
        return Hypothesis(
            text, float(np.mean([part.log_probability for part in parts] or [0])), any(part.is_cut for part in parts)
        )


def _translator(folder: Path, device: str, compute_type: str) -> Any:
    """A GPU is tried first, since with a driver that is too old for it, the first kernel fails."""
    options = {"max_queued_batches": -1, "compute_type": compute_type}
    placement = cuda.ctranslate2_placement(device)
    if placement["device"] == "cuda":
        try:
            translator = ctranslate2.Translator(str(folder), **options, **placement)
            translator.translate_batch([["<unk>"]], max_decoding_length=1)
            return translator
        except RuntimeError as error:
            cause = f"CTranslate2 cannot use the GPU: {error}. An H100 or newer needs driver 570 or later."
            if device == "cuda":
                raise NmtError(f"{cause} Or use the device `cpu` or `auto`.") from None
            say(f"Warning: {cause} The CPU translates.")
    return ctranslate2.Translator(str(folder), **options, **cuda.ctranslate2_placement("cpu"))


def _ends(texts: list[str]) -> tuple[int, ...]:
    return tuple(np.cumsum([len(text) for text in texts]).tolist())
