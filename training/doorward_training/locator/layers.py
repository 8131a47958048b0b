"""What the eye's and the hand's networks are built from, and their conversion to int8."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from numpy.random import Generator

from doorward.iris.geometry import Floats
from doorward_training.cnn.backend import hushed, keras, tf
from doorward_training.locator.examples import Drawings, Example

layers = keras.layers

INPUT_SCALE = 1 / 64
"""Inputs are whole numbers from -128 to 127."""
LEAST_SHARE = 0.002
"""Answers stop this short of 0 and 1. That bounds the logits, so that int8 has fine steps for them."""


@dataclass(frozen=True)
class Design(Generic[Drawings]):
    build: Callable[[], Any]
    loss: Callable[[Any, Any], Any]
    """Of the answers wanted and the network's outputs."""
    example: Callable[[Generator, Drawings], Example]
    steps: int


def to_int8(model: Any, samples: Floats) -> bytes:
    """The model in full-integer TFLite. The samples set the range of each layer's values."""
    shape = tf.TensorSpec((1, *model.input_shape[1:]))
    with hushed():
        traced = tf.function(lambda picture: model(picture), autograph=False).get_concrete_function(shape)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([sample[None]] for sample in samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        # The inputs span all of int8, so their scale comes out as 1 and the door passes them as they are.
        converter.inference_input_type = tf.int8
        return bytes(converter.convert())


def convolve(cells: Any, width: int, stride: int = 1, size: int = 3) -> Any:
    return layers.Conv2D(width, size, stride, "same", activation="relu", kernel_initializer="he_normal")(
        cells
    )


def refine(cells: Any, times: int) -> Any:
    for _ in range(times):
        cells = layers.ReLU()(cells + layers.Conv2D(cells.shape[-1], 3, padding="same")(cells))
    return cells


def surprise(wanted: Any, logits: Any, least: float) -> Any:
    return tf.nn.sigmoid_cross_entropy_with_logits(least + (1 - 2 * least) * wanted, logits)
