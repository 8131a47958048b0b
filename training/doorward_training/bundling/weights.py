"""Fitting the fusion, on people whom no model was trained on."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import nnls

from doorward.models.weighing import (
    MOST_GAIN,
    Fusion,
    PairScores,
    PoorWeighing,
    Share,
    Weighing,
    bounded,
    deviates,
    hardest,
    safe_offset,
    trained_score,
    trend,
    upper_half,
    weighted_sum,
)
from doorward.recognition.fusion import LN10, TRAIT_FLOOR
from doorward.traits import Scores

HARD_GENUINE_SHARE = 0.2
LEAST_HARD_GENUINE = 20
RIDGE = 0.05
"""Keeps the weights stable where two models nearly repeat each other."""
MOST_STRENGTH = 0.6
"""Units of score for each standard deviation of strangers' combined cosines. More was worse on real images."""
LEAST_SPREAD = 1e-3
HALVINGS = 4


def fit_fusion(genuine: PairScores, impostor: PairScores) -> Fusion:
    """Models that would turn more members away than they let in get their weights halved, and in the end zero."""
    for strength in 0.5 ** np.arange(HALVINGS):
        fusion = _fusion(genuine, impostor, strength)
        if (fused(fusion, genuine) < TRAIT_FLOOR).sum() <= (genuine.built_in < TRAIT_FLOOR).sum():
            return fusion
    return _fusion(genuine, impostor, 0)


def fixed_fusion(weights: Mapping[str, float], impostor: PairScores) -> Fusion:
    """With these weights for every probe. Only the standardisation and the offset are fitted."""
    shares = {
        name: _share(cosines, impostor.built_in).model_copy(update={"weight": weights[name]})
        for name, cosines in impostor.cosines.items()
    }
    return Fusion(**dict(_with_offset(shares, impostor)), most_gain=MOST_GAIN)


def fused(fusion: Fusion, scored: PairScores) -> Scores:
    return scored.built_in + bounded(trained_score(fusion, scored), fusion.offset, fusion.most_gain)


def _fusion(genuine: PairScores, impostor: PairScores, strength: float) -> Fusion:
    """One weighing for the better half of the probes and one for the poorer, if there are two such halves."""
    low, middle, high = np.quantile(impostor.quality, (0.25, 0.5, 0.75)).tolist()
    # Many palms have the highest quality, so it may be the median too.
    middle = min(middle, np.nextafter(impostor.quality.max(), 0))
    halves = [
        [kind.among((kind.quality > middle) == better) for kind in (genuine, impostor)]
        for better in (True, False)
    ]
    if not all(kind.built_in.size for half in halves for kind in half):
        return Fusion(**dict(_weighing(genuine, impostor, strength)), most_gain=MOST_GAIN)
    good, poor = (_weighing(own, strangers, strength) for own, strangers in halves)
    blend = PoorWeighing(shares=poor.shares, offset=poor.offset - good.offset, qualities=(low, high))
    fusion = Fusion(**dict(good), poor=blend, most_gain=MOST_GAIN)
    offset = safe_offset(trained_score(fusion, impostor), impostor.built_in, MOST_GAIN)
    return fusion.model_copy(update={"offset": max(offset, good.offset)})


def _weighing(genuine: PairScores, impostor: PairScores, strength: float) -> Weighing:
    """Weights from the pairs that a bonus could take across the threshold."""
    # The weakest genuine pairs, but those beyond the reach of any bonus last.
    order = np.lexsort((genuine.built_in, genuine.built_in < TRAIT_FLOOR - MOST_GAIN))
    weakest = order[: max(LEAST_HARD_GENUINE, int(HARD_GENUINE_SHARE * order.size))]
    shares = {name: _share(cosines, impostor.built_in) for name, cosines in impostor.cosines.items()}
    inputs = (
        np.stack(
            [one.standardised(kind.cosines[name], kind.built_in)[chosen] for name, one in shares.items()],
            axis=1,
        )
        for kind, chosen in ((genuine, weakest), (impostor, hardest(impostor.built_in)))
    )
    for name, weight in zip(shares, (strength * _discriminant(*inputs)).tolist(), strict=True):
        shares[name] = shares[name].model_copy(update={"weight": weight})
    return _with_offset(shares, impostor)


def _with_offset(shares: dict[str, Share], impostor: PairScores) -> Weighing:
    weighing = Weighing(shares=shares, offset=0)
    offset = safe_offset(weighted_sum(weighing, impostor), impostor.built_in, MOST_GAIN)
    return weighing.model_copy(update={"offset": offset})


def _share(cosines: Scores, built_in: Scores) -> Share:
    """From impostor pairs, with no weight yet."""
    upper = upper_half(built_in)
    cosines, deviations = cosines[upper], deviates(built_in[upper])
    dependence = trend(cosines, deviations)
    rest = cosines - dependence * deviations
    mean, spread = np.clip(rest.mean(), -1, 1), max(rest.std(), LEAST_SPREAD)
    return Share(mean=mean, spread=spread, weight=0, dependence=dependence)


def _discriminant(genuine: Scores, impostor: Scores) -> Scores:
    """Fisher's weights, none negative. Their sum is a log likelihood ratio, up to the most that is believed.

    Half of the weight goes by each model's own merit instead, since the best one here may not be on another sensor.
    """
    scatters = [np.atleast_2d(np.cov(kind, rowvar=False, bias=True)) for kind in (genuine, impostor)]
    ridge, gap = RIDGE * np.eye(genuine.shape[1]), genuine.mean(axis=0) - impostor.mean(axis=0)
    root = np.linalg.cholesky(scatters[0] + scatters[1] + ridge)
    weights = nnls(root.T, np.linalg.solve(root, gap))[0]
    merits = np.maximum(gap, 0)
    weights += weights.sum() * merits / (merits.sum() + 1e-12)
    weights /= np.sqrt(weights @ (scatters[1] + ridge) @ weights) + 1e-12
    return np.asarray(weights * min(weights @ gap / LN10, MOST_STRENGTH))
