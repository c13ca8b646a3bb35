"""The account of cleaning: for each corpus, what was read, what was kept, and where the rest went."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Literal

from pydantic import BaseModel

from nmt.engine.formats.base.trust import Trust, described
from nmt.pipeline.project.params.cleaning import EMPTY, FILTERS, OWN_RULE
from nmt.system.settings import rare
from nmt.system.storage import Record
from nmt.system.tables import table

HELD_OUT = {"dev": "held out for dev", "test": "held out for test", "gate": "held out for the gate"}
LEAK = "also in a held-out set"
BACK_TRANSLATED = "⁂ "  # starts each source that a model wrote, so that training can tell it from real text
DROPPED = "dropped.jsonl"  # in data/clean
EXAMPLES_PER_RULE = 10
EXAMPLE_CHARACTERS = 300


def rules_in_order(own: Iterable[str]) -> list[str]:
    """`own` are the rules of the user's commands."""
    return [
        EMPTY,
        *(each.name for each in FILTERS.values()),
        *dict.fromkeys(own),
        "duplicate",
        LEAK,
        *HELD_OUT.values(),
    ]


class Amount(BaseModel):
    pairs: int = 0
    words: int = 0
    bytes: int = 0


class Example(BaseModel):
    pair: int
    """Its place in the corpus, from 1: its line in the output of `nmt pairs`."""
    source: str
    target: str


class Dropped(Amount):
    examples: list[Example] = []


class CorpusCounts(BaseModel):
    """`kept` and all of `dropped` add up to `read`. Words and bytes are of both sides, normalised."""

    name: str
    read: Amount = Amount()
    kept: Amount = Amount()
    dropped: dict[str, Dropped] = {}
    synthetic: Literal["back-translated", "distilled"] | None = None
    trust: dict[Trust, int] = {}
    """How many of the pairs that were read have each. A folder may hold files of several formats."""

    @property
    def described_trust(self) -> str:
        return described(self.trust)

    @property
    def is_machine_text(self) -> bool:
        return bool(self.synthetic) or "machine" in self.trust


class ScoredExample(BaseModel):
    source: str
    target: str
    similarity: float


class Similarities(BaseModel):
    threshold: float
    counts: list[int]
    """Of the pairs in each twentieth from 0 to 1."""
    below: list[ScoredExample]
    above: list[ScoredExample]
    """The pairs nearest to the threshold."""


class CleanManifest(Record):
    source_lang: str
    target_lang: str
    normalize: bool
    corpora: list[CorpusCounts]
    """In the order in which they stand in the training files."""
    dev_pairs: int
    test_pairs: dict[str, int]
    gate_pairs: int
    dev_sets: dict[str, int] = rare({})
    """Where there are several, their sizes, in their order."""
    similarities: Similarities | None = None

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang

    @property
    def pairs_of_people(self) -> int:
        """How many training pairs no machine wrote. They come first."""
        return sum(corpus.kept.pairs for corpus in self.corpora if not corpus.is_machine_text)

    def approved_spans(self) -> list[range]:
        """Where the corpora stand whose text is mostly approved."""
        ends = accumulate(corpus.kept.pairs for corpus in self.corpora)
        return [
            range(end - corpus.kept.pairs, end)
            for corpus, end in zip(self.corpora, ends, strict=True)
            if not corpus.is_machine_text and 2 * corpus.trust.get("approved", 0) >= sum(corpus.trust.values())
        ]

    def rules(self) -> list[str]:
        """Those that dropped a pair, in the order in which they apply."""
        met = [rule for corpus in self.corpora for rule in corpus.dropped]
        rules = rules_in_order(rule for rule in met if rule.startswith(OWN_RULE))
        return sorted(set(met) - set(rules)) + [rule for rule in rules if rule in met]

    def table(self) -> str:
        rows = [
            ["", *(corpus.name + (f" ({corpus.synthetic})" if corpus.synthetic else "") for corpus in self.corpora)],
            ["trust", *(corpus.described_trust for corpus in self.corpora)],
            ["read", *(f"{corpus.read.pairs:,}" for corpus in self.corpora)],
        ]
        rows += [
            [f"- {rule}", *(f"{corpus.dropped.get(rule, Amount()).pairs:,}" for corpus in self.corpora)]
            for rule in self.rules()
        ]
        rows.append(["kept", *(f"{corpus.kept.pairs:,}" for corpus in self.corpora)])
        note = "\nThe gate is the test that a retrained model must pass to replace the one in production."
        return table(rows) + note * bool(self.gate_pairs)

    def examples(self) -> str:
        lines = []
        for corpus in self.corpora:
            for rule, dropped in corpus.dropped.items():
                if rule in HELD_OUT.values():
                    continue
                lines.append(f"## {corpus.name}: {rule} ({dropped.pairs:,})\n")
                lines += [f"{each.pair:>9}  {each.source}\n{'':>9}  {each.target}\n" for each in dropped.examples]
        return "\n".join(lines)
