"""The typed model of params.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from nmt.engine.metrics.settings import BUILT_IN, Score
from nmt.engine.model.settings import Decode, EngineSettings, Fraction, Model
from nmt.engine.projects.listing import Directions
from nmt.pipeline.project.params.cleaning import Clean
from nmt.pipeline.project.params.cluster import Cluster
from nmt.pipeline.project.params.data import Data, Seed
from nmt.pipeline.project.params.retraining import Retrain, WarmStart
from nmt.system.settings import Section, Superseded, invalid, rare

Precision = Literal["float32", "bfloat16", "float16"]


class Subwords(Section):
    vocab_size: int = Field(8000, ge=300, le=1_000_000)
    """Pieces in the joint BPE. 259 of them are bytes and control symbols."""
    sample_pairs: int = Field(1_000_000, ge=1)
    """The BPE is learnt from at most this many pairs of the shuffled training set."""
    max_length: int = Field(256, ge=8, le=1024)
    """Pairs with more subwords on either side are left out of training, and counted."""
    case_marks: bool = rare(False)
    """Learn pieces in lower case, with marks for capitals, so that all spellings of a word share its pieces."""


class Augment(Section):
    """Shares of the training pairs that get a copy whose source is written as people type."""

    title_case: Fraction = 0.0
    """With A Capital On Every Word."""
    typos: Fraction = 0.0
    """With two letters swapped, or one left out, in some words."""
    no_stop: Fraction = 0.0
    """Without the final stop, on both sides."""


class Train(Section):
    seed: Seed = 1
    """Seeds the first weights, the batches and dropout."""
    strategy: Literal["horovod", "parameter-server"] = "horovod"
    """`horovod` sums all workers' gradients at each step. With `parameter-server`, none waits for another."""
    precision: Literal["auto", Precision] = "auto"
    """The type of the matrix products. `auto` takes 16 bits only on hardware that is faster with them."""
    compression: Literal["none", "fp16"] = "none"
    """`fp16` halves the gradient's bytes on the network, at a cost in CPU time."""
    max_steps: int = Field(2000, ge=1)
    """Updates to make, unless early stopping ends the run."""
    batch_tokens: int = Field(4096, ge=1)
    """Target tokens in one update, over all workers."""
    pass_tokens: Literal["auto"] | Annotated[int, Field(ge=1)] = "auto"
    """The most tokens a worker takes in one pass; a larger share is accumulated. `auto` suits the device."""
    optimizer: Literal["adam", "muon"] = "adam"
    """`muon` orthogonalises the updates of the layers' matrices, and uses Adam for the rest."""
    muon_rounds: Annotated[int, Field(ge=1, le=10)] = rare(5)
    """The Newton-Schulz iterations by which Muon orthogonalises an update."""
    learning_rate: float = Field(0.002, gt=0)
    """The rate at the end of the warm-up."""
    relative_updates: bool = False
    """Multiply each matrix's rate by the root mean square of its weights, as Adafactor does. T5 needs it."""
    schedule: Literal["inverse-sqrt", "linear"] = "inverse-sqrt"
    """How the rate falls after the warm-up."""
    warmup_steps: int = Field(400, ge=0)
    """Steps over which the rate rises from zero."""
    decay_share: float = Field(0.7, gt=0, le=1)
    """With `linear`, the last share of `max_steps` over which the rate falls to zero."""
    final_share: Annotated[float, Field(gt=0, le=1)] = rare(0.25)
    """The last share of `max_steps`, in which corpora have their `final_weight`."""
    two_way_steps: Annotated[int, Superseded] = Field(0, ge=0)
    """Up to this step, every second one trains the opposite direction. It gains nothing, so leave it at 0."""
    adam_betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    """Adam's decay rates."""
    adam_epsilon: float = Field(1e-9, gt=0)
    """Adam's epsilon."""
    weight_decay: float = Field(0.0, ge=0)
    """Decoupled weight decay on matrices and embeddings."""
    clip_norm: Annotated[float, Field(gt=0)] | None = None
    """The largest global norm of the gradient."""
    label_smoothing: Fraction = 0.1
    """Probability spread evenly over the vocabulary."""
    checkpoint_every: int = Field(500, ge=1)
    """Steps between checkpoints, each with dev loss and dev BLEU."""
    dev_pairs: Annotated[int, Field(ge=1)] | None = None
    """How many dev pairs each checkpoint and `select` are scored on. null is all."""
    keep_checkpoints: int = Field(5, ge=2)
    """This many of the newest checkpoints are kept, and this many of the best."""
    patience: Annotated[int, Field(ge=1)] | None = 10
    """Stop after this many checkpoints in a row that improve neither dev BLEU nor dev loss."""

    def gradient_bytes(self, parameters: int) -> int:
        return parameters * (2 if self.compression == "fp16" else 4)


