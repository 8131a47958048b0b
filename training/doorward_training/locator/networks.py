"""The eye's two networks, and their losses."""

from typing import Any

from doorward.iris import outline
from doorward_training.cnn.backend import keras, tf
from doorward_training.locator.examples import finder_example, outline_example
from doorward_training.locator.layers import (
    INPUT_SCALE,
    LEAST_SHARE,
    Design,
    convolve,
    layers,
    refine,
    surprise,
)

MAP_WEIGHTS = (3, 2, 0.7, 0.7)
PRESENCE_WEIGHT = 0.25
BLANK_WEIGHT = 0.1
"""Of the maps where there is no eye. With more, the network would draw a doubtful eye too small."""
GREATEST_IRIS_SHARE = 0.75
"""An iris that fills more of the crop is drawn, so that the next crop is wider, but is not yet called an eye."""
EYE_CELL_WEIGHT = 3
"""A missed eye is lost, but a false one is only checked in vain."""


def _finder() -> Any:
    picture = keras.Input((None, None, 1))
    cells = convolve(layers.Rescaling(2 * INPUT_SCALE)(picture), 8, stride=2, size=4)
    cells = refine(convolve(cells, 16, stride=2), 1)
    cells = refine(convolve(cells, 32, stride=2), 3)
    return keras.Model(picture, layers.Conv2D(4, 1, kernel_initializer="zeros")(cells))


def _finder_loss(wanted: Any, outputs: Any) -> Any:
    eye, counted = wanted[..., 0], wanted[..., 4]
    presence = surprise(eye, outputs[..., 0], LEAST_SHARE / 10) * counted * (1 + (EYE_CELL_WEIGHT - 1) * eye)
    misplacing = tf.reduce_sum(tf.abs(outputs[..., 1:] - wanted[..., 1:4]) * (1, 1, 3), axis=-1) * eye
    return tf.reduce_mean(tf.reduce_sum(presence + misplacing, axis=(1, 2)))


def _outliner() -> Any:
    """A U-Net. Its narrowest part also says whether there is an open eye at all."""
    crop = keras.Input((outline.SIDE, outline.SIDE, 2))
    fine = convolve(layers.Rescaling(INPUT_SCALE)(crop), 16, stride=2, size=4)
    middle = refine(convolve(fine, 32, stride=2), 1)
    coarse = refine(convolve(middle, 48, stride=2), 1)
    whole = refine(convolve(coarse, 64, stride=2), 3)
    presence = layers.Dense(1, kernel_initializer="zeros")(layers.GlobalAveragePooling2D()(whole))
    cells = whole
    for skipped in (coarse, middle, fine):
        width = skipped.shape[-1]
        cells = layers.ReLU()(skipped + layers.Conv2DTranspose(width, 2, strides=2)(cells))
        if skipped is not fine:
            cells = convolve(cells, width)
    maps = layers.Conv2D(len(outline.MAPS), 3, padding="same", kernel_initializer="zeros")(cells)
    return keras.Model(crop, [maps, presence])


def _outliner_loss(wanted: Any, outputs: Any) -> Any:
    maps, presence = outputs
    iris_share = tf.reduce_mean(wanted[..., 1], axis=(1, 2))
    drawn = tf.cast(iris_share > 0, tf.float32)
    eye = drawn * tf.cast(iris_share < GREATEST_IRIS_SHARE, tf.float32)
    # Lids and lashes matter where they cross the iris.
    on_iris = 0.15 + wanted[..., 1:2]
    weights = tf.concat([tf.ones_like(wanted[..., :2]), on_iris, on_iris], axis=-1) * MAP_WEIGHTS
    misdrawing = tf.reduce_mean(surprise(wanted, maps, LEAST_SHARE) * weights, axis=(1, 2, 3))
    misjudging = surprise(eye, presence[:, 0], LEAST_SHARE)
    return tf.reduce_mean(4 * misdrawing * tf.maximum(drawn, BLANK_WEIGHT) + PRESENCE_WEIGHT * misjudging)


FINDER = Design(_finder, _finder_loss, finder_example, 20_000)
OUTLINER = Design(_outliner, _outliner_loss, outline_example, 44_000)
