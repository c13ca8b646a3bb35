"""General text, by which fine-tuning keeps what the starting model knew, and is checked for it."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl
from babel.core import get_global

from nmt.engine.text.languages import base, script
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus.sources.download import Checksum, fetch
from nmt.pipeline.corpus.sources.reading import read_corpus
from nmt.pipeline.frames.columns import normalize_pairs
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus, Location
from nmt.system.errors import NmtError, TransientError
from nmt.system.storage import sha256

# News in 128 languages, under CC BY-SA 4.0 (Federmann, Kocmi and Xin 2022).
NTREX = "https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a6/NTREX-128/newstest2019-{}.txt"
_NAMES = {
    "en": "src.eng",
    "ar": "ref.arb",
    "az": "ref.aze-Latn",
    "no": "ref.nob",
    "sr-Cyrl": "ref.srp-Cyrl",
    "sr-Latn": "ref.srp-Latn",
    "zh-Hans": "ref.zho-CN",
    "zh-Hant": "ref.zho-TW",
}
_CHECKSUMS = {  # with one, a copy is found anywhere in NMT_MIRROR
    "src.eng": "389e8f5796c66db4f646dfad33e1ec622d74767af5ef112b42a1f2cd814df3cc",
    "ref.deu": "259d7406a07b63e6b5b9c4a22fb76b85e2578a3fa0a4e541a50f4f7348e5c1b2",
}
GENERAL = "general"
HELD_OUT_PAIRS = 300  # for `select`, and as many for the report and the gate
REPLAY_SHARE = 0.12
MIN_PAIRS, MAX_PAIRS = 40, 20_000


def published_corpus(project: Project, languages: tuple[str, str]) -> tuple[Corpus | None, str]:
    """NTREX for these languages, fetched and pinned, and what to tell the user."""
    files = []
    for language in languages:
        try:
            files.append(_published_side(project, language))
        except NmtError as error:
            cause = "could not be downloaded" if isinstance(error, TransientError) else f"has no {language}"
            return None, (
                f"NTREX's general text {cause}, so nothing will show what fine-tuning forgets. "
                "Name some of your own under warm_start.general."
            )
    return Corpus(files=files), "NTREX's news (CC BY-SA 4.0) keeps it good at general text."


def _published_side(project: Project, language: str) -> Location:
    own = _NAMES.get(f"{base(language)}-{script(language)}") or _NAMES.get(base(language))
    codes = [code for code, short in get_global("language_aliases").items() if short == base(language) and code[2:]]
    for name in [own] if own else [f"ref.{code}" for code in codes or [base(language)]]:
        known = _CHECKSUMS.get(name)
        try:
            path = fetch(NTREX.format(name), Checksum("sha256", known) if known else None, project.downloads)
        except TransientError:
            raise
        except NmtError:  # a language may have several codes
            continue
        return Location(url=NTREX.format(name), sha256=sha256(path))
    raise NmtError(f"NTREX has no {language}.")


@dataclass(frozen=True)
class GeneralText:
    """Cut by position, so that the parts share no article."""

    replayed: pl.DataFrame
    dev: pl.DataFrame
    guard: pl.DataFrame

    @classmethod
    def read(cls, project: Project, corpus: Corpus, languages: tuple[str, str]) -> Self:
        pairs = pl.DataFrame(schema={"source": pl.String, "target": pl.String})
        for chunk in read_corpus(corpus, *languages, project, Counter()):
            pairs = pl.concat([pairs, chunk.select(pairs.columns)]).head(MAX_PAIRS)
        if len(pairs := pairs.unique("source", keep="first", maintain_order=True)) < MIN_PAIRS:
            raise NmtError(f"it has only {len(pairs)} distinct pairs. Give at least {MIN_PAIRS}, and better 2,000.")
        size = min(HELD_OUT_PAIRS, len(pairs) // 4)
        return cls(pairs[: -2 * size], pairs[-2 * size : -size], pairs[-size:])

    def save(self, folder: Path) -> None:
        self.dev.write_parquet(folder / f"{GENERAL}.dev.parquet")
        self.guard.write_parquet(folder / f"{GENERAL}.guard.parquet")

    def replay(self, start: Path, device: str, own_bytes: int) -> pl.DataFrame:
        """Pairs to add to sources of that size. The starting model translates them: references would teach it anew."""
        mean = int(self.replayed["source"].str.len_bytes().sum()) / len(self.replayed)
        count = max(1, round(own_bytes * REPLAY_SHARE / (1 - REPLAY_SHARE) / mean))
        sources = self.replayed["source"].head(count)
        engine = replace(Engine.load(start, device, beam_size=1, with_memory=False), retries=False)
        targets = [each.text for each in engine.translate(sources.to_list())]
        pairs = normalize_pairs(pl.DataFrame({"source": sources, "target": pl.Series(targets, dtype=pl.String)}))
        return pairs[[row % len(pairs) for row in range(count)]]


def held_out_general(folder: Path, split: str) -> pl.DataFrame | None:
    """`folder` is data/tokenized, and `split` is dev or guard."""
    path = folder / f"{GENERAL}.{split}.parquet"
    return pl.read_parquet(path, glob=False) if path.exists() else None
