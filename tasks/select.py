"""Choose on dev among checkpoints and their averages, and write models/selected."""

import hashlib
import json

from nmt.engine.memory.glossary import Glossary
from nmt.engine.metrics.commands import identity
from nmt.pipeline.corpus.sources.models import start_model
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.training.selection import select_model
from nmt.system.errors import blaming
from nmt.system.progress import say
from nmt.system.storage import cached_sha256
from nmt.tasks import HERE, Stage


def run(project: Project, params: Params) -> None:
    start = start_model(project, params)
    selection = select_model(project, params, start.folder if start else None)
    selection.save(project.selection)
    say(selection.reason)


def content(project: Project, params: Params) -> dict[str, str]:
    command = params.score.metrics.get(params.select.metric)
    return terms(project, params) | ({"metric": identity(command, project.root)} if command else {})


def terms(project: Project, params: Params) -> dict[str, str]:
    if not params.engine.glossary:
        return {}
    with blaming("params.yaml: engine.glossary"):
        path = project.users_path(params.engine.glossary)
        entries = Glossary.read(path, params.data.languages, params.shares_glossary).entries
    # Another language's column may change without a new run of this direction.
    return {"terms": hashlib.sha256(json.dumps(entries).encode()).hexdigest() if params.family else cached_sha256(path)}


STAGE = Stage(
    run,
    version=3,
    params=["select", "decode", "score", "engine"],
    deps=[HERE.clean, HERE.tokenized, HERE.checkpoints],
    outs=[HERE.selected, HERE.selection],
    paths=lambda params: [params.engine.glossary],
    content=content,
)
