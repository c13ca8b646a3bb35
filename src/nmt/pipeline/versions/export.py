"""A model folder to hand on."""

import inspect
import shutil
from pathlib import Path

from nmt.engine.memory.ledgers import Ledger
from nmt.engine.model import case_marks
from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.model.memories import MEMORY, find_memory
from nmt.engine.model.students import copy_student
from nmt.engine.model.vocabulary import Vocabulary
from nmt.engine.translation.engine import Engine
from nmt.pipeline.importers.exporting import write_for_transformers
from nmt.pipeline.project.layout import Project
from nmt.pipeline.versions.provenance import Provenance, Source, model_card
from nmt.pipeline.versions.registry import Registry
from nmt.system.errors import NmtError
from nmt.system.storage import write_text

README = "README.md"
USAGE = """\
```sh
nmt translate --model . < text.txt    # with tags, placeholders, terms and checks
python translate.py < text.txt        # plain sentences, with only ctranslate2 and sentencepiece
```"""
TRANSFORMERS_USAGE = """\
```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained("."), AutoModelForSeq2SeqLM.from_pretrained(".")
output = model.generate(**tokenizer({prefix!r} + sentence, return_tensors="pt"))
print(tokenizer.decode(output[0], skip_special_tokens=True))
```"""


def export(project: Project, model: Path, folder: Path, with_memory: bool) -> int:
    """Returns the number of pairs that the folder has as its memory, today's corrections included."""
    engine = Engine.load(model, "cpu", with_memory=with_memory)
    card = engine.decoder.card
    if with_memory and card.memory is not None and not find_memory(engine.decoder.folder):
        raise NmtError(f"The memory of {model} is missing. Fetch it with `dvc pull`, or leave out --with-memory.")
    corrections = Ledger(project.corrections, engine.languages).read() if with_memory else {}
    entries = engine.memory.corrected(corrections).entries()
    ignored = shutil.ignore_patterns(MEMORY)
    shutil.copytree(engine.decoder.folder, folder, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)
    copy_student(engine.decoder.folder, folder)
    card.model_copy(update={"memory": None}).save(folder / CARD)
    if len(entries):
        entries.write(folder / MEMORY, corrections=sum(bool(each.value) for each in corrections.values()))
    write_text(folder / README, model_card(card, _provenance(project, model), USAGE, bool(len(entries))))
    write_text(folder / "translate.py", _standalone())
    return len(entries)


def export_for_transformers(project: Project, model: Path, folder: Path) -> None:
    card = ModelCard.of(model)
    folder.mkdir(exist_ok=True)
    write_for_transformers(model.resolve(), folder)
    usage = TRANSFORMERS_USAGE.format(prefix=Vocabulary.load(model).prefix_text)
    write_text(folder / README, model_card(card, _provenance(project, model), usage, has_memory=False))


def _standalone() -> str:
    """With the code for case marks in place of its import."""
    script, marks = Path(__file__).with_name("standalone.py").read_text(encoding="utf-8"), inspect.getsource(case_marks)
    (line,) = (each for each in script.splitlines() if each.startswith("from nmt."))
    return script.replace(line, marks[marks.index("\nimport ") :].strip())


def _provenance(project: Project, model: Path) -> Provenance:
    if model.resolve() == project.selected.resolve() or not (version := Registry.read(project).production()):
        return Provenance.of(project, project.params())
    if version.provenance:
        return version.provenance
    if (project.selected / CARD).exists() and ModelCard.of(project.selected) == ModelCard.of(model):
        return Provenance.of(project, project.params())
    return Provenance(
        corpora=[Source(name=name, trust="not recorded", pairs=pairs) for name, pairs in version.pairs.items()]
    )
