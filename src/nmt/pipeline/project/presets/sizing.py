"""Choosing the vocabulary, the model and the length of training for a corpus of a given size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from nmt.engine.model.card import ModelCard
from nmt.pipeline.frames.columns import normalize_pairs
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.project.presets import load_preset

SAMPLE_PAIRS = 200_000
RESERVED_PIECES = 259
HELD_OUT_PAIRS = 1500
MAX_MEMORY_PAIRS = 500_000
NEW_PIECES = 2000  # for nmt's own models. A published model spells well enough, and new pieces only set it back
SMALL_CORPUS_PAIRS = 100_000
MIN_STEPS = {2048: 3000, 1024: 800}  # the batch halves to so many tokens, for a run of fewer steps than this
FEW_EPOCHS, MANY_EPOCHS = 6, 25
FINE_TUNING_EPOCHS = 2
FINE_TUNING: dict[str, Any] = {
    "batch_tokens": 1024,
    "learning_rate": 0.003,
    "relative_updates": True,
    "schedule": "linear",
    "clip_norm": 1.0,
    "dev_pairs": 500,
    "keep_checkpoints": 2,
}
GENERAL_WIDTH, ADAPTER_RANK = 512, 32
ADAPTING: dict[str, Any] = {"optimizer": "muon", "learning_rate": 0.001, "label_smoothing": 0.0}


@dataclass(frozen=True)
class Size:
    below_pairs: float
    vocab_size: int
    encoder_layers: int
    decoder_layers: int
    width: int
    feed_forward: int
    batch_tokens: int
    epochs: int
    learning_rate: float
    heads: int = 4
    weight_decay: float = 0.2


SIZES = (
    Size(20_000, 2000, 2, 2, 128, 192, 2048, 30, 0.008),
    Size(SMALL_CORPUS_PAIRS, 6000, 4, 3, 128, 352, 4096, 20, 0.008),
    Size(1_000_000, 16_000, 4, 3, 256, 704, 8192, 10, 0.004),
    Size(math.inf, 32_768, 6, 4, 512, 1408, 25_000, 8, 0.002, heads=8, weight_decay=0.05),
)


@dataclass(frozen=True)
class Survey:
    pairs: int
    sample: pl.DataFrame

    @classmethod
    def of(cls, chunks: Iterable[pl.DataFrame]) -> "Survey":
        pairs, kept = 0, []
        for chunk in chunks:
            if pairs < SAMPLE_PAIRS:
                kept.append(normalize_pairs(chunk))
            pairs += len(chunk)
        sample = pl.concat(kept)
        distinct = sample.unique(maintain_order=True)
        return cls(pairs * len(distinct) // len(sample), distinct)

    @property
    def target_tokens(self) -> float:
        return self.pairs * (1 + int(self.sample["target"].str.len_bytes().sum()) / len(self.sample) / 3.5)

    def epochs(self, train: Train) -> float:
        return train.max_steps * train.batch_tokens / self.target_tokens

    def vocab_size(self, wanted: int) -> int:
        """`wanted`, moved into the range that this text can fill even after cleaning has taken its share."""
        texts = pl.concat([self.sample["source"], self.sample["target"]])
        words = texts.str.split(" ").explode(empty_as_null=False).unique()
        alphabet = len(set(words.str.join("").item()))
        parts = words.str.to_lowercase().str.extract_all(r"\p{L}{2,4}")
        merges = len(set(parts.explode(empty_as_null=False).drop_nulls())) // 2
        return max(
            300,
            RESERVED_PIECES + alphabet + min(merges, max(alphabet // 2, wanted - RESERVED_PIECES - alphabet)),
        )


def held_out_shares(pairs: float) -> dict[str, float]:
    share = float(f"{min(0.1, HELD_OUT_PAIRS / pairs):.1g}")
    return {"dev": share, "test": share, "gate": min(0.05, share)}


def sized_sections(survey: Survey) -> dict[str, Any]:
    """Every section of params.yaml but `data`, for training from scratch."""
    size = next(size for size in SIZES if survey.pairs < size.below_pairs)
    sections = load_preset("sample")[0].model_dump(exclude={"data"})
    sections["clean"]["held_out"] |= held_out_shares(survey.pairs)
    sections["decode"]["beam_size"] = "auto"
    sections["subwords"]["vocab_size"] = survey.vocab_size(size.vocab_size)
    for name in ("model", "train"):
        sections[name] |= {key: value for key, value in vars(size).items() if key in sections[name]}
    sections["train"] |= schedule_for(max(200, int(round(size.epochs * survey.target_tokens / size.batch_tokens, -2))))
    return sections


def dropout_for(survey: Survey, train: Train) -> dict[str, float]:
    """It only slows a model that sees its text a few times, and helps one that could learn it by heart."""
    epochs = survey.epochs(train)
    if epochs < FEW_EPOCHS:
        return {"dropout": 0.0}
    return {"dropout": 0.2 if survey.pairs < SMALL_CORPUS_PAIRS and epochs >= MANY_EPOCHS else 0.1}


def schedule_for(steps: int, is_fine_tuning: bool = False) -> dict[str, int]:
    if is_fine_tuning:  # a large model's checkpoints are slow to score and to store
        return {"max_steps": steps, "warmup_steps": steps // 20, "checkpoint_every": min(2000, -(-steps // 4))}
    return {
        "max_steps": steps,
        "warmup_steps": min(steps // 4, max(100, steps // 50)),
        "checkpoint_every": max(min(100, -(-steps // 4)), -(-steps // 10)),
    }


def batch_for(tokens: float, largest: int) -> int:
    """The batch for a run of so many tokens. A short run learns more from many small steps."""
    batch = largest
    for least_tokens, wanted_steps in MIN_STEPS.items():
        while tokens / batch < wanted_steps and batch >= 2 * least_tokens:
            batch //= 2
    return batch


def is_general(card: ModelCard) -> bool:
    """Whether a model is large enough to know text beyond one domain, which fine-tuning should keep."""
    return card.model.width >= GENERAL_WIDTH and card.engine.translates


def fine_tuning_sections(survey: Survey, card: ModelCard) -> dict[str, Any]:
    """The same, for training that starts from the model of this card."""
    sections = sized_sections(survey)
    steps = max(100, int(round(FINE_TUNING_EPOCHS * survey.target_tokens / FINE_TUNING["batch_tokens"], -1)))
    return sections | {
        "subwords": {},
        "model": card.model.model_dump() | {"dropout": 0.0, "word_dropout": 0.0},
        "train": FINE_TUNING | (ADAPTING if is_general(card) else {}) | schedule_for(steps, is_fine_tuning=True),
        "warm_start": {"adapter_rank": ADAPTER_RANK} if is_general(card) else {},
        "select": {"average": []},
        "decode": card.decode.model_dump() | {"beam_size": "auto"},
    }
