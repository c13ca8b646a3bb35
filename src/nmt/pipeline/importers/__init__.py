"""Turning a model that was published for the transformers library into one of nmt's model folders."""

import json
from pathlib import Path

import numpy as np

from nmt.engine.model.architecture import BY_PIECE, weight_shapes
from nmt.engine.model.card import ModelCard, Skills, TextLimits
from nmt.engine.model.export import export_model, save_weights
from nmt.engine.model.settings import Decode
from nmt.engine.model.vocabulary import SPECIAL_PIECES, PieceList, Vocabulary
from nmt.pipeline.importers import marian, t5
from nmt.pipeline.importers.tensors import read_tensors
from nmt.system.errors import NmtError

FAMILIES = {"marian": marian.convert, "t5": t5.convert, "mt5": t5.convert}
# Subwords in a source: what these models handle well, and the parts into which a longer one is cut.
LONGEST_SOURCE, USUAL_SOURCE, LENGTH_RATIO = 200, 80, 2.5


def check_family(config: Path, name: str) -> None:
    try:
        family = json.loads(config.read_bytes()).get("model_type")
    except (OSError, ValueError, AttributeError):
        raise NmtError(
            f"{name} has no readable config.json. Name a model in the transformers library's layout."
        ) from None
    if family not in FAMILIES:
        raise NmtError(f"{name} has the architecture {family!r}. nmt starts from Marian (OPUS-MT) and T5 models.")


def import_model(published: Path, name: str, languages: tuple[str, str], folder: Path) -> None:
    check_family(published / "config.json", name)
    config = json.loads((published / "config.json").read_bytes())
    try:
        found = FAMILIES[config["model_type"]](published, name, config, read_tensors(published), languages)
        # nmt's special pieces come first. The decoder starts from the padding's embedding in both families.
        order = [*found.special_ids, *(index for index in range(len(found.pieces)) if index not in found.special_ids)]
        weights = {
            key: np.asarray(each[order] if key in BY_PIECE else each, np.float32) for key, each in found.weights.items()
        }
        if {key: each.shape for key, each in weights.items()} != weight_shapes(found.model, len(order)):
            raise ValueError("its weights do not fit its config.json")
    except (LookupError, OSError, RuntimeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise NmtError(f"{name} cannot be read: {cause}. Check that the model is whole.") from None
    # Newer OPUS-MT vocabularies have a <s> of their own, which is not the piece that the decoder starts from.
    others = ((row, found.pieces[row]) for row in order[len(SPECIAL_PIECES) :])
    pieces = SPECIAL_PIECES + [f"<extra_{row}>" if piece in SPECIAL_PIECES else piece for row, piece in others]
    Vocabulary(found.source, found.target, PieceList(pieces=pieces, prefix=found.prefix)).save(folder)
    limits = TextLimits(
        source_lang=languages[0],
        target_lang=languages[1],
        normalize=True,
        longest_source=LONGEST_SOURCE,
        usual_source=USUAL_SOURCE,
        length_ratio=LENGTH_RATIO,
    )
    card = ModelCard(
        text=limits,
        model=found.model,
        decode=Decode(beam_size=4, quantization="int8"),
        vocab_size=len(pieces),
        steps=[],
        engine=Skills(stand_ins=True, translates=config["model_type"] != "mt5"),
    )
    export_model(folder, weights, folder, card)
    save_weights(folder, weights)
