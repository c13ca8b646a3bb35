"""The sections of params.yaml that a model carries with it."""

import json
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nmt.engine.text.settings import check_patterns
from nmt.system.settings import Section, Superseded, as_list, invalid, rare

Fraction = Annotated[float, Field(ge=0, lt=1)]
OF_TRAINING = ("dropout", "attention_dropout", "activation_dropout", "word_dropout", "guided_alignment")


class Model(Section):
    encoder_layers: int = Field(4, ge=1)
    """Layers in the encoder."""
    decoder_layers: int = Field(4, ge=1)
    """Layers in the decoder."""
    width: int = Field(128, ge=2, multiple_of=2)
    """Size of embeddings and of the residual stream."""
    feed_forward: int = Field(256, ge=1)
    """Inner size of the feed-forward blocks."""
    heads: int = Field(4, ge=1)
    """Attention heads."""
    head_width: Annotated[int, Field(ge=1)] | None = rare(None)
    """The size of each head. null is `width` divided by `heads`."""
    dropout: Fraction = 0.1
    """Dropout on embeddings and on each sublayer's output. 0 turns all dropout off."""
    attention_dropout: Fraction = rare(0.0)
    """Dropout on the attention's weights."""
    activation_dropout: Fraction = rare(0.0)
    """Dropout inside the feed-forward blocks."""
    word_dropout: Annotated[Fraction, Superseded] = 0.0
    """The share of input subwords that training hides. It harms a model's copying, so leave it at 0."""
    guided_alignment: Annotated[float, Field(ge=0)] = rare(0.0)
    """How hard training pulls one head toward word alignments. Tags are then placed by that head."""
    norm: Literal["layer", "rms"] = "layer"
    """Layer normalisation, or T5's RMS norm. This and the settings below follow the model that training starts from."""
    norm_position: Literal["pre", "post"] = "pre"
    """Whether each sublayer normalises its input or, as in Marian, its output."""
    activation: Literal["relu", "swish", "gelu", "gated-gelu", "gated-swish"] = "relu"
    """Of the feed-forward blocks."""
    positions: Literal["sinusoidal", "rotary", "relative"] = "sinusoidal"
    """Encodings added to the embeddings, a rotation of queries and keys, or T5's learnt bias for each distance."""
    biases: Literal["feed-forward", "all", "none"] = "feed-forward"
    """Which matrix products have a bias."""
    scaled: list[Literal["embeddings", "queries", "outputs"]] = ["embeddings", "queries"]
    """Embeddings are multiplied by √width. Queries are divided by the root of a head's size, and outputs by √width."""
    tied_output: bool = rare(True)
    """Whether the embedding serves as the output layer too."""

    @property
    def attention_width(self) -> int:
        return self.heads * self.head_width if self.head_width else self.width

    @property
    def head_size(self) -> int:
        return self.attention_width // self.heads

    @property
    def is_gated(self) -> bool:
        return self.activation.startswith("gated")

    @property
    def guided_layer(self) -> int:
        """The decoder layer whose first head follows the alignments."""
        return min(1, self.decoder_layers - 1)

    @property
    def norm_epsilon(self) -> float:
        return 1e-6 if self.norm == "rms" else 1e-5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.attention_width % self.heads:
            raise invalid("heads", f"{self.heads} does not divide model.width ({self.width}). Change one.")
        if self.positions == "rotary" and self.head_size % 2:
            raise invalid("heads", f"rotary positions need heads of an even size, not {self.head_size}. Change it.")
        return self

    def differences(self, other: "Model") -> list[str]:
        """The settings that `other` needs to take this model's weights."""
        shape = {name: value for name, value in self if name not in OF_TRAINING}
        return [
            f"model.{name} to {json.dumps(value)}" for name, value in shape.items() if getattr(other, name) != value
        ]


class Decode(Section):
    beam_size: Literal["auto"] | Annotated[int, Field(ge=1, le=100)] = 5
    """Hypotheses kept by the search. 1 is greedy. With `auto`, `select` takes the least that loses nothing on dev."""
    length_penalty: float = Field(1.0, ge=0, le=10)
    """A hypothesis's log-probability is divided by its length to this power."""
    quantization: Literal["none", "int8"] = "none"
    """`int8` makes the selected model a quarter of the size, and faster on a CPU."""


class EngineSettings(Section):
    memory: bool = True
    """Keep the training corpora beside the model, as its translation memory."""
    matches: bool = True
    """Teach the model to repair a near match from the memory."""
    terms: bool = True
    """Teach the model to use and inflect a term that is given beside the source."""
    stand_ins: bool = True
    """Train without tags and with numbered stand-ins for placeholders, which is how the engine shows them."""
    patterns: Annotated[list[str], BeforeValidator(as_list), AfterValidator(check_patterns)] = []
    """Regular expressions for placeholders of your own."""
    glossary: str | None = None
    """A file of terms that goes into the model's folder, and that the test sets are checked against."""
