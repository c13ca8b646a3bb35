"""Scoring a model on test sets."""

from pathlib import Path

from nmt.metrics.scoring import Scores, score
from nmt.model.card import CARD
from nmt.system.progress import Progress, say
from nmt.system.storage import Record, read_lines, sha256, write_lines
from nmt.translation.translator import Translator

SCORES = "scores.json"
LINES_AT_ONCE = 1000


class Results(Record):
    model: str
    """The sha256 of the card of the model that was scored."""
    beam_size: int
    test: dict[str, Scores]


def evaluate(model: Path, tests: Path, folder: Path, tokenize: str) -> Results:
    """Keep each set's hypotheses in `folder`, beside the scores."""
    translator = Translator(model)
    text = translator.card.text
    results = Results(model=sha256(model / CARD), beam_size=translator.card.decode.beam_size, test={})
    for path in sorted(tests.glob(f"*.{text.source_lang}")):
        sources, hypotheses = read_lines(path), []
        with Progress(f"translating {path.stem}", len(sources), "lines") as progress:
            for start in range(0, len(sources), LINES_AT_ONCE):
                hypotheses += translator.translate(sources[start : start + LINES_AT_ONCE])
                progress.advance(len(hypotheses) - start)
        reference = path.with_suffix(f".{text.target_lang}")
        write_lines(folder / reference.name, hypotheses)
        results.test[path.stem] = score(hypotheses, [read_lines(reference)], text.target_lang, tokenize=tokenize)
        say(f"{path.stem}: {results.test[path.stem]}")
    results.save(folder / SCORES)
    return results
