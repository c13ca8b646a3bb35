"""The sizes and the dropout that `nmt init` chooses, on a machine of a known speed."""

import gzip
from dataclasses import replace

import polars as pl
import pytest
from projects import Project, toy_pairs

from nmt.pipeline.cluster import timing
from nmt.pipeline.corpus.sources import published
from nmt.pipeline.corpus.tokens import TokenManifest
from nmt.pipeline.planning import planning
from nmt.pipeline.planning.pace import Pace, tokenize_sample
from nmt.pipeline.project import layout
from nmt.pipeline.project.params.data import Data
from nmt.pipeline.project.params.editing import with_changes
from nmt.pipeline.project.params.schema import Params
from nmt.pipeline.project.presets import load_preset
from nmt.pipeline.project.presets.sizing import Survey, schedule_for, sized_sections
from nmt.pipeline.training.job import Job
from nmt.system.storage import MANIFEST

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


@pytest.mark.parametrize("steps", [1001, 4107, 99_999])
def test_the_last_two_checkpoints_of_a_long_run_are_far_enough_apart_to_average(steps):
    every = schedule_for(steps)["checkpoint_every"]
    assert (steps - 1) % every + 1 > 0.9 * every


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


def test_the_timed_sample_has_the_near_matches_of_its_approved_share(tmp_path):
    survey = Survey.of([pl.DataFrame(distinct_pairs(600), ["source", "target"], orient="row")])
    data = Data(source_lang="en", target_lang="de", seed=1, train=["unread.tsv"])
    params = with_changes(Params(data=data, **sized_sections(survey)), {"engine.matches": True})
    tokens = []
    for share in (0.01, 0.5, 1):
        (root := tmp_path / str(share)).mkdir()
        tokens.append(tokenize_sample(layout.Project(root), params, survey, None, share).source_tokens)
    assert 1.2 * tokens[0] < tokens[1] < tokens[2] / 1.1


def test_the_passes_that_a_timing_expects_to_compile_are_the_trainers_own(trained):
    project = layout.Project(trained.root)
    wide = {"model.width": 512, "model.feed_forward": 8192, "model.encoder_layers": 12, "train.batch_tokens": 4096}
    job = Job.of(project, with_changes(project.params(), wide))
    size = job.pass_tokens(TokenManifest.load(project.tokenized / MANIFEST).vocab_size, None)
    assert size < 1024
    assert size / 2 < max(rows * width for step in timing._shapes(job, 1) for _, rows, width in step) <= size
