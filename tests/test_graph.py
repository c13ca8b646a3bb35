"""dvc.yaml tells the truth about nmt's stages, and takes the user's own."""

import json
from pathlib import Path

import pytest
from projects import Project, stages_run, toy_pairs

from nmt.pipeline.project import layout
from nmt.pipeline.project.params.editing import edited, load_yaml
from nmt.pipeline.project.params.loading import load_params
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.versions.graph import Graph
from nmt.pipeline.versions.workspace import held_workspace
from nmt.system.errors import NmtError
from nmt.tasks import NAMES, stages
from nmt.tasks.graph import new_graph, update_graph

CHECKOUT = Path(__file__).parents[1]
TRACK_CORPUS = "git rm -rq --cached corpus && git commit -qam Out && dvc add corpus && git add -A && git commit -m In"
MAKER = {"cmd": "head -n ${custom.lines} more.tsv > corpus/made.tsv", "deps": ["more.tsv"], "outs": ["corpus/made.tsv"]}
COUNTER = {
    "cmd": "sh scripts/count.sh",
    "deps": ["scripts/count.sh", "../tool.txt", "reports/evaluation"],
    "metrics": [{"reports/count.json": {"cache": False}}],
}


def add_stages(project, **own):
    changes = {f"stages.{name}": stage for name, stage in own.items()}
    (project.root / "dvc.yaml").write_text(edited(project.text("dvc.yaml"), changes))


def add_maker(project):
    project.write_pairs("more.tsv", toy_pairs(99, seed=1))
    project.set({"custom.lines": 10})
    add_stages(project, make=MAKER)


def pairs_read(project):
    return project.json("data/raw/manifest.json")["corpora"][0]["pairs"]


def test_the_checkout_has_todays_graph_and_defaults():
    params = load_params(CHECKOUT / "params.yaml")
    assert (params, (CHECKOUT / "dvc.yaml").read_text()) == (
        load_preset("sample")[0],
        new_graph({layout.Project(): params}),
    )


def test_every_parameter_that_decides_a_result_is_declared_by_a_stage_before_the_report():
    declared = {key for name, stage in stages().items() if name != "report" for key in stage.params}
    elsewhere = {"version", "directions", "cluster", "retrain", "custom", "augment"}  # the last is in a stamp
    sections = load_preset("sample")[0].model_dump(exclude=elsewhere)
    assert sections.keys() < Params.model_fields.keys()
    assert not [
        f"{name}.{key}" for name, keys in sections.items() for key in keys if not {name, f"{name}.{key}"} & declared
    ]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"engine.terms": False}, {"tokenize", "select", "report"}),
        ({"engine.glossary": "terms.csv"}, {"select", "report"}),
        ({"warm_start.new_pieces": 9}, {"shuffle", "tokenize", "report"}),
        ({"data.train.0.weight": 2}, {"download", "synthesize", "clean", "shuffle", "report"}),
    ],
)
def test_status_and_a_dry_run_name_the_stages_of_a_changed_parameter(project, changes, named):
    project.set(changes)
    assert json.loads(project.run("dvc", "status", "--json")).keys() == {"check", *named}
    assert set(stages_run(project.run("dvc", "repro", "--dry"))) == {"check", *named}


def test_other_noise_makes_other_tokens(project):
    before = project.json("data/tokenized/manifest.json")["pairs"]
    project.set({"augment.title_case": 0.5})
    assert stages_run(project.run("dvc", "repro", "tokenize"))[-1] == "tokenize"
    assert project.json("data/tokenized/manifest.json")["pairs"] > 1.2 * before


def test_the_users_additions_and_comments_outlive_an_update(tmp_path):
    project = Project(tmp_path)
    project.run("nmt", "init", ".")
    add_stages(
        project,
        **{"train.cmd": "nice nmt stage train", "clean.deps.3": "mine.txt", "clean.params": ["custom", "decode"]},
    )
    own = "  # my comment\n  mine:\n    cmd: echo\n"
    (tmp_path / "dvc.yaml").write_text(project.text("dvc.yaml").replace("plots:", f"{own}plots:"))
    assert update_graph(layout.Project(tmp_path), Graph.read(tmp_path))[1] == ["dvc.yaml: updated clean"]
    graph = load_yaml(tmp_path / "dvc.yaml")["stages"]
    assert (graph["train"]["cmd"], graph["clean"]["deps"][-1]) == ("nice nmt stage train", "mine.txt")
    assert (graph["clean"]["params"], list(graph)) == (
        ["custom", "decode", *stages()["clean"].params],
        ["check", "directions", *NAMES, "mine"],
    )
    assert own in project.text("dvc.yaml")


def test_a_corpus_that_the_users_stage_makes_is_never_stale(project):
    add_maker(project)
    project.run("dvc", "repro", "download")
    assert pairs_read(project) == 2010
    project.set({"custom.lines": 20})
    assert stages_run(project.run("dvc", "repro", "download")) == ["make", "check", "download"]
    assert pairs_read(project) == 2020


def test_a_corpus_cannot_be_made_from_the_pipelines_own_output(project):
    add_stages(project, make={"cmd": "true", "deps": ["models/selected"], "outs": ["corpus/made.tsv"]})
    before = project.text("dvc.yaml")
    assert "cannot need nmt's outputs" in project.run("dvc", "repro", fails=True)
    assert project.text("dvc.yaml") == before


@pytest.mark.integration
def test_an_edited_filter_script_reruns_cleaning(project):
    project.set({"clean.filters": ["awk -f 'my filter.awk'"]})
    for word in ("red", "blue"):
        (project.root / "my filter.awk").write_text(f"{{print !/{word}/}}")
        assert "- filter awk -f" in project.run("dvc", "repro", "clean")
        assert word not in project.text("data/clean/train.en")


