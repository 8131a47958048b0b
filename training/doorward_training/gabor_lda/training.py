"""The deployed recipe: a discriminant filter that also serves eyes which were not there to learn from.

An iris turned by a block, or mirrored, is as good as another person's. With every such copy of every eye as a class,
the analysis falls apart into a small real one for each frequency round the iris. A few eyes are then enough, and it
cannot learn where one sensor's lids and glints usually lie.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from doorward.models.arrays import Matrix, pack
from doorward.models.gabor_lda import GREATEST_TURN, project
from doorward.models.iris_texture import ACROSS, COLUMNS, CYCLES, RINGS, Spectra, gabor_band, texture
from doorward_training.gabor_lda.lda import LEAST_VARIANCE, LEAST_WITHIN, class_means
from doorward_training.methods import Examples, Run, Trained

SHRINKAGE = 0.25
"""The share of the scatter within eyes that is replaced by an even one."""
NEIGHBOURS = np.array([1, 2, 3, 2, 1]) / 9
"""Each frequency's scatter is averaged with its neighbours', which keeps the filter short."""
TURNS = np.linspace(-GREATEST_TURN, GREATEST_TURN, 8 * GREATEST_TURN + 1)
"""Columns, at which two images of an eye are tried against each other."""
BAND = gabor_band(80, 20) * (1 - 0.27 * np.exp(-np.square(CYCLES / 10)))[:, None]
"""The lowest frequencies are held back, because real lighting and lids share them."""
RING_WEIGHTS = np.exp(-0.6 * np.linspace(0, 1, RINGS))
"""Real irises have less texture and more lashes towards the limbus. Both were tuned on MMU and CASIA-Iris-Interval."""
STARTING_EYES = 100
"""The scatter that a run starts from counts as much as so many of its own eyes."""


def train_gabor_lda(examples: Examples, run: Run) -> Trained:
    """Has nothing random in it and takes seconds, so it needs no seed, checkpoint or quick form."""
    examples = examples.with_copies()
    features = np.array([texture(patch).spectra for patch in run.progress(examples.patches, "Gabor/LDA")])
    scatter = scatters(features, examples.labels)
    if start := run.start.get("gabor-lda"):
        eyes = examples.labels.max() + 1
        scatter = (eyes * scatter + STARTING_EYES * start[0]) / (eyes + STARTING_EYES)
    filters, ratios = fit_filters(*scatter)
    curves = {"Fisher ratios, summed, at each frequency": ratios.tolist()}
    file = pack({"filters": filters})
    return Trained("gabor-lda", file, partial(project, filters=filters), curves, [scatter])


def scatters(features: Spectra, labels: NDArray[np.intp]) -> Matrix:
    """The scatter within eyes, and that between them: for each frequency, a matrix of rings by rings."""
    rings = _upright(features, labels) @ ACROSS.T
    samples = (rings / np.sqrt(np.mean(np.abs(rings) ** 2) + LEAST_VARIANCE)).transpose(1, 0, 2)
    means = class_means(samples, labels)
    within = _scatter(samples - means[:, labels])
    return np.array([within, _scatter(means) - within * np.mean(1 / np.bincount(labels))], np.float32)


def fit_filters(within: Matrix, between: Matrix) -> tuple[Matrix, Matrix]:
    """The filters as the door stores them, and each frequency's sum of Fisher ratios."""
    even = max(float(within.diagonal(axis1=1, axis2=2).mean()), LEAST_WITHIN)
    variances, directions = np.linalg.eigh((1 - SHRINKAGE) * within + SHRINKAGE * even * np.eye(RINGS))
    whitening = directions / np.sqrt(variances[:, None]) @ directions.mT
    ratios, axes = np.linalg.eigh(whitening @ between @ whitening)
    ratios = np.maximum(ratios, 0)
    # With these gains, the product of two images' outputs is a term of the likelihood ratio that they show one eye.
    gains = np.sqrt(ratios / (1 + 2 * ratios))
    # Turned back from the axes to the rings, so that a place in the output is still a place on the iris.
    discriminant = axes * gains[:, None] @ axes.mT @ whitening
    filters = discriminant * RING_WEIGHTS @ ACROSS * BAND[:, None]
    return filters.reshape(-1, RINGS).astype(np.float32), ratios.sum(axis=1).astype(np.float32)


def _scatter(samples: Spectra) -> Matrix:
    each = (samples.mT @ samples.conj()).real / samples.shape[1]
    return np.asarray(convolve1d(each, NEIGHBOURS, axis=0, mode="nearest"), np.float32)


def _upright(features: Spectra, labels: NDArray[np.intp]) -> Spectra:
    """Each image turned to fit the first of its eye, so that a head's tilt is not learned as a difference."""
    firsts = features[np.unique(labels, return_index=True)[1][labels]]
    waves = np.exp(2j * np.pi * np.outer(TURNS, CYCLES) / COLUMNS).astype(np.complex64)
    best = ((features * BAND * firsts.conj()).sum(axis=2) @ waves.T).real.argmax(axis=1)
    return np.asarray(features * waves[best, :, None], np.complex64)
