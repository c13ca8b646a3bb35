"""The sections of params.yaml that a model carries with it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from nmt.system.settings import Section, invalid

Fraction = Annotated[float, Field(ge=0, lt=1)]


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
    """Attention heads. They must divide `width`."""
    dropout: Fraction = 0.1
    """Dropout on embeddings and on each sublayer's output. 0 turns all dropout off."""
    word_dropout: Fraction = 0.0
    """The share of input subwords, on both sides, that training hides behind the unknown symbol."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.heads:
            raise invalid("heads", f"{self.heads} does not divide model.width ({self.width}). Change one.")
        return self

    def differences(self, other: "Model") -> list[str]:
        """The settings that `other` needs to take this model's weights."""
        shape = self.model_dump(exclude={"dropout", "word_dropout"})
        return [f"model.{name} to {value}" for name, value in shape.items() if getattr(other, name) != value]


class Decode(Section):
    beam_size: int = Field(5, ge=1, le=100)
    """Hypotheses kept by the search. 1 is greedy."""
    length_penalty: float = Field(1.0, ge=0, le=10)
    """A hypothesis's log-probability is divided by its length to this power."""