class Select(Section):
    average: list[Annotated[int, Field(ge=2)]] = [2, 5]
    """For each of these numbers, the average of that many best and of that many last checkpoints is tried."""
    metric: str = rare("bleu")
    """What chooses among the candidates on dev: bleu, chrf, or a name under `score.metrics`."""
    max_forgetting: Annotated[float, Field(ge=0)] | None = rare(1.0)
    """The most BLEU that a fine-tuned model may lose on general text. With null, only dev counts."""


class Student(Section):
    minutes: Annotated[float, Field(gt=0)] | None = None
    """The time for making a faster model from the selected one, for `--fast`. null makes none."""
    margin: float = Field(5.0, ge=0)
    """The most dev BLEU by which it may be behind its teacher. If it is further, a version goes without it."""


class Params(Section):
    version: Literal[3] = 3
    """The version of this file's format. A file without it is of version 1, and has that version's defaults."""
    directions: Directions = {}
    """Further pairs, each with what it overrides, as in `{en-fr: {}, fr-en: {train: {max_steps: 900}}}`."""
    data: Data
    clean: Clean = Clean()
    subwords: Subwords = Subwords()
    augment: Augment = rare(Augment())
    model: Model = Model()
    train: Train = Train()
    select: Select = Select()
    decode: Decode = Decode()
    score: Score = Score()
    warm_start: WarmStart = WarmStart()
    engine: EngineSettings = EngineSettings()
    student: Student = rare(Student())
    retrain: Retrain = Retrain()
    cluster: Cluster = Cluster()
    custom: Annotated[dict[str, Any], BeforeValidator(Section.expand)] = {}
    """Parameters for stages of your own. nmt does not read them."""
    _family: dict[str, "Params"] = {}
    _usual_source: str = ""

    @property
    def family(self) -> dict[str, "Params"]:
        """All of the project's directions by name, if it has several."""
        return self._family

    @property
    def usual_source(self) -> str:
        """The language from which the shared corpora are listed."""
        return self._usual_source

    def among(self, family: dict[str, "Params"], usual_source: str) -> Self:
        copy = self.model_copy()
        copy._family, copy._usual_source = family, usual_source
        return copy

    @property
    def translator(self) -> str | None:
        """The direction whose model writes training text for this one."""
        return next((each.writing_direction for each in self.data.train if each.writing_direction in self.family), None)

    @property
    def shares_glossary(self) -> bool:
        return sum(each.engine.glossary == self.engine.glossary for each in self.family.values()) > 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, rules in self.rules_by_corpus().items():
            if rules.min_words > rules.max_words:
                raise invalid("clean", f"min_words is above max_words ({rules.max_words}) for {name}. Lower it.")
        known = [*BUILT_IN, *self.score.metrics]
        for name, metric in (("select", self.select.metric), ("retrain", self.retrain.metric)):
            if metric not in known:
                raise invalid(
                    name, f"there is no metric {metric!r}. Use {', '.join(known)}, or add it to score.metrics."
                )
        return self

    def rules_by_corpus(self) -> dict[str, Clean]:
        return {name: Clean(**dict(self.clean) | corpus.clean) for name, corpus in self.data.named("train").items()}
