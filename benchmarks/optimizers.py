"""Muon against Adam at equal time, from scratch: python benchmarks/optimizers.py

Each trains the `multi30k` preset on one core, and is scored on val. Adam gets a tenth more steps, since its own are
quicker. Both are tried at two rates.
"""

from harness import change, each_on_one_core, hardware, make_project, measure

from nmt.pipeline.project.layout import Project
from nmt.pipeline.training.checkpoints import checkpoints_in

RUNS = {
    f"{name}-{rate}": (name, rate, steps) for rate in (0.004, 0.008) for name, steps in (("muon", 300), ("adam", 330))
}


def run(name: str) -> str:
    optimizer, rate, steps = RUNS[name]
    root = make_project(name, "multi30k")
    schedule = {"max_steps": steps, "checkpoint_every": steps, "warmup_steps": steps // 4}
    change(
        root,
        {f"train.{key}": value for key, value in (schedule | {"optimizer": optimizer, "learning_rate": rate}).items()},
    )
    measure("dvc", "repro", "train", cwd=root)
    last = checkpoints_in(Project(root).checkpoints)[-1]
    seconds, result = sum(each.seconds for each in last.history()), last.state().evaluations[-1]
    return f"{optimizer} at {rate}: {seconds:.0f} s, dev loss {result.dev_loss:.2f}, BLEU {result.dev_bleu:.1f}"


if __name__ == "__main__":
    print(hardware())
    print(*each_on_one_core(run, list(RUNS)), sep="\n")
