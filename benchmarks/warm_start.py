"""A warm start against training from scratch, on Multi30k plus OmegaT's memory.

All scores are on the gate's held-out pairs, which chose nothing. The warm start's settings were chosen on the dev set.
"""

import shutil

from harness import CORPORA, change, hardware, make_project, measure

from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.loading import load_params
from nmt.pipeline.project.presets.sizing import NEW_PIECES
from nmt.pipeline.versions import production
from nmt.pipeline.versions.gate import judge
from nmt.system.storage import read_lines

STEPS = 600
WARM_SHARE = 0.3
WARM = {
    "warm_start.model": "base",
    "warm_start.new_pieces": NEW_PIECES,
    "train.learning_rate": 0.005,
    "train.weight_decay": 0.0,
    "train.warmup_steps": 10,
}

if __name__ == "__main__":
    project = make_project(
        "warm-start",
        "multi30k",
        clean={"held_out": {"dev": 0.04, "gate": 0.06}},
        subwords={"max_length": 127},
        train={"max_steps": STEPS, "checkpoint_every": STEPS},
    )
    change(project, {"data.dev": []})
    measure("dvc", "repro", "select", cwd=project)
    base = shutil.copytree(Project(project).selected, project / "base")
    print(hardware())
    corpora = load_params(Project(project).params_file).data.model_dump(exclude_defaults=True)["train"]
    change(project, {"data.train": [*corpora, str(next((CORPORA / "formats").glob("*.tmx*")))]})
    for name, steps, changes in (("scratch", STEPS, {}), ("warm", round(STEPS * WARM_SHARE), WARM)):
        change(project, changes | {"train.max_steps": steps})
        measure("dvc", "repro", "select", cwd=project)
        judgement = judge(Project(project), base, load_params(Project(project).params_file))
        print(f"\n{name}, {steps} steps: {'promoted' if judgement.promoted else 'refused'}")
        for each in judgement.sets:
            print(f"  {each.name:<9} {each.pairs:5,} pairs  BLEU {each.production:5.2f} → {each.candidate:5.2f}")
    production.install(Project(project).selected, project / "version")
    sources, references = (read_lines(Project(project).tokenized / f"dev.{side}.txt") for side in ("source", "target"))
    print()
    for name, speed in production.measure_speeds(project / "version", sources, references, "auto").items():
        print(f"{name:<8} {speed}")
