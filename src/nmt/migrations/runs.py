"""The folders of runs under .nmt/runs."""

from typing import get_args

from nmt.engine.metrics.settings import Tokenizer
from nmt.engine.model.settings import Model
from nmt.migrations.params import migrated
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training.job import Job
from nmt.pipeline.training.runs import data_fingerprint, data_of, digest
from nmt.system.storage import remove


def rename_old_runs(job: Job, stage_version: int) -> None:
    """Give the runs of earlier releases the start of today's names, so that they can be adopted.

    Their names started with a hash of the data and sacreBLEU's tokenizer and, up to checkpoints of version 2, of the
    values that were no default.
    """
    root = job.checkpoints.parent
    if not (folders := [each for each in root.glob("*-*") if data_of(each.name) != data_of(job.checkpoints.name)]):
        return
    defaults, data = migrated({}), (str(stage_version), data_fingerprint(job.data))
    then_free = {"max_steps", "patience", "pass_tokens", "keep_checkpoints"}
    settings = [
        own.model_dump_json(include={key for key, value in own if value != getattr(default, key)} - then_free)
        for own, default in ((job.model, Model(**defaults.get("model", {}))), (job.train, Train(**defaults["train"])))
    ]
    old = {digest(*data, *middle, tokenizer) for tokenizer in get_args(Tokenizer) for middle in ([], settings)}
    for folder in folders:
        if data_of(folder.name) in old:
            remove(renamed := root / f"{job.checkpoints.name}-{folder.name}")
            folder.rename(renamed)
