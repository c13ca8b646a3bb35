"""One way to translate, timed in a process of its own. speed.py runs this: contestants.py NAME MODEL FOLDER

FOLDER has sources.json, and gets result.json.
"""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

Translate = Callable[[list[str]], list[str]]
BATCH, SINGLES = 32, 15


def transformers(name: str) -> Translate:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)

    def translate(sources: list[str]) -> list[str]:
        ordered, done = sorted(set(sources), key=len), {}
        for batch in (ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)):
            texts = [f"translate English to German: {each}" for each in batch]
            inputs = tokenizer(texts, return_tensors="pt", padding=True)
            ids = model.generate(**inputs, num_beams=1, max_new_tokens=2 * inputs["input_ids"].shape[1] + 10)
            done |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
        return [done[each] for each in sources]

    return translate


def bare(folder: str) -> Translate:
    import ctranslate2

    from nmt.engine.model.vocabulary import Vocabulary

    vocabulary, model = Vocabulary.load(Path(folder)), ctranslate2.Translator(folder)

    def translate(sources: list[str]) -> list[str]:
        pieces = [vocabulary.prefix + each for each in vocabulary.source.encode(sources, out_type=str)]
        return [
            vocabulary.target.decode(each.hypotheses[0]) for each in model.translate_batch(pieces, max_batch_size=BATCH)
        ]

    return translate


def engine(folder: str, beam_size: int | None = None, fast: bool = False) -> Translate:
    from nmt import Translator

    return Translator(folder, memory=False, beam_size=beam_size, fast=fast).translate


CONTESTANTS: dict[str, Callable[[str], Translate]] = {
    "transformers' generate": transformers,
    "bare CTranslate2": bare,
    "nmt at beam 4": partial(engine, beam_size=4),
    "nmt": engine,
    "nmt's student": partial(engine, fast=True),
}


def timed(translate: Translate, sources: list[str]) -> tuple[float, list[str]]:
    started, translations = time.perf_counter(), translate(sources)
    return time.perf_counter() - started, translations


if __name__ == "__main__":
    translate, folder = CONTESTANTS[sys.argv[1]](sys.argv[2]), Path(sys.argv[3])
    sources = json.loads((folder / "sources.json").read_text())
    usual = [each for each in sources if 10 <= len(each.split()) <= 20][:SINGLES]
    wait = statistics.median(timed(translate, [each])[0] for each in usual)
    seconds, translations = timed(translate, sources)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    result = {"wait": wait, "seconds": seconds, "bytes": peak, "translations": translations}
    (folder / "result.json").write_text(json.dumps(result))
