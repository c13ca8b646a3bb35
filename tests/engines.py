"""The real engine around a stand-in for the model, whose answers a test chooses."""

import random
import re
from types import SimpleNamespace

import numpy as np

from nmt.engine.decode.decoder import Hypothesis
from nmt.engine.formats.base.pairs import chunk_of
from nmt.engine.memory.glossary import Glossary
from nmt.engine.memory.memory import Memory, Preparation, entries_of
from nmt.engine.model.card import ModelCard, Skills, TextLimits
from nmt.engine.model.settings import Decode, Model
from nmt.engine.text.units import Outcome
from nmt.engine.translation.documents import Summary, translate_file
from nmt.engine.translation.engine import Engine


class ScriptedDecoder:
    beam_size = wide_beam = 1
    vocabulary = SimpleNamespace(has_case_marks=True, rarity=lambda word: sum(map(str.isupper, word)))

    def __init__(self, answer, target_lang, skills, unknown):
        """It cannot spell the characters in `unknown`, and each word is one subword."""
        limits = TextLimits(
            source_lang="en",
            target_lang=target_lang,
            normalize=True,
            longest_source=99,
            usual_source=50,
            length_ratio=2,
        )
        self.card = ModelCard(
            text=limits, model=Model(), decode=Decode(), vocab_size=0, steps=[], engine=Skills(**skills)
        )
        self.answer, self.inputs, self.unknown = answer, [], set(unknown)

    def can_spell(self, text):
        return self.unknown.isdisjoint(text)

    def fits(self, query):
        return len((query.text + query.context).split()) <= self.card.text.longest_source

    def search(self, queries):
        self.inputs += [query.text + query.context for query in queries if query.forced is None]
        answers = [query.forced or self.answer(query.text) for query in queries]
        return [[each if isinstance(each, Hypothesis) else Hypothesis(f" {each}", -0.2)] for each in answers]


def engine(answer, memory=(), glossary=(), target_lang="de", unknown="", **skills):
    decoder = ScriptedDecoder(answer, target_lang, {"stand_ins": True} | skills, unknown)
    entries = entries_of([chunk_of(list(memory))], Preparation())
    return Engine(decoder, Memory(Preparation()).with_entries(entries), Glossary(glossary))


def word_for_word(**words):
    return lambda text: re.sub(r"[A-Za-z]+", lambda word: words.get(word[0], word[0]), text)


JUNK = [*"rot Hund , . % %s %x { } {y} <b> </i> < & $ [1] [1] [2] [9] [1- [N1] 2] l' ' 5 😀 ‖".split(), "\n"]


def bad_model(seed):
    chance = random.Random(seed)

    def answer(text):
        pieces = [
            chance.choice(["", " ", " "]) + chance.choice(JUNK + text.split()) for _ in range(chance.randrange(12))
        ]
        ends, width = tuple(np.cumsum(list(map(len, pieces))).tolist()), len(text) + 1
        attention = np.random.RandomState(seed).rand(len(pieces), width) if pieces and seed % 2 else None
        return Hypothesis("".join(pieces), -1, False, attention, tuple(range(1, width + 1)), ends)

    return answer


GERMAN = {
    "Open": "Öffne",
    "the": "die",
    "file": "Datei",
    "files": "Dateien",
    "One": "Eine",
    "Help": "Hilfe",
    "now": "jetzt",
}


def translated(path, target_lang="de"):
    own = engine(lambda text: re.sub(r"\w+", lambda word: GERMAN.get(word[0], word[0]), text))
    return translate_file(path, path.name, ("en", target_lang), own.translate_units, Summary())


def unchanged(path):
    def identity(units):
        return [Outcome(unit.syntax.refine(unit.source)) for unit in units]

    return translate_file(path, path.name, ("en", "en"), identity, Summary())
