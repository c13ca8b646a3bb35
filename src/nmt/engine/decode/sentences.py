"""Translating sentences with the model: a first search, and up to two more for those that fail a check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import regex
from rapidfuzz import fuzz

from nmt.engine.decode.checks import Fault, Problem, changed_numbers, lost_signs
from nmt.engine.decode.decoder import Decoder, Hypothesis, Query
from nmt.engine.decode.drafts import Draft
from nmt.engine.decode.prompts import Prompt, match_context
from nmt.engine.decode.recasing import in_usual_case
from nmt.engine.memory.glossary import Term
from nmt.engine.memory.memory import NearMatch
from nmt.engine.text.doubts import Cause, Doubt
from nmt.engine.text.markup import Syntax
from nmt.engine.text.masking import WORD, Masked

MAX_WORDS_FOR_ONE = 2
CLOSE_MATCH = 0.85


@dataclass
class Sentence:
    source: Masked
    syntax: Syntax
    terms: list[Term]
    match: NearMatch | None = None
    rank: int = 0
    drafts: list[Draft] = field(default_factory=list)
    shows_match: bool = False
    disagreement: float = 0.0
    """How far the first search's other hypotheses are from its best, from 0 to 1."""

    @property
    def best(self) -> Draft:
        return min(self.drafts, key=lambda draft: draft.cost)

    @property
    def is_copied(self) -> bool:
        """Whether the translation is the source, and that has a word that is no term or name."""
        text, starts = self.source.text, [0, *(term.end for term in self.terms)]
        rest = " ".join(
            text[start:end] for start, end in zip(starts, [*(term.start for term in self.terms), None], strict=True)
        )
        return WORD.findall(self.best.text.lower()) == WORD.findall(text.lower()) and bool(
            regex.search(r"\p{Ll}{3}", rest)
        )

    @property
    def is_close_to_match(self) -> bool:
        return self.shows_match and self.match is not None and self.match.similarity >= CLOSE_MATCH

    @property
    def is_one_word(self) -> bool:
        return self.source.text.isalpha() and len(regex.findall(r"[\p{Lu}\p{Ll}]", self.source.text)) > 1


def translate_sentences(decoder: Decoder, sentences: list[Sentence], retries: bool = True) -> None:
    for sentence, prompt, found in _search(decoder, sentences, _first_try):
        best, *others = _ranked(sentence, found)
        sentence.disagreement = sum(1 - likeness(best.text, other.text) for other in others) / max(1, len(others))
        _add_drafts(sentence, prompt, [best, *others][min(sentence.rank, len(others)) :])
    if retries and decoder.wide_beam > decoder.beam_size:
        failed = [sentence for sentence in sentences if sentence.best.cost and not sentence.is_close_to_match]
        for sentence, _, found in _search(decoder, failed, _wider_try):
            _add_drafts(sentence, sentence.drafts[0].prompt, found)
    failed = [sentence for sentence in sentences if sentence.best.cost and retries]
    for sentence, prompt, found in _search(decoder, failed, _second_try):
        _add_drafts(sentence, prompt, found)


def _search(
    decoder: Decoder, sentences: list[Sentence], attempt: Callable[[Decoder, Sentence], tuple[Prompt, Query]]
) -> Iterator[tuple[Sentence, Prompt, list[Hypothesis]]]:
    tries = [attempt(decoder, sentence) for sentence in sentences]
    distinct = list(dict.fromkeys(query for _, query in tries))
    found = dict(zip(distinct, decoder.search(distinct), strict=True))
    return ((sentence, prompt, found[query]) for sentence, (prompt, query) in zip(sentences, tries, strict=True))


def _add_drafts(sentence: Sentence, prompt: Prompt, hypotheses: list[Hypothesis]) -> None:
    """Up to the first one without a fault."""
    for hypothesis in hypotheses:
        sentence.drafts.append(_draft(sentence, prompt, hypothesis))
        if not sentence.drafts[-1].cost:
            break


