"""What a student is: a small model with a shallow decoder, and of its teacher only the embeddings.

The decoder runs once for every subword, so it takes most of a search's time (Kasai et al. 2021). The student learns
from the real pairs alone: for the same sources, a tuned teacher's translations only cost time and quality.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from nmt.engine.model.adapters import START, read_part, write_part
from nmt.engine.model.architecture import WEIGHTS, initial_weights
from nmt.engine.model.card import ModelCard
from nmt.engine.model.vocabulary import Vocabulary
from nmt.pipeline.corpus.chunks import read_pairs
from nmt.pipeline.corpus.growth import WORD_START
from nmt.pipeline.corpus.tokenizing import tokenize
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets.sizing import RESERVED_PIECES, SIZES, Survey, sized_sections

DECODER_LAYERS = 2
_SIGN = "☃"


def corpus(project: Project, params: Params) -> Iterator[pl.DataFrame]:
    return read_pairs(project.shuffled / "train", params.data.languages)


def student_params(params: Params, survey: Survey, teacher: ModelCard) -> Params:
    """The size that `nmt init` gives such a corpus, but never the largest, and with at most two decoder layers."""
    sections = sized_sections(Survey(min(survey.pairs, int(SIZES[-2].below_pairs) - 1), survey.sample))
    model, own = sections["model"], teacher.model
    model["encoder_layers"] = min(model["encoder_layers"], own.encoder_layers)
    model["decoder_layers"] = min(DECODER_LAYERS, own.decoder_layers)
    sections["subwords"]["max_length"] = params.subwords.max_length
    sections["train"] |= params.train.model_dump(include={"seed", "precision"})
    sections["train"] |= {"dev_pairs": 200, "keep_checkpoints": 2, "patience": None}
    sections["decode"]["quantization"] = "int8"
    sized = Params(data=params.data, **sections)
    return params.model_copy(
        update={name: getattr(sized, name) for name in ("subwords", "model", "train", "decode", "warm_start")}
    )


def prepare(project: Project, params: Params, folder: Path) -> None:
    """Fill `folder` as data/tokenized is filled."""
    manifest = tokenize(project.clean, project.shuffled, folder, params)
    weights = initial_weights(params.model, manifest.vocab_size, params.train.seed)
    table = read_part(project.selected, WEIGHTS)["embedding"]
    inherit(weights["embedding"], Vocabulary.load(folder).pieces, table, Vocabulary.load(project.selected))
    write_part(folder, START, weights)


def inherit(embedding: np.ndarray, pieces: list[str], table: np.ndarray, teacher: Vocabulary) -> None:
    """Give each piece the mean of the teacher's rows that spell it, in their principal components."""
    table = table / (np.linalg.norm(table, axis=1, keepdims=True) + 1e-9)
    spellings = {
        row: ids for row, piece in enumerate(pieces) if row >= RESERVED_PIECES and (ids := _ids(piece, teacher))
    }
    if len(spellings) < 2:
        return
    means = np.array([table[ids].mean(0) for ids in spellings.values()])
    places, sizes, _ = np.linalg.svd(means - means.mean(0), full_matrices=False)
    places = (places * np.sqrt(sizes))[:, : embedding.shape[1]]
    places *= embedding.std() / (np.sqrt(np.square(places).mean(1, keepdims=True)) + 1e-9)
    embedding[list(spellings), : places.shape[1]] = places


def _ids(piece: str, teacher: Vocabulary) -> list[int]:
    """A piece from inside a word is spelt behind a sign that the teacher does not join to it."""
    text = piece.removeprefix(WORD_START) if piece.startswith(WORD_START) else _SIGN + piece
    parts = [piece] if piece in teacher.ids else teacher.target.encode(text, out_type=str)
    return [teacher.ids[part] for part in parts if part in teacher.ids and part not in (WORD_START, _SIGN)]
