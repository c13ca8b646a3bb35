"""Have a model write the other side of each corpus that has only one, into data/synthetic."""

from nmt.pipeline.corpus.synthesis import identity, synthesize, translating_model
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import blaming
from nmt.tasks import HERE, Stage


def content(project: Project, params: Params) -> dict[str, list[str]]:
    data = params.data
    with blaming("params.yaml: data.train: translate_with"):
        # A direction's model is an input of this stage in dvc.yaml, and may not exist yet.
        named = [each for each in data.train if each.language and each.translate_with != params.translator]
        return {"models": [identity(translating_model(project, data, each)) for each in named]}


STAGE = Stage(
    synthesize,
    version=1,
    params=["data.train"],
    deps=[HERE.raw],
    outs=[HERE.synthetic],
    paths=lambda params: (
        each.translate_with for each in params.data.train if each.translate_with != params.translator
    ),
    content=content,
)
