"""The hand's two networks, and their losses."""

from typing import Any

from doorward.palm import outliner
from doorward_training.cnn.backend import keras, tf
from doorward_training.hand_locator.examples import (
    FIELD_VALUES,
    SKIN_VALUES,
    SUMMARY_VALUES,
    finder_example,
    outline_example,
)
from doorward_training.locator.layers import (
    INPUT_SCALE,
    LEAST_SHARE,
    Design,
    convolve,
    layers,
    refine,
    surprise,
)

BLOCK = 4
"""Pixels on a side of the blocks that become the first layer's channels. A layer at a finer scale would cost
as much as all the others."""
FINDER_WEIGHTS = (0.5, 0.5, 3, 1.5, 1.5)
FIELD_WEIGHT, SKIN_WEIGHT, EVIDENCE_WEIGHT, SIDE_WEIGHT, BLUR_WEIGHT, TIP_WEIGHT = 4, 1.5, 0.5, 0.2, 0.06, 0.6
FALSE_HAND_WEIGHT = 3
"""Most examples show a hand, some of them barely. Without this, anything unfamiliar would be called a hand."""


def _stem(picture: Any, width: int) -> Any:
    blocks = layers.Lambda(
        lambda one: tf.nn.space_to_depth(one, BLOCK),
        output_shape=(*(length and length // BLOCK for length in picture.shape[1:3]), BLOCK**2),
    )(picture)
    return convolve(layers.Rescaling(INPUT_SCALE)(blocks), width)


def _merge(coarse: Any, fine: Any) -> Any:
    return layers.ReLU()(fine + layers.Conv2DTranspose(fine.shape[-1], 2, strides=2)(coarse))


def _finder() -> Any:
    picture = keras.Input((None, None, 1))
    fine = refine(convolve(_stem(picture, 32), 48, stride=2), 1)
    coarse = refine(convolve(fine, 64, stride=2), 3)
    cells = convolve(_merge(coarse, fine), 32)
    return keras.Model(picture, layers.Conv2D(6, 1, kernel_initializer="zeros")(cells))


def _finder_loss(wanted: Any, outputs: Any) -> Any:
    palm, counted = wanted[..., 0], wanted[..., 6]
    shares = palm / (tf.reduce_sum(palm, axis=(1, 2), keepdims=True) + 1e-6)
    presence = surprise(palm, outputs[..., 0], LEAST_SHARE / 4) * (0.15 * counted * (1 - palm) + shares)
    misplacing = tf.reduce_sum(tf.abs(outputs[..., 1:] - wanted[..., 1:6]) * FINDER_WEIGHTS, axis=-1) * shares
    return tf.reduce_mean(tf.reduce_sum(presence + misplacing, axis=(1, 2)))


def _outliner() -> Any:
    """A U-Net. Its narrowest part gives the summary."""
    crop = keras.Input((outliner.SIDE, outliner.SIDE, 1))
    fine = _stem(crop, 32)
    middle = refine(convolve(fine, 48, stride=2), 2)
    coarse = refine(convolve(middle, 64, stride=2), 2)
    whole = refine(convolve(coarse, 80, stride=2), 1)
    hidden = layers.Dense(64, "relu")(layers.Flatten()(whole))
    summary = layers.Dense(SUMMARY_VALUES, kernel_initializer="zeros")(hidden)
    middle = convolve(_merge(convolve(_merge(whole, coarse), 64), middle), 48)
    field = layers.Conv2D(2, 1, kernel_initializer="zeros")(middle)
    skin = layers.Conv2DTranspose(1, 2, strides=2, kernel_initializer="zeros")(_merge(middle, fine))
    return keras.Model(crop, [skin, field, summary])


def _outliner_loss(wanted: Any, outputs: Any) -> Any:
    skin, field, summary = tf.split(wanted, (SKIN_VALUES, FIELD_VALUES, SUMMARY_VALUES), axis=1)
    skin_output, field_output, said = outputs
    field_output = field_output[:, *outliner.PALM_CELLS]
    is_hand, tips = summary[:, 0], len(outliner.SUMMARY)
    errors = (
        SKIN_WEIGHT
        * tf.reduce_mean(surprise(skin, tf.reshape(skin_output, (-1, SKIN_VALUES)), LEAST_SHARE), 1)
        + FIELD_WEIGHT * tf.reduce_mean(tf.abs(tf.reshape(field_output, (-1, FIELD_VALUES)) - field), 1)
        + SIDE_WEIGHT * surprise(summary[:, 1], said[:, 1], LEAST_SHARE)
        + BLUR_WEIGHT * tf.square(said[:, 2] - summary[:, 2])
        + TIP_WEIGHT * tf.reduce_mean(tf.abs(said[:, tips:] - summary[:, tips:]), 1)
    )
    misjudging = surprise(is_hand, said[:, 0], LEAST_SHARE) * (is_hand + FALSE_HAND_WEIGHT * (1 - is_hand))
    return tf.reduce_mean(is_hand * errors + EVIDENCE_WEIGHT * misjudging)


FINDER = Design(_finder, _finder_loss, finder_example, 14_000)
OUTLINER = Design(_outliner, _outliner_loss, outline_example, 40_000)
