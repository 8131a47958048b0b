from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from doorward.models.ensemble import Ensemble
from doorward.models.weighing import (
    MOST_GAIN,
    MOST_LOSS,
    TOLERANCE,
    PairScores,
    bounded,
    deviates,
    safe_offset,
)
from doorward.recognition.fusion import Evidence, name_one
from doorward.recognition.rescoring import in_doubt
from doorward.traits import Trait
from doorward_training.bundling.weights import fit_fusion, fused

RNG = np.random.default_rng


def strangers(rng, count):
    return rng.exponential(1 / np.log(10), count)


@pytest.mark.parametrize("weight", [0.05, 0.3, 3])
@pytest.mark.parametrize("echo", [0, 0.3, 1])
def test_fused_scores_stay_calibrated_even_if_the_models_echo_the_built_in_matcher(weight, echo):
    rng = RNG(0)
    built_in = strangers(rng, 2_000_000)
    trained = weight * (rng.normal(size=built_in.size) + echo * built_in)
    offset = safe_offset(trained[:100_000], built_in[:100_000], MOST_GAIN)
    assert np.mean(built_in + bounded(trained, offset, MOST_GAIN) >= 4) < 1.25e-4


@given(st.floats(-1e6, 1e6), st.floats(-1e3, 1e3))
def test_no_model_moves_a_score_far(trained, offset):
    assert -MOST_LOSS <= bounded(np.array([trained]), offset, MOST_GAIN)[0] <= MOST_GAIN


@given(st.floats(-5, 5), st.floats(0, 5))
def test_more_agreement_never_lowers_the_bonus_and_a_near_miss_costs_nothing(trained, more):
    lower, higher, near = bounded(np.array([trained, trained + more, -0.9 * TOLERANCE]), 0, MOST_GAIN)
    assert lower <= higher and near == 0


def test_a_model_that_shares_the_built_in_matchers_errors_is_judged_fairly_at_the_threshold():
    own, shared = RNG(0).normal(size=(2, 2_000_000))
    built_in, cosines = -np.log10(norm.sf(shared)), 0.02 * (0.7 * shared + 0.7 * own)
    everyone = PairScores(built_in, {"model": cosines}, np.ones(built_in.size))
    members = PairScores(np.full(50, 5.0), {"model": np.full(50, 0.2)}, np.ones(50))
    share = fit_fusion(members, everyone.among(np.arange(built_in.size) < 50_000)).shares["model"]
    assert share.standardised(cosines, built_in)[built_in > 3.5].mean() == pytest.approx(0, abs=0.2)


def pairs(rng, count, genuine):
    """One model is good, and one only for good probes. On poor probes, that one finds everyone alike."""
    built_in, quality = rng.normal(6, 2, count) if genuine else strangers(rng, count), rng.random(count)
    means = {
        "good": 0.05 * deviates(built_in) + 0.3 * genuine,
        "fussy": np.where(quality > 0.5, 0.3 * genuine, 0.1),
        "useless": 0,
        "upside down": -0.4 * genuine,
    }
    return PairScores(built_in, {name: rng.normal(mean, 0.1, count) for name, mean in means.items()}, quality)


@pytest.fixture(scope="module")
def fusion():
    return fit_fusion(pairs(RNG(0), 2_000, True), pairs(RNG(1), 50_000, False))


def test_each_model_is_weighed_by_its_worth_at_the_probes_quality(fusion):
    good, fussy, useless, upside_down = (share.weight for share in fusion.shares.values())
    assert useless < good / 5 and upside_down == 0
    assert fusion.poor.shares["fussy"].weight < fussy / 5
    members = pairs(RNG(2), 2_000, True)
    assert (fused(fusion, members) < 4).mean() < (members.built_in < 4).mean() / 3


def test_good_and_poor_probes_of_other_strangers_stay_calibrated_far_into_the_tail(fusion):
    others = pairs(RNG(3), 1_000_000, False)
    # Scores beyond any stranger's own stand for the rare ones that a large site meets.
    for lift in (0, 3):
        rise = deviates(others.built_in + lift) - deviates(others.built_in)
        cosines = {**others.cosines, "good": others.cosines["good"] + 0.05 * rise}
        lifted = PairScores(others.built_in + lift, cosines, others.quality)
        gains = 10 ** (fused(fusion, lifted) - lifted.built_in)
        assert max(gains[others.quality < 0.3].mean(), gains[others.quality > 0.7].mean()) < 1.2


def test_a_site_checks_the_weights_for_poor_probes_on_its_good_images(fusion):
    poor = fusion.poor.model_copy(update={"offset": fusion.poor.offset - 2})
    enrolled = replace(pairs(RNG(4), 5_000, False), quality=np.ones(5_000))
    fitted = Ensemble({}, fusion.model_copy(update={"poor": poor}), MOST_GAIN).fitted_to(enrolled, 100).fusion
    others = pairs(RNG(5), 50_000, False)
    assert np.mean(10 ** (fused(fitted, others) - others.built_in)[others.quality < 0.3]) < 1.2


def test_a_small_site_allows_a_smaller_bonus(fusion):
    ensemble, enrolled = Ensemble({}, fusion, MOST_GAIN), pairs(RNG(4), 500, False)
    ceilings = [ensemble.fitted_to(enrolled, people).ceiling for people in (0, 9, 10, 25, 1000)]
    assert ceilings == pytest.approx([0, 0, 1.18, 2, 3], abs=0.01)


def test_the_shipped_models_gain_at_a_small_site_and_only_grow_stricter_at_a_large_one(fusion):
    ensemble, enrolled = Ensemble({}, fusion, MOST_GAIN, shipped=True), pairs(RNG(4), 500, False)
    alike = replace(enrolled, cosines={name: one + 0.2 for name, one in enrolled.cosines.items()})
    assert ensemble.fitted_to(alike, 9) == ensemble
    fitted = ensemble.fitted_to(alike, 10)
    assert fitted.ceiling == MOST_GAIN and fitted.fusion.offset > fusion.offset + 0.5
    assert ensemble.tightened(-100, 100) == ensemble


def test_probes_are_still_weighed_by_quality_when_most_have_the_highest():
    both = (pairs(RNG(6), 1_000, genuine) for genuine in (True, False))
    assert fit_fusion(*(replace(one, quality=np.minimum(3 * one.quality, 1)) for one in both)).poor


@pytest.mark.parametrize("enrolled", [3, 100, 100_000])
def test_scoring_only_those_in_doubt_names_the_same_person_as_scoring_everyone(enrolled):
    rng, named, spared = RNG(enrolled), 0, 0
    for _ in range(2_000):
        scores, bonuses = rng.exponential((8, 3, 1), (2, 3)).T, rng.uniform(-MOST_LOSS, MOST_GAIN, (3, 2))
        doubts = in_doubt(evidence(scores), dict.fromkeys(Trait, MOST_GAIN), enrolled, 1e-5)
        scored = np.array([[person in doubts.get(trait, ()) for trait in Trait] for person in range(3)])
        full, brief = (
            name_one(evidence(scores + one), enrolled, 1e-5) for one in (bonuses, bonuses * scored)
        )
        if (full and full.person) != (brief and brief.person):
            # The models may not talk the door out of a match that is clear without them.
            assert brief and not doubts and min(brief.iris, brief.palm) >= 4 + MOST_LOSS
        named, spared = named + bool(full), spared + bool(full and not doubts)
    assert named > spared > 0


def evidence(scores):
    return [Evidence(person, *both) for person, both in enumerate(scores.tolist())]
