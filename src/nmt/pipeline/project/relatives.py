"""The parameters of a project that is made from another one. Both keep the same pairs out of training."""

from typing import Any

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.cleaning import HeldOut
from nmt.pipeline.project.params.data import SPLITS
from nmt.pipeline.project.params.schema import Params

GATE_SHARE = HeldOut().gate  # what retraining holds out where clean.held_out.gate is 0


def _inherited(project: Project, new: Project) -> dict[str, Any]:
    """With its real corpora, named from the current folder, and without what is the project's own."""
    params = next(params for each, params in project.all_params().items() if each.folder == project.folder)
    sections = params.model_dump(exclude={"warm_start", "retrain", "custom"})
    for split in SPLITS:
        sections["data"][split] = [corpus for corpus in sections["data"][split] if not corpus["language"]]
        for file in (file for corpus in sections["data"][split] for file in corpus["files"] if file["path"]):
            file["path"] = str(project.users_path(file["path"]))
    sections["clean"]["held_out"]["gate"] = sections["clean"]["held_out"]["gate"] or GATE_SHARE * bool(
        project.versions.exists() or params.retrain.cron
    )
    if (encoder := project.users_path(sections["clean"]["similarity_model"])).is_dir():
        sections["clean"]["similarity_model"] = new.named(encoder)
    if glossary := sections["engine"]["glossary"]:
        sections["engine"]["glossary"] = new.named(project.users_path(glossary))
    return sections


def reversed_params(project: Project, new: Project) -> Params:
    sections = _inherited(project, new)
    data, held_out = sections["data"], sections["clean"]["held_out"]
    data["source_lang"], data["target_lang"] = data["target_lang"], data["source_lang"]
    for corpus in (corpus for split in SPLITS for corpus in data[split]):
        corpus["swap"] = not corpus["swap"]
    held_out["side"] = "target" if held_out["side"] == "source" else "source"
    sections["engine"]["glossary"] = None
    return Params.model_validate(sections)
