"""Fine-tuning with frozen weights computes what the model that ships computes, and forgets no more than it may."""

import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from types import SimpleNamespace

import ctranslate2
import numpy as np
import polars as pl
import pytest
import sentencepiece
from gradients import loss_and_gradient
from projects import toy_pairs
from tokens import random_tokens, sentence

from nmt.engine.model.adapters import FROZEN, START, mixed, read_part, save_parts, whole_weights
from nmt.engine.model.architecture import initial_weights
from nmt.engine.model.card import CARD, ModelCard
from nmt.engine.model.export import export_model
from nmt.engine.model.settings import Decode, Model
from nmt.engine.translation.engine import Engine
from nmt.pipeline.corpus import general
from nmt.pipeline.project.layout import Project
from nmt.pipeline.project.params.data import Corpus
from nmt.pipeline.project.params.retraining import WarmStart
from nmt.pipeline.project.params.schema import Select, Train
from nmt.pipeline.training.batches import pack
from nmt.pipeline.training.checkpoints import checkpoints_in
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.selection import Candidate, Contest, contenders
from nmt.pipeline.training.steps import Steps
from nmt.system.errors import NmtError

SIZE = {"encoder_layers": 2, "decoder_layers": 2, "width": 32, "feed_forward": 48, "dropout": 0}
T5 = {"norm": "rms", "positions": "relative", "biases": "none", "scaled": []}
MODELS = [
    Model(**SIZE, norm_position="post", biases="all", activation="swish"),
    Model(**SIZE, **T5, heads=3, head_width=8, activation="gated-gelu", tied_output=False),
]
TOKENS = random_tokens([(30, 25), (20, 28), (9, 12), (1, 1)])
(ROWS,) = pack(TOKENS, np.arange(len(TOKENS)), 1000)


def noisy(weights):
    random = np.random.default_rng(1)
    return {name: each + random.normal(0, 0.05, each.shape).astype(np.float32) for name, each in weights.items()}


@pytest.mark.parametrize("model", MODELS)
def test_adapters_have_the_right_gradient_and_ship_as_they_were_trained(model, trained, tmp_path):
    start = noisy(initial_weights(model, 400, 1))
    save_parts(tmp_path, start, used=400, new=150, rank=4)
    for name, each in whole_weights(read_part(tmp_path, START), tmp_path).items():
        np.testing.assert_array_equal(each, start[name])

    weights = noisy(read_part(tmp_path, START))
    steps = Steps(Transformer(model, weights, frozen=read_part(tmp_path, FROZEN)), Train(label_smoothing=0))
    for name, gradient in steps.unflattened(loss_and_gradient(steps, [ROWS])[1]).items():
        variable, size, losses = steps.transformer.weights[name], np.linalg.norm(gradient), []
        for sign in (1, -1, 0):
            variable.assign(weights[name] + sign * 0.01 * gradient / size)
            losses.append(steps.loss([ROWS]))
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(size, rel=0.03), name

    (folder := tmp_path / "model").mkdir()
    card = ModelCard.load(trained.root / "models/selected/nmt.json").model_copy(update={"model": model})
    export_model(folder, whole_weights(weights, tmp_path), trained.root / "models/selected", card)
    spell = sentencepiece.SentencePieceProcessor(model_file=str(folder / "subwords.model")).id_to_piece
    sides = [[spell(sentence(side, pair)) for pair in range(len(TOKENS))] for side in (TOKENS.source, TOKENS.target)]
    losses = steps.transformer.losses(ROWS).numpy()
    for pair, result in enumerate(ctranslate2.Translator(str(folder)).score_batch(*sides), 1):
        np.testing.assert_allclose(-losses[ROWS.target_pair.ravel() == pair], result.log_probs, atol=1e-3)


@pytest.mark.parametrize("rank", [None, 4])
def test_a_mixture_keeps_new_pieces_as_trained_and_unused_ones_as_they_were(tmp_path, rank):
    start = initial_weights(MODELS[0], 400, 1)
    save_parts(tmp_path, start, used=300, new=20, rank=rank)
    tuned = whole_weights(noisy(read_part(tmp_path, START)), tmp_path)
    found, name = mixed(tuned, tmp_path, 0.75, used=300, new=20), "decoder.feed_in"
    np.testing.assert_allclose(found[name], 0.75 * tuned[name] + 0.25 * start[name], atol=1e-6)
    np.testing.assert_array_equal(found["embedding"][280:300], tuned["embedding"][280:300])
    np.testing.assert_array_equal(found["embedding"][300:], start["embedding"][300:])