def likeness(one: str, other: str) -> float:
    return fuzz.ratio(one.strip(), other.strip()) / 100


def _ranked(sentence: Sentence, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """A model rewords more of a close match than it needs to, so a hypothesis gains by staying near it."""
    if not (sentence.is_close_to_match and (match := sentence.match)):
        return hypotheses
    return sorted(hypotheses, key=lambda each: -each.log_probability - likeness(each.text, match.target.text))


def _draft(sentence: Sentence, prompt: Prompt, hypothesis: Hypothesis) -> Draft:
    if sentence.is_one_word:  # a model that knows only sentences likes to make one of it
        hypothesis = replace(hypothesis, text=hypothesis.text.rstrip(".!? ") or hypothesis.text)
    draft = Draft.of(prompt, hypothesis, sentence.terms, sentence.syntax)
    if sentence.is_one_word and hypothesis.text.count(" ") > MAX_WORDS_FOR_ONE:
        draft.faults.append(Fault(Problem.WORDY, Doubt(Cause.LENGTH)))
    return draft


def _prompt(decoder: Decoder, sentence: Sentence, as_written: bool) -> Prompt:
    source = sentence.source
    shown = in_usual_case(source.text, decoder.vocabulary)
    prompt = Prompt(source, recased=shown)
    prompt.show_placeholders(as_written and all(decoder.can_spell(code.text) for code in source.placeholders))
    for term in sentence.terms:
        if (term.is_fixed and not term.is_name) or not decoder.can_spell(term.target):
            prompt.hide(term.start, term.end, term.target)
    if not decoder.can_spell(shown):
        for word in regex.finditer(r"\w+|[^\w\s]+", source.text):
            if not decoder.can_spell(shown[slice(*word.span())]):
                prompt.hide(word.start(), word.end(), word[0])
    return prompt


def _first_try(decoder: Decoder, sentence: Sentence) -> tuple[Prompt, Query]:
    """A model that was not taught stand-ins may know its own placeholders, and so sees them as they are written."""
    taught = decoder.card.engine
    prompt = _prompt(decoder, sentence, as_written=not taught.stand_ins)
    for term in sentence.terms:
        prompt.show_term(term, taught.terms)
    query = Query(prompt.written()[0], wants_attention=prompt.needs_attention)
    if sentence.match and taught.matches and not prompt.is_lowered:
        with_match = replace(query, context=match_context(sentence.match.target.text))
        sentence.shows_match = decoder.fits(with_match)
        query = with_match if sentence.shows_match else query
    return prompt, replace(query, is_wide=sentence.is_close_to_match or sentence.rank > 0)


def _wider_try(decoder: Decoder, sentence: Sentence) -> tuple[Prompt, Query]:
    prompt, query = _first_try(decoder, sentence)
    return prompt, replace(query, is_wide=True)


def _second_try(decoder: Decoder, sentence: Sentence) -> tuple[Prompt, Query]:
    """Without the match, and with a stand-in for whatever the model got wrong."""
    draft, prompt = sentence.best, _prompt(decoder, sentence, as_written=False)
    problems = {fault.problem for fault in draft.faults}
    for term in sentence.terms:
        if term.is_used(draft.text):
            prompt.show_term(term, decoder.card.engine.terms)
        else:
            prompt.hide(term.start, term.end, term.target)
    prompt.hide_numbers(changed_numbers(sentence.source.text, draft.text))
    prompt.hide_signs(lost_signs(sentence.source.text, draft.text))
    text = prompt.written()[0]
    return prompt, Query(
        f"{text[:1].upper()}{text[1:]}." if Problem.WORDY in problems else text,
        wants_attention=prompt.needs_attention,
        forbids_repeats=not problems.isdisjoint({Problem.REPETITION, Problem.CUT}),
        is_wide=True,
    )
