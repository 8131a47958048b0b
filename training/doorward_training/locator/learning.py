"""Fitting a network to a stream of batches."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from doorward.cli.terminal import show, with_progress
from doorward.network import FINDER_FILE, OUTLINER_FILE
from doorward_training.cnn.backend import keras, precision, tf
from doorward_training.locator.examples import Drawings, Example, batch
from doorward_training.locator.layers import Design, to_int8

ADAM_RATE, MUON_RATE = 3e-3, 0.012
MOMENTUM, WEIGHT_DECAY = 0.92, 0.02
WARM_UP, COOL_DOWN = 0.02, 0.7
"""The shares of the steps over which the rates rise from zero, and fall back to it."""
BATCH = 32
RANGE_SAMPLES = 256


def train_all(
    finder: Design[Drawings],
    outliner: Design[Drawings],
    draw: Callable[[Generator], Drawings],
    folder: Path,
    seed: int,
    effort: float,
) -> None:
    """Trains each network in turn, on one stock of drawings, and writes it in int8. `effort` scales the steps."""
    folder.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    drawings = draw(np.random.default_rng([seed, 0]))
    for stream, (file, design) in enumerate(((FINDER_FILE, finder), (OUTLINER_FILE, outliner)), 1):
        chance, steps = np.random.default_rng([seed, stream]), round(effort * design.steps)
        batches = (batch(design.example, chance, drawings, BATCH) for _ in with_progress(range(steps), file))
        model, loss = fit(design, batches, steps, seed)
        (folder / file).write_bytes(to_int8(model, batch(design.example, chance, drawings, RANGE_SAMPLES)[0]))
        show(f"wrote {folder / file}: final loss {loss:.4f}")


def fit(design: Design[Any], batches: Iterable[Example], steps: int, seed: int) -> tuple[Any, float]:
    """The trained model in single precision, and its mean loss over the last twentieth of the steps.

    The inner kernels learn by Muon (Jordan, 2024), and the rest by Adam.
    """
    keras.utils.set_random_seed(seed)
    keras.mixed_precision.set_global_policy(precision())
    model = design.build()
    keras.mixed_precision.set_global_policy("float32")
    kernels = [one for one in model.trainable_variables if len(one.shape) == 4 and min(one.shape[2:]) >= 8]
    rest = [one for one in model.trainable_variables if not any(one is kernel for kernel in kernels)]
    velocities = [tf.Variable(tf.zeros(kernel.shape)) for kernel in kernels]
    adam = keras.optimizers.Adam(ADAM_RATE, beta_2=0.99)
    adam.build(rest)

    def step(inputs: Any, wanted: Any, pace: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs = tf.nest.map_structure(lambda one: tf.cast(one, tf.float32), model(inputs))
            loss = design.loss(wanted, outputs)
        gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, kernels + rest), 1)
        for kernel, velocity, gradient in zip(kernels, velocities, gradients, strict=False):
            velocity.assign(MOMENTUM * velocity + gradient)
            move = _orthogonalised(gradient + MOMENTUM * velocity) + WEIGHT_DECAY * kernel
            kernel.assign_sub(pace * MUON_RATE * move)
        adam.learning_rate.assign(pace * ADAM_RATE)
        adam.apply(gradients[len(kernels) :], rest)
        return loss

    compiled = tf.function(step, autograph=False)
    losses = []
    for number, (inputs, wanted) in enumerate(batches):
        done = (number + 0.5) / steps
        pace = min(done / WARM_UP, 1, (1 - done) / COOL_DOWN)
        losses.append(float(compiled(inputs, wanted, np.array(pace, np.float32))))
    exact = design.build()
    exact.set_weights(model.get_weights())
    return exact, float(np.mean(losses[-(steps // 20 + 1) :]))


def _orthogonalised(move: Any) -> Any:
    """The same directions, all at about unit strength, by Newton-Schulz iteration with Muon's coefficients."""
    matrix = tf.reshape(move, (-1, move.shape[-1]))
    matrix /= tf.norm(matrix) + 1e-12
    for _ in range(5):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return tf.reshape(matrix, move.shape)
