"""The file that makes a model folder self-contained."""

from nmt.corpus.tokens import TextLimits
from nmt.params.schema import Decode, Model
from nmt.storage import Record

CARD = "nmt.json"


class ModelCard(Record):
    text: TextLimits
    model: Model
    decode: Decode
    vocab_size: int
    steps: list[int]
    """The checkpoints whose weights were averaged."""
    run: str = ""
    """Identifies the last checkpoint of the run."""
