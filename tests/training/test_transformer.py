import ctranslate2
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from gradients import loss_and_gradient
from tokens import random_tokens, sentence

from nmt.engine.model.architecture import initial_weights
from nmt.engine.model.card import ModelCard
from nmt.engine.model.export import export_model
from nmt.engine.model.settings import Model
from nmt.pipeline.project.params.schema import Train
from nmt.pipeline.training.batches import pack
from nmt.pipeline.training.network import kernels
from nmt.pipeline.training.network.transformer import Transformer
from nmt.pipeline.training.optimizer import Optimizer, orthogonalize
from nmt.pipeline.training.steps import Numbers, Outcome, Steps

MODEL = Model(encoder_layers=2, decoder_layers=2, width=32, feed_forward=48, heads=4, dropout=0)
ROTARY = MODEL.model_copy(update={"positions": "rotary", "activation": "gated-swish"})
TOKENS = random_tokens([(30, 25), (20, 28), (17, 19), (9, 12), (5, 3), (1, 1)])
PAIRS = np.arange(len(TOKENS))


def weights(model=MODEL):
    """Every weight is random, so that a swapped bias or norm shows."""
    random = np.random.default_rng(1)
    return {
        name: array + random.normal(0, 0.05, array.shape).astype(np.float32)
        for name, array in initial_weights(model, 400, 1).items()
    }


@pytest.fixture(scope="module", params=[MODEL, ROTARY], ids=["sinusoidal", "rotary"])
def steps(request):
    return Steps(Transformer(request.param, weights(request.param)), Train(label_smoothing=0))


def gradient(steps, pass_tokens=1000, seed=0):
    return loss_and_gradient(steps, pack(TOKENS, PAIRS, pass_tokens), seed)


def applied(steps, value, step=1):
    """The outcome of a step whose gradient has this value everywhere."""
    return Outcome.read(steps.apply(tf.fill([steps.size + 2], np.float32(value)), Numbers(1, 0.01, step, 1, 0).sent()))


def test_the_decoder_that_ships_gives_tensorflows_log_probabilities(steps, trained, tmp_path):
    model = steps.transformer.model
    card = ModelCard.load(trained.root / "models/selected/nmt.json").model_copy(update={"model": model})
    export_model(tmp_path, weights(model), trained.root / "models/selected", card)
    spell = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "subwords.model")).id_to_piece
    sides = [[spell(sentence(side, pair)) for pair in PAIRS] for side in (TOKENS.source, TOKENS.target)]
    scored = ctranslate2.Translator(str(tmp_path)).score_batch(*sides)

    (rows,) = pack(TOKENS, PAIRS, 1000)  # several pairs share a row here, and none does in CTranslate2
    losses = steps.transformer.losses(rows).numpy()
    for pair, result in enumerate(scored, 1):
        np.testing.assert_allclose(-losses[rows.target_pair.ravel() == pair], result.log_probs, atol=1e-4)


def test_the_gradient_of_every_weight_matches_finite_differences(steps):
    flat, start = gradient(steps)[1], 0
    for name in steps.transformer.names:
        variable = steps.transformer.weights[name]
        value = variable.numpy()
        own, start = flat[start : start + value.size].reshape(value.shape), start + value.size
        losses = []
        for sign in (1, -1):
            variable.assign(value + sign * 0.01 * own / np.linalg.norm(own))
            losses.append(steps.loss(pack(TOKENS, PAIRS, 1000)))
        variable.assign(value)
        assert (losses[0] - losses[1]) / 0.02 == pytest.approx(np.linalg.norm(own), rel=0.02), name


def test_the_gradient_matches_finite_differences_in_random_directions(steps):
    """Along the gradient itself, a part that is wrongly zero would go unseen."""
    flat, start, random = gradient(steps)[1], 0, np.random.default_rng(0)
    for name in steps.transformer.names:
        variable = steps.transformer.weights[name]
        value = variable.numpy()
        own, start = flat[start : start + value.size].reshape(value.shape), start + value.size
        for direction in random.standard_normal((3, *value.shape), np.float32) / np.float32(value.size**0.5):
            losses = []
            for sign in (1, -1):
                variable.assign(value + sign * 0.03 * direction)
                losses.append(
                    sum(
                        steps.transformer.losses(rows).numpy().sum(dtype=np.float64)
                        for rows in pack(TOKENS, PAIRS, 1000)
                    )
                )
            typical = float(np.linalg.norm(own)) / value.size**0.5
            assert (losses[0] - losses[1]) / 0.06 == pytest.approx((own * direction).sum(), abs=0.12 * typical), name
        variable.assign(value)


@pytest.mark.parametrize(("limit", "norm"), [(2.0, 2.0), (50.0, 10.0)])
def test_clipping_shortens_only_a_gradient_that_is_too_long(limit, norm):
    steps = Steps(Transformer(MODEL, weights()), Train(clip_norm=limit))
    applied(steps, 10 / steps.size**0.5)
    means = [value.numpy().ravel() for name, value in steps.optimizer.state.items() if name.startswith("mean")]
    assert np.linalg.norm(10 * np.concatenate(means).astype(np.float64)) == pytest.approx(norm, rel=1e-3)


def test_muon_matches_a_numpy_reference():
    transformer, name = Transformer(MODEL, weights()), "encoder.feed_out"
    optimizer = Optimizer(transformer, Train(optimizer="muon", weight_decay=0.1))
    wanted, momentum = weights()[name].astype(np.float64), 0
    for step in (1, 2, 3):
        found = np.random.default_rng(step).normal(size=wanted.shape).astype(np.float32)
        optimizer.apply({name: tf.constant(2 * found)}, *map(tf.constant, (0.5, 0.01, float(step))))
        momentum = 0.95 * momentum + 0.05 * found
        left, sizes, right = np.linalg.svd(0.95 * momentum + 0.05 * found, full_matrices=False)
        sizes /= np.linalg.norm(sizes, axis=1, keepdims=True)
        for _ in range(5):
            sizes = 3.4445 * sizes - 4.7750 * sizes**3 + 2.0315 * sizes**5
        wanted = wanted * 0.999 - 0.01 * 0.2 * 48**0.5 * (left * sizes[:, None]) @ right
    np.testing.assert_allclose(transformer.weights[name], wanted, atol=1e-5)


