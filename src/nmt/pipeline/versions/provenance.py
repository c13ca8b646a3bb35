"""Where a model came from, and the model card that says so. Neither holds any text of a corpus."""

from contextlib import suppress
from typing import Self

from pydantic import BaseModel

from nmt.engine.metrics.scoring import Scores
from nmt.engine.model.architecture import parameter_count
from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.text.languages import base, english_name
from nmt.pipeline.corpus.cleaning.counts import CleanManifest
from nmt.pipeline.corpus.sources.hub import licence_of
from nmt.pipeline.evaluation.sets import SCORES, Results
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import NmtError
from nmt.system.storage import MANIFEST, sha256
from nmt.system.tables import markdown


class Source(BaseModel):
    name: str
    trust: str
    pairs: int


class Start(BaseModel):
    name: str
    revision: str | None = None
    """Only a model from Hugging Face has one."""

    def licence(self) -> str | None:
        with suppress(NmtError):
            return licence_of(self.name, self.revision) if self.revision else None
        return None


class Provenance(BaseModel):
    corpora: list[Source] = []
    scores: dict[str, Scores] = {}
    start: Start | None = None

    @classmethod
    def of(cls, run: Project, params: Params, ancestor: Self | None = None) -> Self:
        """Of the selected model. `ancestor` is that of the version which it has started from."""
        found, given = cls(), params.warm_start
        if ancestor:
            found.start = ancestor.start
        elif given.model:  # a folder's path would say more of its owner than of the model
            name = given.model if given.revision else run.users_path(given.model).resolve().name
            found.start = Start(name=name, revision=given.revision)
        with suppress(NmtError):
            for each in CleanManifest.load(run.clean / MANIFEST).corpora:
                found.corpora.append(Source(name=each.name, trust=each.described_trust, pairs=each.kept.pairs))
            if (results := Results.load(run.evaluation / SCORES)).model == sha256(run.selected / CARD):
                found.scores = results.test
        return found


def model_card(card: ModelCard, provenance: Provenance, usage: str, has_memory: bool) -> str:
    """README.md, with the front matter that Hugging Face reads."""
    languages, start = (card.text.source_lang, card.text.target_lang), provenance.start
    source, target = map(english_name, languages)
    front = ["---", "language: [{!r}, {!r}]".format(*map(base, languages)), "pipeline_tag: translation"]
    front += [f"base_model: {start.name}"] if start and start.revision else []
    model = card.model
    parts = [
        "\n".join([*front, "---"]),
        f"# {source} to {target} ({' → '.join(languages)})",
        f"A Transformer of {parameter_count(model, card.vocab_size):,} parameters, with {model.encoder_layers} encoder "
        f"and {model.decoder_layers} decoder layers of width {model.width}, trained with nmt. {_origin(start)}",
        f"## Use\n\n{usage}",
        f"## Training data\n\n{_corpora(provenance)}",
        f"## Scores\n\n{_scores(provenance, card)}",
        f"## Limits\n\n{_limits(card, has_memory)}",
    ]
    return "\n\n".join(parts) + "\n"


def _origin(start: Start | None) -> str:
    if not start:
        return "No starting model is on record for it."
    licence = start.licence()
    terms = (
        f"whose licence is {licence}"
        if licence
        else "whose licence nmt could not look up: check it before you share this"
    )
    return f"It was fine-tuned from {start.name}, {terms}."


def _corpora(provenance: Provenance) -> str:
    if not provenance.corpora:
        return "Its corpora were not on record when it was exported."
    rows = [["corpus", "trust", "pairs"], *([each.name, each.trust, f"{each.pairs:,}"] for each in provenance.corpora)]
    legend = "People have reviewed approved text. Found text was collected, and machine text was written by a model."
    return f"{markdown(rows)}\n\n{legend} Each corpus has terms of its own."


def _scores(provenance: Provenance, card: ModelCard) -> str:
    if not provenance.scores:
        return "It had not been scored when it was exported."
    rows = [["test set", "sentences", "metric", "score", "signature"]]
    for name, scores in provenance.scores.items():
        for each in scores.by_metric().values():
            rows.append([name, f"{scores.sentences:,}", each.label, each.figures, each.signature])
    memory = ", and with its translation memory" if card.memory is not None else ""
    method = f"The intervals are of 95%. The scores are of nmt's engine at beam {card.beam_size}{memory}."
    return f"{markdown(rows)}\n\n{method}"


def _limits(card: ModelCard, has_memory: bool) -> str:
    limits = [
        "It was trained and scored on the text above, and may do much worse on other kinds.",
        f"It translates one sentence at a time, and has seen none of over {card.text.longest_source} subwords.",
        "It can drop, add or change words and numbers. Have a person check what matters.",
        "Tags, placeholders, terms and the checks of a translation need nmt itself.",
        "A model can repeat parts of the text that it was trained on.",
    ]
    if has_memory:
        limits.append("`memory.parquet` has the approved pairs, and anyone who gets this folder can read them.")
    return "\n".join(f"- {each}" for each in limits)
