"""The sizes and the dropout that `nmt init` chooses, on a machine of a known speed."""

import gzip
from dataclasses import replace

import pytest
from projects import Project, toy_pairs

from nmt.pipeline.corpus.sources import published
from nmt.pipeline.planning import planning
from nmt.pipeline.planning.pace import Pace
from nmt.pipeline.project.params.data import Data
from nmt.pipeline.project.presets import load_preset

PACE = Pace(start=10, token=1e-4, export=0.1, sentence=0.001, greedy=0.0004, sentence_tokens=20, candidates=2)


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "measure_pace", lambda *_: PACE)

    def plan(pairs, preset=None, **options):
        Project(tmp_path).write_pairs("pairs.tsv", pairs)
        data = Data(source_lang="en", target_lang="de", seed=1, train=[str(tmp_path / "pairs.tsv")])
        return planning.plan_project(
            data, planning.InitOptions(tmp_path / "project", ["train"], preset, **options)
        ).params

    return plan


def distinct_pairs(count):
    return [(f"{source} {number}", f"{target} {number}") for number, (source, target) in enumerate(toy_pairs(count))]


@pytest.mark.parametrize(
    ("count", "options", "feed_forward", "dropout"),
    [
        (3000, {}, 192, 0.2),
        (3000, {"minutes": 1}, 192, 0.0),
        (3000, {"minutes": 30}, 192, 0.2),
        (20_000, {}, 352, 0.1),
        (100_000, {"minutes": 600}, 704, 0.1),
    ],
)
def test_dropout_follows_the_number_of_epochs(planned, count, options, feed_forward, dropout):
    model = planned(distinct_pairs(count), **options).model
    assert (model.feed_forward, model.dropout, model.word_dropout) == (feed_forward, dropout, 0)


def test_a_preset_keeps_its_dropout(planned):
    preset = load_preset("multi30k")[0]
    assert planned(distinct_pairs(3000), preset).model == preset.model


def test_5000_pairs_of_multi30k_get_30_epochs_with_more_dropout(planned, shared):
    sides = (gzip.decompress((shared / f"multi30k/train.{side}.gz").read_bytes()).decode() for side in ("en", "de"))
    params = planned(zip(*(side.replace("\t", " ").split("\n")[:5000] for side in sides), strict=True))
    model = params.model
    assert (params.train.max_steps, model.feed_forward, model.dropout, model.word_dropout) == (1500, 192, 0.2, 0)


def test_too_few_minutes_give_the_shortest_useful_run_and_say_how_long_it_takes(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "measure_pace", lambda *_: replace(PACE, start=300, token=1e-3))
    Project(tmp_path).write_pairs("pairs.tsv", distinct_pairs(3000))
    data = Data(source_lang="en", target_lang="de", seed=1, train=[str(tmp_path / "pairs.tsv")])
    plan = planning.plan_project(data, planning.InitOptions(tmp_path / "project", ["train"], minutes=4))
    assert (plan.params.train.max_steps, plan.params.train.batch_tokens) == (50, 1024)
    assert "about 7 minutes on this machine, up to its report. That is more than --minutes" in plan.notes[1]


@pytest.mark.parametrize(
    ("minutes", "cores", "larger"), [(None, 64, False), (30, 2, False), (30, 4, True), (120, 1, True)]
)
def test_auto_asks_for_the_larger_t5_only_where_the_time_allows_it(planned, monkeypatch, minutes, cores, larger):
    def refuse(project, name, languages):
        asked.append(name)
        raise published.NoSuchModelError(name)

    asked = []
    monkeypatch.setattr(published, "named_model", refuse)
    monkeypatch.setattr(published, "licence_of", lambda *_: "")
    monkeypatch.setattr(planning.machine, "core_count", lambda: cores)
    planned(distinct_pairs(3000), start="auto", minutes=minutes)
    assert asked[2:] == ["google-t5/t5-base"] * larger + ["google-t5/t5-small"]