@pytest.mark.parametrize(
    ("general_bleus", "limit", "share"),
    [
        ({1: 19.5, 0.85: 19.8}, 1, 1),
        ({1: 16, 0.85: 18, 0.7: 19.2}, 1, 0.7),
        ({1: 16, 0.85: 18}, None, 1),
        ({1: 1, 0.85: 2, 0.7: 3, 0.55: 4, 0.4: 5}, 1, 0),
        ({0.7: None, 0.55: None}, 1, 0.7),
    ],
)
def test_the_best_on_dev_is_chosen_of_those_that_keep_general_text(general_bleus, limit, share):
    has_text = None not in general_bleus.values()

    def scored(name, steps, share=1.0):
        if not steps:
            return Candidate(name=name, steps=[], dev_bleu=30, general_bleu=20 if has_text else None)
        figures = {"dev_bleu": 30 + 10 * share, "general_bleu": general_bleus[share]}
        return Candidate(name=name, steps=list(steps), tuned_share=share, **figures)

    start = WarmStart(adapter_rank=4, general="news.tsv" if has_text else None)
    params = SimpleNamespace(select=Select(max_forgetting=limit), warm_start=start)
    _, fit = contenders(SimpleNamespace(params=params, start="base", scored=scored), {(9,): "the best checkpoint"})
    chosen = max(fit, key=lambda each: each.dev_bleu)
    assert chosen.tuned_share * bool(chosen.steps) == share


def test_a_narrower_search_does_not_count_as_forgetting(project, tmp_path):
    own = Project(project.root)
    start = shutil.copytree(own.selected, tmp_path / "start")
    card = ModelCard.load(start / CARD)
    wide, greedy = (card.model_copy(update={"decode": Decode(beam_size=beam), "wide_beam": 1}) for beam in (4, 1))
    wide.save(start / CARD)
    sources = [" ".join([*source.split()[::-1], "oak", *source.split()]) for source, _ in toy_pairs(60, seed=7)]
    text = pl.DataFrame({"source": sources, "target": Engine.load(start).hypotheses(sources)})
    general.GeneralText(text, text, text).save(own.tokenized)
    contest = Contest(own, own.params(), checkpoints_in(own.checkpoints)[-1], start, greedy)
    untouched, same = contest.scored("the starting model", ()), contest.scored("the same weights", card.steps)
    assert untouched.general_bleu == same.general_bleu < 99


def test_general_text_is_found_by_any_code_of_its_language_and_pinned(tmp_path, monkeypatch):
    for code in ("fra", "zho-TW"):
        (tmp_path / f"ref.{code}").write_text(code)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(general, "NTREX", f"http://127.0.0.1:{server.server_port}/{{}}")
        found, _ = general.published_corpus(Project(tmp_path), ("fr-CA", "zh-TW"))
        missing = general.published_corpus(Project(tmp_path), ("fr", "br"))
        server.shutdown()
    assert [(each.file_name, len(each.sha256)) for each in found.files] == [("ref.fra", 64), ("ref.zho-TW", 64)]
    assert (missing[0], "has no br" in missing[1]) == (None, True)


def test_general_text_is_never_scored_on_what_is_replayed(save, tmp_path):
    read = partial(general.GeneralText.read, Project(tmp_path), Corpus(files=["news.tsv"]), ("en", "de"))
    save("news.tsv", "".join(f"Line {number % 100}\tZeile {number}\n" for number in range(300)))
    assert [part["source"].to_list() for part in vars(read()).values()] == [
        [f"Line {number}" for number in numbers] for numbers in (range(50), range(50, 75), range(75, 100))
    ]
    save("news.tsv", "Line\tZeile\n")
    with pytest.raises(NmtError, match="Give at least 40"):
        read()


@pytest.mark.integration
@pytest.mark.parametrize("strategy", ["horovod", "parameter-server"])
def test_adapters_train_on_two_workers_and_the_report_and_the_gate_show_general_text(project, strategy):
    shutil.copytree(project.root / "models/selected", project.root / "base")
    project.write_pairs("general.tsv", toy_pairs(400, seed=11))
    project.write_pairs("own.tsv", [(f"{source} now", f"{target} jetzt") for source, target in toy_pairs(1000, seed=3)])
    start = {"model": "base", "adapter_rank": 8, "general": "general.tsv"}
    project.set({"data.train": ["own.tsv"], "warm_start": start, "clean.held_out.gate": 0.05})
    project.set({"train.strategy": strategy, "train.max_steps": 200, "decode.beam_size": "auto"})
    project.set({"train.learning_rate": 0.002})
    output = project.run("dvc", "repro")
    assert "On general text it has" in output
    scores = project.json("reports/evaluation/scores.json")
    assert scores["test"]["held-out"]["bleu"] > scores["before"]["test/held-out"]["bleu"] + 10
    assert scores["guard"]["general"]["bleu"] > scores["before"]["guard/general"]["bleu"] - 5
    assert "guard set general" in project.text("reports/report.html")
    assert project.json("models/selected/nmt.json")["decode"]["beam_size"] == 1
    project.run("nmt", "models", "add")
    assert "guard set general" in project.run("nmt", "models", "show", "v1")
