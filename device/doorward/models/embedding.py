"""What every trained matcher takes and gives."""

from collections.abc import Callable
from functools import wraps
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from doorward.traits import Patch

PREPROCESSING = "patches-3"
"""Bundles carry this. Change it when a model trained before would misread today's patches."""
Embedding = NDArray[np.float32]
"""What a model makes of an image, as rows of unit length at most. Enrolment keeps the first; most have only one."""
Features = TypeVar("Features")


class Embedder(Protocol):
    """Made from the bytes of a model's file. Bytes that are not such a model raise `BundleError`."""

    @property
    def shape(self) -> tuple[int, int]:
        """Of an embedding."""

    def embed(self, patch: Patch) -> Embedding: ...

    def cosines(self, probe: Embedding, enrolled: NDArray[np.float32]) -> NDArray[np.float32]:
        """The probe's likeness to each enrolled row, at the turn or pose that suits that row best."""


def once_per_patch(compute: Callable[[Patch], Features]) -> Callable[[Patch], Features]:
    """Lets several models share their first stage. A result is kept only as long as its patch."""
    results: WeakKeyDictionary[Patch, Features] = WeakKeyDictionary()

    @wraps(compute)
    def shared(patch: Patch) -> Features:
        if patch not in results:
            results[patch] = compute(patch)
        return results[patch]

    return shared
