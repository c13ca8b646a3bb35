"""Which pairs are held out, and which text a direction must not train on because another one holds it out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from nmt.engine.text.languages import match
from nmt.pipeline.corpus.sources.shared import OwnPart, own_parts
from nmt.pipeline.corpus.tokens import SIDES
from nmt.pipeline.frames import folding
from nmt.pipeline.frames.columns import normalize_texts
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus, Split
from nmt.pipeline.project.params.schema import Params
from nmt.system.progress import collected_notes

OTHERS = "others.parquet"  # in data/raw
SETS = ("dev", "test", "gate")
SCORED: tuple[Split, ...] = ("dev", "test")


def keys_of(texts: pl.Series, normalize: bool = True) -> pl.Series:
    """Equal for texts that differ only in case and punctuation."""
    normalized = normalize_texts(texts) if normalize else texts
    return folding.keys(normalized, folding.fold(normalized))


def split_hashes(keys: pl.Series) -> pl.Series:
    """A number in [0, 1) for each."""
    return pl.Series(folding.checksums(keys) * np.uint32(0x9E3779B1) / 2**32, dtype=pl.Float32)


def in_share(hashes: pl.Expr, name: str, share: float) -> pl.Expr:
    """Each set has its own third of the hashes, so changing one share moves no pair between sets."""
    start = SETS.index(name) / len(SETS)
    return hashes.is_between(start, start + share, "left")


@dataclass(frozen=True)
class Foreign:
    """A corpus of which another direction holds out all, or some shares."""

    params: Params
    part: OwnPart
    shares: dict[str, float] | None = None

    def held_out(self) -> Iterator[pl.DataFrame]:
        clean = self.params.clean
        for chunk in self.part.read(Counter()):
            if self.shares:
                hashes = pl.lit(split_hashes(keys_of(chunk[clean.held_out.side], clean.normalize)))
                yield chunk.filter(pl.any_horizontal(in_share(hashes, *each) for each in self.shares.items()))
            else:
                yield chunk


def foreign_corpora(project: Project, params: Params) -> list[Foreign]:
    found = []
    for name, member in params.family.items():
        other = member.among(params.family, params.usual_source)
        if name == params.data.direction or not _common_sides(params, other):
            continue
        found += [Foreign(other, part) for split in SCORED for part in own_parts(project, other, split).values()]
        if (shares := _shares(project, other)) and not _holds_out_as_much(project, params, other, shares):
            parts = own_parts(project, other, "train").values()
            found += [Foreign(other, part, shares) for part in parts if _is_lasting(part)]
    return found


def foreign_texts(project: Project, params: Params) -> pl.DataFrame:
    """With the side of this direction on which each must not stand."""
    texts = [pl.DataFrame(schema={"side": pl.String, "text": pl.String})]
    with collected_notes():  # their own directions say them
        for foreign in foreign_corpora(project, params):
            sides = _common_sides(params, foreign.params)
            texts += [
                chunk.select(side=pl.lit(own), text=theirs) for chunk in foreign.held_out() for own, theirs in sides
            ]
    return pl.concat(texts).unique().sort("side", "text").rechunk()


def _is_lasting(part: OwnPart) -> bool:
    """Corrections come every day, and must not rerun other directions."""
    corpus = part.corpus
    is_missing = corpus.optional and not part.project.users_path(corpus.files[0].path or "").is_file()
    return _is_split(corpus) and not is_missing


def _is_split(corpus: Corpus) -> bool:
    return not (corpus.is_corrections or corpus.is_machine_text)


def _common_sides(params: Params, other: Params) -> list[tuple[str, str]]:
    own, theirs = (dict(zip(SIDES, each.data.languages, strict=True)) for each in (params, other))
    return [(side, their_side) for side in SIDES for their_side in SIDES if match(own[side], theirs[their_side])]


def _shares(project: Project, params: Params) -> dict[str, float]:
    """Of the sets that no corpus is given for."""
    return {split: getattr(params.clean.held_out, split) for split in SCORED if not own_parts(project, params, split)}


def _holds_out_as_much(project: Project, params: Params, other: Params, shares: dict[str, float]) -> bool:
    """Then the hashes alone make the two agree, and neither depends on the other's training corpora."""
    own, common = _shares(project, params), _common_sides(params, other)
    sides = (SIDES[params.data.side_of(corpus)] for corpus in params.data.train if corpus.language)
    corpora, theirs = ([each.files for each in side.data.train if _is_split(each)] for side in (params, other))
    return (
        (len(common) == 1 or corpora == theirs)  # or else the side that is not hashed could leak
        and (params.clean.held_out.side, other.clean.held_out.side) in common
        and params.clean.normalize == other.clean.normalize
        and all(own.get(name, 0) >= share for name, share in shares.items())
        and dict(common).keys().isdisjoint(sides)  # text in one language is not split
        and not any(corpus.trust == "machine" for corpus in params.data.train)  # nor is a machine's
    )
