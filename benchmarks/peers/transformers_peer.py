"""Fine-tuning as a user of the transformers library would write it. fine_tuning.py runs this in its own environment.

usage: transformers_peer.py MODEL SECONDS FOLDER

FOLDER has train.json with pairs, and sources.json with the lines to translate afterwards.
"""

import json
import random
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

PREFIX = "translate English to German: "
RATE, WARMUP, BATCH_TOKENS, SORTED_TOGETHER = 1e-3, 0.05, 1024, 2000

name, seconds, folder = sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])
torch.set_num_threads(1)
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dropout_rate=0.0)
collate = transformers.DataCollatorForSeq2Seq(tokenizer, model)
examples = [
    tokenizer(PREFIX + source, text_target=target, truncation=True, max_length=256)
    for source, target in json.loads((folder / "train.json").read_text())
]


def batches(generator: random.Random) -> Iterator[list[Any]]:
    """Of similar length, without end."""
    while True:
        grouped: list[list[Any]] = [[]]
        for example in sorted(generator.sample(examples, SORTED_TOGETHER), key=lambda each: len(each["labels"])):
            if (len(grouped[-1]) + 1) * len(example["labels"]) > BATCH_TOKENS:
                grouped.append([])
            grouped[-1].append(example)
        yield from generator.sample(grouped, len(grouped))


optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=0.0, fused=True)
started, tokens = time.monotonic(), 0
for batch in batches(random.Random(1)):
    if (done := (time.monotonic() - started) / seconds) >= 1:
        break
    optimizer.param_groups[0]["lr"] = RATE * min(done / WARMUP, (1 - done) / (1 - WARMUP))
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(**collate(batch)).loss
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    tokens += sum(len(each["labels"]) for each in batch)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

sources, translations = sorted(set(json.loads((folder / "sources.json").read_text())), key=len), {}
for start in range(0, len(sources), 32):
    inputs = tokenizer([PREFIX + each for each in sources[start : start + 32]], return_tensors="pt", padding=True)
    ids = model.generate(**inputs, num_beams=1, max_new_tokens=2 * inputs["input_ids"].shape[1] + 10)
    translations |= dict(zip(sources[start:], tokenizer.batch_decode(ids, skip_special_tokens=True), strict=False))
(folder / "result.json").write_text(json.dumps({"tokens": tokens, "bytes": peak, "translations": translations}))
