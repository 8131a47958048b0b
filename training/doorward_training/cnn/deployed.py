"""The deployed recipe: the three networks learn, from the same batches, to tell whether two palms are one."""

import math
from functools import partial
from typing import Any

import numpy as np

from doorward.models.cnn import embedding_of
from doorward.models.embedding import Embedding
from doorward.models.palm_inputs import INPUTS
from doorward.traits import Patch
from doorward_training.cnn import NAMES
from doorward_training.cnn.backend import precision, tf
from doorward_training.cnn.export import to_int8
from doorward_training.cnn.learning import Curves, adam_for, prefetched, resume, save
from doorward_training.cnn.networks import embedder
from doorward_training.cnn.pairs import Pairs
from doorward_training.methods import Examples, Run, Trained

STEPS_PER_IMAGE = {True: 1, False: 3}
MOST_STEPS = {True: 400, False: 800}
"""By whether the run is quick. A step of the three networks takes about 0.1 s of one core."""
RATE, CONTINUING_RATE = 1.5e-3, 5e-4
"""For new networks, and for those that start from an earlier run's weights."""
WARM_UP = 20
"""Steps."""
CHECKPOINT_STEPS = 25
"""Steps between checkpoints, and between the points of a curve."""
BLOCKS = 4
"""On a side of a map, for the loss."""
LOGIT_SCALE = 6.0
"""The factor from cosines to logits."""
SPREAD_COST = 20.0
"""The loss's weight on strangers' squared cosines over the whole palm, which set the threshold."""
CHANGE_COST = 0.5
"""Its weight on the size of the correction. Without it a network suits its training images, and no other sensor."""
MISALIGNMENT = np.outer((0.17, 0.66, 0.17), (0.17, 0.66, 0.17)).astype(np.float32)
"""The chances that the door, which tries only whole pixels and few poses, leaves a block shifted by each pixel."""
RANGE_BATCHES = 2
"""Batches from which the range of each layer's int8 values is set."""


def train(examples: Examples, run: Run) -> list[Trained]:
    models, pairs = [embedder(name, run.seed, precision()) for name in NAMES], Pairs(examples, run.seed)
    for name, model in zip(NAMES, models, strict=True):
        if name in run.start:
            model.set_weights(run.start[name])
    steps = min(MOST_STEPS[run.quick], STEPS_PER_IMAGE[run.quick] * len(examples.patches))
    curves = _fit(models, pairs, steps, run)
    samples = map(np.concatenate, zip(*map(pairs.batch, range(RANGE_BATCHES)), strict=True))
    trained = []
    for name, learnt, own in run.progress(
        list(zip(NAMES, models, samples, strict=True)), "Quantizing the networks"
    ):
        model = embedder(name, run.seed, "float32")
        model.set_weights(weights := learnt.get_weights())
        exact = partial(_embed, name, tf.function(model, autograph=False))
        trained.append(Trained(name, to_int8(model, own), exact, {"loss": curves[name]}, weights))
    return trained


def _embed(name: str, model: Any, patch: Patch) -> Embedding:
    return embedding_of(name, model(INPUTS[name].of(patch)[None]).numpy()[0])


def _fit(models: list[Any], pairs: Pairs, steps: int, run: Run) -> Curves:
    optimisers = [adam_for(model) for model in models]
    variables = [variable for owner in models + optimisers for variable in owner.variables]
    checkpoint = run.checkpoints / "cnns.npz"
    run.checkpoints.mkdir(mode=0o700, parents=True, exist_ok=True)
    curves = resume(checkpoint, variables) or {name: [] for name in NAMES}

    def learn(inputs: list[Any], rate: Any) -> Any:
        losses = []
        for model, optimiser, given in zip(models, optimisers, inputs, strict=True):
            with tf.GradientTape() as tape:
                losses.append(_loss(maps := model(given)) + CHANGE_COST * tf.reduce_mean((maps - given) ** 2))
            optimiser.learning_rate.assign(rate)
            optimiser.apply(tape.gradient(losses[-1], model.trainable_variables))
        return tf.stack(losses)

    traced = tf.function(learn, autograph=False)
    left = range(CHECKPOINT_STEPS * len(curves[NAMES[0]]), steps)
    batches = prefetched(pairs.batch, left)
    recent, peak = [], CONTINUING_RATE if run.start else RATE
    for step in run.progress(left, "Training the palm networks"):
        rate = peak * min((step + 1) / WARM_UP, (1 + math.cos(math.pi * step / steps)) / 2)
        recent.append(traced(next(batches), tf.constant(rate)).numpy())
        if len(recent) == CHECKPOINT_STEPS or step == left[-1]:
            for name, loss in zip(NAMES, np.mean(recent, axis=0), strict=True):
                curves[name].append(float(loss))
            save(checkpoint, variables, curves)
            recent = []
    return curves


def _loss(maps: Any) -> Any:
    """Cross-entropy: each block of a capture must pick out the same block of its hand's other capture.

    It is taken block by block, because telling whole palms apart is too easy to learn much from.
    """
    hands, side = maps.shape[0] // 2, maps.shape[1] // BLOCKS

    def by_block(whole: Any) -> Any:
        cut = tf.reshape(whole, (hands, BLOCKS, side, BLOCKS, -1))
        return tf.reshape(tf.transpose(cut, (1, 3, 0, 2, 4)), (BLOCKS**2, hands, -1))

    # Scaled as whole maps, as at the door, so that a network may give little weight to a block that it doubts.
    maps *= tf.math.rsqrt(tf.reduce_sum(maps * maps, (1, 2, 3), keepdims=True) / BLOCKS**2 + 1e-4)
    kernel = MISALIGNMENT[..., None, None] * np.eye(maps.shape[-1], dtype=np.float32)
    enrolled, probes = by_block(maps[0::2]), maps[1::2]
    own = tf.reduce_sum(enrolled * by_block(tf.nn.conv2d(probes, kernel, 1, "SAME")), axis=2)
    cosines = tf.linalg.set_diag(tf.matmul(enrolled, by_block(probes), transpose_b=True), own)
    logits = LOGIT_SCALE * cosines
    normalisers = (tf.reduce_logsumexp(logits, 1) + tf.reduce_logsumexp(logits, 2)) / 2
    strangers = tf.reduce_mean(cosines, axis=0) * (1 - tf.eye(hands))
    return tf.reduce_mean(normalisers - LOGIT_SCALE * own) + SPREAD_COST * tf.reduce_mean(strangers**2)
