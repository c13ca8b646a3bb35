"""Choosing the vocabulary, the model and the length of training for a corpus of a given size."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from nmt.project.presets import load_preset
from nmt.text.normalize import normalize_pairs

SAMPLE_PAIRS = 200_000
RESERVED_PIECES = 259
HELD_OUT_PAIRS = 1500


@dataclass(frozen=True)
class Size:
    below_pairs: float
    vocab_size: int
    layers: int
    width: int
    feed_forward: int
    batch_tokens: int
    epochs: int
    learning_rate: float


SIZES = (
    Size(20_000, 2000, 2, 128, 256, 2048, 20, 0.008),
    Size(100_000, 6000, 4, 128, 256, 4096, 15, 0.008),
    Size(1_000_000, 16_000, 4, 256, 1024, 8192, 12, 0.004),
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

    def vocab_size(self, wanted: int) -> int:
        """`wanted`, moved into the range that this text can fill even after cleaning has taken its share."""
        texts = pl.concat([self.sample["source"], self.sample["target"]])
        words = texts.str.split(" ").explode(empty_as_null=False).unique()
        alphabet = len(set(words.str.join("").item()))
        merges = len(set(words.str.extract_all(r"\p{L}{2,4}").explode(empty_as_null=False).drop_nulls())) // 2
        return max(
            300,
            RESERVED_PIECES + alphabet + min(merges, max(alphabet // 2, wanted - RESERVED_PIECES - alphabet)),
        )


def sized_sections(survey: Survey) -> dict[str, Any]:
    """Every section of params.yaml but `data`."""
    size = next((size for size in SIZES if survey.pairs < size.below_pairs), None)
    sections = load_preset("sample" if size else "wmt14-base")[0].model_dump(exclude={"data"})
    share = float(f"{min(0.1, HELD_OUT_PAIRS / survey.pairs):.1g}")
    sections["clean"]["held_out"] |= {"dev": share, "test": share, "gate": min(0.05, share)}
    if size:
        tokens = survey.pairs * (1 + int(survey.sample["target"].str.len_bytes().sum()) / len(survey.sample) / 3.5)
        steps = max(200, int(round(size.epochs * tokens / size.batch_tokens, -2)))
        sections["subwords"] = {"vocab_size": survey.vocab_size(size.vocab_size)}
        sections["model"] |= {
            "encoder_layers": size.layers,
            "decoder_layers": size.layers,
            "width": size.width,
            "feed_forward": size.feed_forward,
        }
        sections["train"] |= {
            "max_steps": steps,
            "batch_tokens": size.batch_tokens,
            "learning_rate": size.learning_rate,
            "warmup_steps": min(steps // 4, max(100, steps // 50)),
            "checkpoint_every": max(100, steps // 10),
        }
    return sections