@pytest.mark.integration
def test_the_users_stages_run_in_a_sweep_and_in_retraining_and_leave_the_project_alone(project):
    add_maker(project)
    add_stages(project, count=COUNTER)
    (project.root / "scripts").mkdir()
    (project.root / "../tool.txt").write_text("lines")
    script = 'echo "{\\"$(cat ../tool.txt)\\": $(wc -l < reports/evaluation/held-out.de)}" > reports/count.json'
    (project.root / "scripts/count.sh").write_text(script)
    project.set({"train.max_steps": 2, "cluster.workers": 1})
    before = project.run("git", "status", "--porcelain", "--ignored", "corpus", "scripts", ".gitignore", "dvc.lock")
    assert "failed" not in project.run("nmt", "sweep", "-S", "custom.lines=30")
    assert "lines" in project.run("dvc", "exp", "show", "--csv").partition("\n")[0].split(",")
    with project.serve():
        for lines in (10, 10, 90):
            project.write_pairs("more.tsv", toy_pairs(99, seed=lines))
            project.run("prefect", "deployment", "run", "nmt/retrain", "--watch", "--watch-interval", "1")
    assert len(json.loads(project.run("nmt", "models", "--json"))) == 2
    assert before == project.run(
        "git", "status", "--porcelain", "--ignored", "corpus", "scripts", ".gitignore", "dvc.lock"
    )


@pytest.mark.integration
def test_a_corpus_of_dvc_add_and_one_beside_the_project_work_in_a_temporary_experiment(project):
    project.write_pairs("../beside.tsv", toy_pairs(30, seed=3))
    project.set({"data.guard": ["../beside.tsv"], "train.max_steps": 2, "cluster.workers": 1})
    project.run("sh", "-c", TRACK_CORPUS)
    output = project.run("dvc", "exp", "run", "--temp", "-S", "decode.beam_size=1", "report")
    assert ("2,000 pairs" in output, "30 pairs" in output, stages_run(output)[-1]) == (True, True, "report")


@pytest.mark.integration
def test_a_colleague_without_the_corpora_changes_the_search(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.run(
        "sh",
        "-c",
        f"{TRACK_CORPUS} && dvc repro && git commit -qam Run --allow-empty && dvc push && git clone . ../clone",
    )
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull", *NAMES)
    clone.set({"decode.beam_size": 2})
    assert "--allow-missing" in clone.run("dvc", "repro", fails=True)
    assert stages_run(clone.run("dvc", "repro", "--allow-missing")) == [
        "check",
        "select",
        "evaluate",
        "student",
        "report",
    ]
    assert clone.json("models/selected/nmt.json")["decode"]["beam_size"] == 2
    clone.set({"data.train.0.columns": [2, 1]})
    clone.run("dvc", "repro", "--allow-missing", fails=True)


def test_a_new_secret_never_reaches_the_lock_and_its_corpus_is_still_followed(project):
    project.set({"data.guard": [{"url": "http://127.0.0.1:1/a.tsv?token=hunter2", "name": "a"}]})
    assert "Run the command again" in project.run("dvc", "repro", "check", fails=True)
    project.run("dvc", "repro", "check")
    listed = load_yaml(project.root / "dvc.yaml")["stages"]
    assert not {"data", "data.guard"} & {key for stage in listed.values() for key in stage.get("params", [])}
    assert "127.0.0.1:1/a.tsv?token=$NMT_TOKEN" in project.text(".nmt/stamps/download.json")


@pytest.mark.parametrize(("pattern", "needed"), [("**/*.tsv", ["made"]), ("*/a/b.tsv", ["made"]), ("other/*", None)])
def test_a_glob_waits_for_the_folders_that_it_may_reach_into(tmp_path, pattern, needed):
    project = Project(tmp_path)
    project.run("nmt", "init", ".", f"-Sdata.train=['{pattern}']")
    late = {"cmd": "true", "deps": ["reports/evaluation"], "outs": ["ter.json"]}
    add_stages(project, make={"cmd": "true", "outs": ["made"]}, late=late)
    update_graph(layout.Project(tmp_path), Graph.read(tmp_path))
    assert load_yaml(tmp_path / "dvc.yaml")["stages"]["check"].get("deps") == needed


def test_a_stage_in_a_workspace_stays_in_it(tmp_path):
    project = Project(tmp_path / "project")
    (project.root / "scripts").mkdir(parents=True)
    project.run("nmt", "init", ".")
    files = {
        "scripts/a.sh": "cat ../crawl.tsv ../../beside > ../out.txt; realpath $0 > ../log",
        "crawl.tsv": "a",
        "../beside": "b",
    }
    for name, text in (files | {"out.txt": "mine", "log": "mine"}).items():
        (project.root / name).write_text(text)
    own = {"cmd": "sh a.sh # ../beside", "wdir": "scripts", "deps": ["a.sh", "../crawl.tsv"], "outs": ["../out.txt"]}
    add_stages(project, own=own, crawl={"cmd": "false", "frozen": True, "outs": ["crawl.tsv"]})
    with held_workspace(layout.Project(project.root), "sweep") as workspace:
        workspace.prepare(project.text("params.yaml"))
        copy = Project(workspace.project.root)
        copy.run("dvc", "repro", "--single-item", "own")
        assert (copy.text("out.txt"), copy.text("log")) == ("ab", f"{copy.root}/scripts/a.sh\n")
        assert (project.text("out.txt"), project.text("log")) == ("mine", "mine")
        add_stages(project, far={"cmd": "true", "outs": [{"../far.txt": {"cache": False}}]})
        with pytest.raises(NmtError, match=r"would overwrite \.\./far.txt"):
            workspace.prepare(project.text("params.yaml"))
