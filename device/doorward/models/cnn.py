"""The palm networks at the door: how they are run, and their vote."""

import threading
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from doorward.errors import BundleError
from doorward.models.arrays import Matrix, unit_rows
from doorward.models.embedding import Embedding
from doorward.models.palm_inputs import INPUTS
from doorward.native import native_code_hushed
from doorward.traits import Patch

Label = TypeVar("Label", bound=Hashable)


class Cnn:
    """An int8 TFLite network, as an `Embedder`. It turns a map of the palm into a cleaner one of the same shape."""

    def __init__(self, name: str, file: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._name, self._map, self._busy = name, INPUTS[name], threading.Lock()
        self.shape = (1, int(np.prod(self._map.shape)))
        try:
            with native_code_hushed():
                self._interpreter = Interpreter(model_content=file, num_threads=1)
                (self._input,) = self._interpreter.get_input_details()
                (self._output,) = self._interpreter.get_output_details()
                if not all(_fits(end, self._map.shape) for end in (self._input, self._output)):
                    raise ValueError
                self._interpreter.allocate_tensors()
                self._run(np.zeros(self._map.shape, np.float32))
        except (ValueError, RuntimeError):
            raise BundleError("a palm network is damaged, or was made for another version") from None

    def embed(self, patch: Patch) -> Embedding:
        return embedding_of(self._name, self._run(self._map.of(patch)))

    def cosines(self, probe: Embedding, enrolled: Matrix) -> Matrix:
        return self._map.search.cosines(probe[0], enrolled)

    def _run(self, given: Matrix) -> Matrix:
        step, zero = self._input["quantization"]
        levels = np.rint(given / step + zero).clip(-128, 127).astype(np.int8)
        with self._busy:
            self._interpreter.set_tensor(self._input["index"], levels[None])
            self._interpreter.invoke()
            levels = self._interpreter.get_tensor(self._output["index"])
        step, zero = self._output["quantization"]
        return np.asarray((levels.astype(np.float32) - zero) * step, np.float32).reshape(given.shape)


def embedding_of(name: str, output: Matrix) -> Embedding:
    """From a network's map, by row, column and channel."""
    return unit_rows(INPUTS[name].search.by_block(output)[None])


def vote(predictions: Sequence[Label], confidences: Sequence[float]) -> Label:
    """The prediction that most networks make. Of several such, the one with the most confidence in all."""

    def support(label: Label) -> tuple[int, float]:
        backing = [sure for made, sure in zip(predictions, confidences, strict=True) if made == label]
        return len(backing), sum(backing)

    return max(predictions, key=support)


def _fits(end: dict[str, Any], shape: tuple[int, int, int]) -> bool:
    return bool(
        end["shape"].tolist() == [1, *shape]
        and end["dtype"] == np.int8
        and 0 < end["quantization"][0] < np.inf
    )
