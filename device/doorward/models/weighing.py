"""From the trained matchers' cosines to a bonus, which is added to the built-in score.

The bonus is log10 of a likelihood ratio whose mean over impostors is at most 1. Dividing a false-match probability
by such a ratio leaves it a valid one, so fused scores stay calibrated. It is also bounded, so a model that meets a
sensor unlike its own can neither open the door by itself nor shut out a clear match.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from doorward.traits import Scores

MOST_GAIN = 3.0
MOST_LOSS = 0.5
"""In units of score."""
TOLERANCE, LOSS_SLOPE = 0.3, 3
"""A pair that falls short of the offset by less than the tolerance loses nothing, so that mild agreement cannot undo
a narrow match. Beyond it the loss grows steeply, which keeps the offset as low as it would be without."""
HARD_SHARE = 0.01
LEAST_HARD_PAIRS = 100
EVEN_CHANCE = 0.3
"""The score that half of all strangers may reach. Lower scores are bunched near zero, and show no trend."""
NEAR_FLOOR = 3.5
"""The built-in score of the typical stranger whom a bonus could lift to the floor."""

_SCORES = np.linspace(EVEN_CHANCE, 30, 300)
_DEVIATES = np.array([-NormalDist().inv_cdf(10**-score) for score in _SCORES])


def deviates(built_in: Scores) -> Scores:
    """Built-in scores as standard deviations of a normal distribution. Strangers' cosines are linear in these."""
    return np.asarray(np.interp(built_in, _SCORES, _DEVIATES))


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Share(Record):
    """One trained matcher's part in the fusion: its cosine, standardised by impostors', times a weight."""

    mean: float = Field(ge=-1, le=1)
    spread: float = Field(ge=1e-6)
    weight: float = Field(ge=0)
    dependence: float = Field(default=0, ge=0)
    """How far strangers' cosines rise with the built-in score's `deviates`. That part is not new evidence."""
    echo: float = Field(default=0, ge=0)
    """Bundles of format 2 give that rise for each unit of the score itself, which overstates it at high scores."""

    def standardised(self, cosines: Scores, built_in: Scores) -> Scores:
        expected = self.mean + self.dependence * deviates(built_in) + self.echo * built_in
        return (cosines - expected) / self.spread


class Weighing(Record):
    shares: dict[str, Share]
    offset: float


class PoorWeighing(Weighing):
    """For poor probes. Its offset comes on top of the fusion's own."""

    qualities: tuple[float, float]
    """It holds alone up to the first quality, and fades out by the second."""


class Fusion(Weighing):
    poor: PoorWeighing | None = None
    most_gain: float = Field(1, ge=0, le=MOST_GAIN)
    """The bound for which the offset was fitted."""


@dataclass(frozen=True)
class PairScores:
    """What every matcher makes of some pairs. The arrays have one shape, or broadcast to it."""

    built_in: Scores
    cosines: Mapping[str, Scores]
    quality: Scores
    """The probe's."""

    def among(self, chosen: NDArray[np.bool_]) -> "PairScores":
        cosines = {name: one[chosen] for name, one in self.cosines.items()}
        return PairScores(self.built_in[chosen], cosines, np.broadcast_to(self.quality, chosen.shape)[chosen])


def weighted_sum(weighing: Weighing, scored: PairScores) -> Scores:
    parts = [
        share.weight * share.standardised(scored.cosines[name], scored.built_in)
        for name, share in weighing.shares.items()
    ]
    return np.asarray(np.sum(parts, axis=0))


def trained_score(fusion: Fusion, scored: PairScores) -> Scores:
    """The bonus before its offset and bounds."""
    good = weighted_sum(fusion, scored)
    if not fusion.poor:
        return good
    poor = weighted_sum(fusion.poor, scored) - fusion.poor.offset
    return np.asarray(poor + np.interp(scored.quality, fusion.poor.qualities, (0, 1)) * (good - poor))


def bounded(trained: Scores, offset: float, ceiling: float) -> Scores:
    """The bonus. It must never fall as `trained` rises."""
    lead = trained - offset
    return np.asarray(np.clip(lead, 0, ceiling) + np.clip(LOSS_SLOPE * (lead + TOLERANCE), -MOST_LOSS, 0))


def hardest(built_in: Scores) -> NDArray[np.intp]:
    """The impostor pairs that the built-in matcher finds most alike: the only ones that a bonus could admit."""
    return np.argsort(-built_in)[: max(LEAST_HARD_PAIRS, int(HARD_SHARE * built_in.size))]


def upper_half(built_in: Scores) -> NDArray[np.bool_]:
    """The impostor pairs from which trends are measured."""
    return np.asarray(built_in >= min(max(np.median(built_in), EVEN_CHANCE), np.quantile(built_in, 0.9)))


def trend(trained: Scores, built_in: Scores) -> float:
    """The models see the same images as the built-in matcher, so their scores of strangers rise with its scores."""
    centred = built_in - built_in.mean()
    return max(0.0, float(centred @ trained / (centred @ centred + 1)))


def safe_offset(trained: Scores, built_in: Scores, ceiling: float) -> float:
    """The least offset at which these impostor pairs, all of them and the hardest alike, gain nothing on average.

    Few pairs lie near the threshold, so the hardest pairs' scores are extrapolated to it along their trend.
    """
    hard, upper = hardest(built_in), upper_half(built_in)
    rise = trend(trained[upper], built_in[upper])
    groups = (trained, trained[hard] + rise * np.maximum(NEAR_FLOOR - built_in[hard], 0))
    low, high = float(trained.min()), float(max(group.max() for group in groups))
    for _ in range(30):
        middle = (low + high) / 2
        if any(np.mean(10 ** bounded(group, middle, ceiling)) > 1 for group in groups):
            low = middle
        else:
            high = middle
    return high
