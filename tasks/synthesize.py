"""Have a model write the other side of each corpus that has only one, into data/synthetic."""

from typing import Any

from nmt.pipeline.corpus.synthesis import identity, synthesize, translating_model
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus, LanguageModel
from nmt.pipeline.project.params.schema import Params
from nmt.system.errors import blaming
from nmt.tasks import HERE, Stage, select


def _named(params: Params) -> list[Corpus]:
    """A direction's model is an input of this stage in dvc.yaml, and may not exist yet."""
    return [each for each in params.data.train if each.writing_model not in (None, params.translator)]


def _asks_a_language_model(params: Params) -> bool:
    return any(isinstance(each.translate_with, LanguageModel) for each in params.data.train)


def content(project: Project, params: Params) -> dict[str, Any]:
    with blaming("params.yaml: data.train: translate_with"):
        found: dict[str, Any] = {
            "models": [identity(translating_model(project, params.data, each)) for each in _named(params)]
        }
    if _asks_a_language_model(params):  # these decide its prompts
        found |= select.terms(project, params) | {"held_out": params.clean.held_out.model_dump()}
    return found


def paths(params: Params) -> list[str | None]:
    return [
        *(each.writing_model for each in _named(params)),
        *[params.engine.glossary] * _asks_a_language_model(params),
    ]


STAGE = Stage(
    synthesize,
    version=1,
    params=["data.train"],
    deps=[HERE.raw],
    outs=[HERE.synthetic],
    paths=paths,
    content=content,
)
