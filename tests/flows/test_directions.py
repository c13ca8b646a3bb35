"""Several directions under a real Prefect server."""

import json
import random

import pytest
from polyglots import pairs_in, write_corpus
from prefect_api import ask
from projects import good_pairs, wait_for

pytestmark = pytest.mark.integration


def run(project, name, *options, fails=False):
    command = "prefect", "deployment", "run", f"nmt/{name}", "--watch", "--watch-interval", "1"
    output = project.run(*command, *options, fails=fails)
    parent = next(each for each in ask(project, "flow_runs") if each["id"] in output)
    subflows = ask(project, "flow_runs", flow_runs={"parent_flow_run_id": {"any_": [parent["id"]]}})
    return parent["state"], {each["name"]: each["state_type"] for each in subflows}


def versions(project):
    listed = json.loads(project.run("nmt", "models", "--json"))
    return [(each["direction"], each["name"], each["production"]) for each in listed]


def test_each_direction_is_a_subflow_and_one_failure_leaves_the_others(polyglot):
    changes = {"directions.en-de.clean.filters": ["false"], "directions.en-fr.decode.beam_size": 2}
    with polyglot.serve():
        state, subflows = run(polyglot, "full", "--param", f"set={json.dumps(changes)}", fails=True)
        assert subflows == {"en-de": "FAILED", "en-fr": "COMPLETED", "de-en": "COMPLETED"}
        assert state["message"].startswith("en-de failed. The stage clean@en-de failed")
        assert "scores-en-fr" in {each["key"] for each in ask(polyglot, "artifacts")}
    assert polyglot.json("en-fr/models/selected/nmt.json")["decode"]["beam_size"] == 2


def test_a_cancelled_run_ends_all_its_directions(polyglot):
    polyglot.set({"train.max_steps": 50_000, "train.patience": None})
    with polyglot.serve():
        polyglot.run("prefect", "deployment", "run", "nmt/full")
        wait_for(lambda: len(polyglot.processes("nmt.pipeline.training.rank")) == 2, 300)
        parent = next(each for each in ask(polyglot, "flow_runs") if each["deployment_id"])
        polyglot.run("prefect", "flow-run", "cancel", parent["id"])
        wait_for(lambda: not polyglot.processes("nmt.pipeline.training.rank") + polyglot.processes("repro"), 90)
        wait_for(lambda: "RUNNING" not in {each["state_type"] for each in ask(polyglot, "flow_runs")}, 90)


def test_a_direction_is_added_retrained_refused_and_rolled_back_without_touching_the_others(polyglot, site):
    polyglot.run("nmt", "models", "add")
    others = versions(polyglot)
    tags = polyglot.run("git", "show-ref", "--tags")
    write_corpus(polyglot, "es")
    polyglot.set({"directions.en-es": {"train": {"max_steps": 400}}, "retrain.webhook": site.url, "retrain.margin": 20})
    with polyglot.serve():
        state, subflows = run(polyglot, "retrain")
        assert (state["name"], len(subflows)) == ("Promoted", 4)

        polyglot.write_pairs("corpus/new.es.tsv", good_pairs())
        assert run(polyglot, "retrain")[0]["message"].startswith("en-es: v2 was promoted")

        sources, targets = zip(*pairs_in("es", 4000, seed=5), strict=True)
        polyglot.write_pairs("corpus/bad.es.tsv", zip(sources, random.Random(0).sample(targets, 4000), strict=True))
        (polyglot.root / "corpus/toy.fr.tsv").rename(polyglot.root / "aside")
        assert run(polyglot, "retrain", fails=True)[0]["message"].startswith("en-fr failed")

    assert [message["event"] for message in site.heard] == ["promoted", "promoted", "failed"]
    last = [(each["direction"], each["event"], each["version"]) for each in site.heard[-1]["directions"]]
    assert last == [("en-fr", "failed", None), ("en-es", "refused", "v3")]
    assert "v1 is in production" in polyglot.run("nmt", "models", "rollback", "--direction", "en-es")
    assert versions(polyglot) == [*others, ("en-es", "v1", True), ("en-es", "v2", False), ("en-es", "v3", False)]
    assert [
        line for line in polyglot.run("git", "show-ref", "--tags").splitlines() if "en-es" not in line
    ] == tags.splitlines()


def test_retraining_back_translates_with_the_reverse_directions_model(polyglot):
    (polyglot.root / "news.de").write_text("".join(f"{target}\n" for _, target in pairs_in("de", 300, seed=9)))
    polyglot.set({"data.train.2": {"path": "news.de", "language": "de", "translate_with": "de-en"}})
    with polyglot.serve():
        assert run(polyglot, "retrain", "--param", "direction=en-de")[1] == {"en-de": "COMPLETED"}
    assert json.loads(polyglot.run("nmt", "models", "--json"))[0]["pairs"]["news"] > 200


def test_a_sweep_tries_one_direction(polyglot):
    assert "several directions" in polyglot.run("nmt", "sweep", "-S", "decode.beam_size=1,2", fails=True)
    assert "The best on dev" in polyglot.run("nmt", "sweep", "-S", "decode.beam_size=1,2", "--direction", "en-fr")
    assert len(polyglot.text("en-fr/reports/sweep/sweep.csv").splitlines()) == 3
