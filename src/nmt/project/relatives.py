"""The parameters of a project that is made from another one. Both keep the same pairs out of training."""

from typing import Any

from nmt.project.layout import Project
from nmt.project.params.data import SPLITS
from nmt.project.params.loading import load_params
from nmt.project.params.schema import Params

GATE_SHARE = 0.03  # what retraining holds out where clean.held_out.gate is 0


def _inherited(project: Project) -> dict[str, Any]:
    """With its real corpora under paths that hold anywhere, and without what is the project's own."""
    sections = load_params(project.params_file).model_dump(exclude={"warm_start", "retrain"})
    for split in SPLITS:
        sections["data"][split] = [corpus for corpus in sections["data"][split] if not corpus["language"]]
        for file in (file for corpus in sections["data"][split] for file in corpus["files"] if file["path"]):
            file["path"] = str(project.users_path(file["path"]).absolute())
    sections["clean"]["held_out"]["gate"] = sections["clean"]["held_out"]["gate"] or GATE_SHARE * bool(
        project.versions.exists() or load_params(project.params_file).retrain.cron
    )
    if (encoder := project.users_path(sections["clean"]["similarity_model"])).is_dir():
        sections["clean"]["similarity_model"] = str(encoder.absolute())
    if glossary := sections["engine"]["glossary"]:
        sections["engine"]["glossary"] = str(project.users_path(glossary).absolute())
    return sections


def reversed_params(project: Project) -> Params:
    sections = _inherited(project)
    data, held_out = sections["data"], sections["clean"]["held_out"]
    data["source_lang"], data["target_lang"] = data["target_lang"], data["source_lang"]
    for corpus in (corpus for split in SPLITS for corpus in data[split]):
        corpus["swap"] = not corpus["swap"]
    held_out["side"] = "target" if held_out["side"] == "source" else "source"
    sections["engine"]["glossary"] = None
    return Params.model_validate(sections)


def student_params(project: Project) -> Params:
    """It learns from the real pairs, and from the teacher's translations of their sources."""
    sections = _inherited(project)
    taught = {"language": sections["data"]["source_lang"], "translate_with": str(project.root.absolute()), "name": ""}
    sections["data"]["train"] += [corpus | taught for corpus in sections["data"]["train"]]
    return Params.model_validate(sections)