def test_accumulating_over_passes_gives_the_same_gradient(steps):
    (loss, whole), (summed_loss, summed) = gradient(steps), gradient(steps, pass_tokens=64)
    assert summed_loss == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(summed, whole, atol=1e-4)


@pytest.mark.parametrize(("precision", "tolerance"), [("bfloat16", 0.06), ("float16", 0.02)])
def test_16_bit_gradients_are_close_to_float32s(steps, precision, tolerance):
    loss, exact = gradient(steps)
    model = steps.transformer.model
    narrow_loss, narrow = gradient(Steps(Transformer(model, weights(model), precision), Train(label_smoothing=0)))
    assert narrow_loss == pytest.approx(loss, rel=0.002)
    assert 0 < np.linalg.norm(narrow - exact) < tolerance * np.linalg.norm(exact)


def test_label_smoothing_matches_tensorflows_cross_entropy():
    logits, labels = tf.random.stateless_normal([5, 11], [1, 2]), tf.constant([0, 3, 10, 3, 7])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        smoothed = tf.nn.softmax_cross_entropy_with_logits(tf.one_hot(labels, 11) * 0.9 + 0.1 / 11, logits)
    losses, by_logits = kernels.cross_entropy(logits, labels, tf.ones(5), 0.1)
    np.testing.assert_allclose(by_logits, tape.gradient(smoothed, logits), atol=1e-6)
    np.testing.assert_allclose(losses, tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), atol=1e-5)


def test_dropout_has_its_rate_and_independent_masks():
    first, second = (kernels.dropout(tf.ones([2000, 128]), 0.3, tf.constant(key)).numpy() for key in (7, -(2**30)))
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


def test_the_gradient_uses_the_same_dropout_mask_as_the_output():
    branch = tf.ones([8, 16])
    with tf.GradientTape() as tape:
        tape.watch(branch)
        stream, _ = kernels.add_and_norm(0.5)(
            0 * branch, branch, tf.zeros(16), tf.ones(16), tf.zeros(16), tf.constant(3)
        )
    np.testing.assert_array_equal(tape.gradient(stream, branch), stream)


def test_adam_matches_its_formula():
    transformer = Transformer(MODEL, weights())
    optimizer = Optimizer(transformer, Train(weight_decay=0.1))
    wanted, mean, square = weights()["embedding"], 0, 0
    for step in (1, 2, 3):
        found = np.random.default_rng(step).normal(size=wanted.shape).astype(np.float32)
        optimizer.apply({"embedding": tf.constant(2 * found)}, *map(tf.constant, (0.5, 0.01, float(step))))
        mean, square = 0.9 * mean + 0.1 * found, 0.98 * square + 0.02 * found**2
        wanted = wanted * 0.999 - 0.01 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.98**step)) + 1e-9)
    np.testing.assert_allclose(transformer.weights["embedding"], wanted, atol=1e-5)


@pytest.mark.parametrize("shape", [(2, 32, 96), (2, 96, 32)])
def test_muon_keeps_the_directions_and_evens_their_sizes(shape):
    matrices = np.random.default_rng(0).normal(size=shape).astype(np.float32) * 1e-4
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    core = left.swapaxes(1, 2) @ orthogonalize(tf.constant(matrices), tf.float32, 5).numpy() @ right.swapaxes(1, 2)
    np.testing.assert_allclose(core, np.broadcast_to(np.eye(32), core.shape), atol=0.35)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_gradient_that_is_not_finite_changes_nothing_and_halves_the_loss_scale(optimizer):
    steps = Steps(Transformer(MODEL, weights()), Train(optimizer=optimizer, weight_decay=0.1))
    steps.loss_scale.turn_on(1024.0, 0, 0)

    def state():
        return steps.transformer.arrays() | {name: each.numpy() for name, each in steps.optimizer.state.items()}

    assert applied(steps, 1.0)[2:] == (True, 1024)
    before = state()
    assert [applied(steps, value, 2)[2:] for value in ("inf", "nan")] == [(False, 512), (False, 256)]
    np.testing.assert_equal(state(), before)
    assert [applied(steps, 1.0, step).loss_scale for step in (2001, 2002, 2003)] == [256, 512, 512]


def test_the_pass_that_is_compiled_whole_gives_the_same_gradient(steps):
    whole = Steps(steps.transformer, steps.train, whole_pass=True)
    np.testing.assert_allclose(gradient(whole)[1], gradient(steps)[1], atol=1e-4)


def test_a_pull_adds_the_gradient_of_the_attentions_cross_entropy():
    scores, upstream = (tf.random.stateless_normal([2, 3, 5, 4], [seed, 0]) for seed in (1, 2))
    pull, visible = tf.random.stateless_uniform([2, 3, 5, 4], [3, 0]), tf.ones([2, 5, 4], tf.bool)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(scores)
        found = tf.reduce_sum(upstream * kernels.guided_attention_weights(scores, visible, tf.constant(0.5), pull))
        attention = tf.nn.softmax(0.5 * scores, axis=2)
        wanted = tf.reduce_sum(upstream * attention - pull * tf.math.log(attention))
    np.testing.assert_allclose(tape.gradient(found, scores), tape.gradient(wanted, scores), atol=1e-5)
