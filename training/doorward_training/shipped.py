"""python -m doorward_training.shipped: trains the bundle that ships in the package, on drawn people alone."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from doorward.cli.terminal import show, with_progress
from doorward.models.bundle import unpack_bundle
from doorward.models.shipped import SHIPPED_FILE
from doorward.models.weighing import Fusion, PairScores
from doorward.simulation.synthetic.eye import draw_eye
from doorward.simulation.synthetic.hand import draw_posed_hand
from doorward.simulation.synthetic.hand_model import HandPose
from doorward.simulation.synthetic.hand_rendering import Appearance
from doorward.traits import Frame, Trait
from doorward_training.bundling.corpus import Source, prepare
from doorward_training.bundling.starting_weights import STARTING_FILE, save_weights
from doorward_training.bundling.weights import fit_fusion, fixed_fusion
from doorward_training.degradations import add_noise, blur, expose, scale
from doorward_training.extra import require_train_extra
from doorward_training.methods import Run

PEOPLE, CAPTURES = 250, 3
POSE_FREEDOM = 0.45
FIRST_IDENTITY = 1_000_000
"""Far from the people of the demo, of `draw` and of the tests."""
IRIS_WEIGHTS = {"gabor-lda": 0.7, "bat-bp": 0.15}
"""Chosen on the tuning sets. Fitted weights would favour bat-BP: drawn irises have more coarse texture than real."""
MARGINS = {Trait.IRIS: 1.2, Trait.PALM: 0.5}
"""Added to each fusion's offset, because real strangers are a little more alike than drawn ones.

These are calibration constants. They keep the strangers of the real sets within what a score claims.
"""


def train_shipped(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the two files here, and leave the package as it is."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=999)] = 0,
    people: Annotated[int, typer.Option(min=10, max=10_000)] = PEOPLE,
) -> None:
    """Train the shipped bundle, and the weights that `train` starts from. The defaults made the ones that ship."""
    require_train_extra("tensorflow")
    from doorward_training.bundling.pipeline import packed, train_trait

    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as checkpoints:
        run, traits = Run(seed, False, Path(checkpoints), with_progress), {}
        for trait in Trait:
            split = prepare(trait, drawn_sources(trait, seed, people), seed, False, with_progress)
            traits[trait] = train_trait(trait, split, run, partial(_fusion, trait))
    bundle = packed(traits, run, 0, (), None)
    bundle_file, weights_file = (out / file.name if out else file for file in (SHIPPED_FILE, STARTING_FILE))
    bundle_file.parent.mkdir(parents=True, exist_ok=True)
    bundle_file.write_bytes(bundle)
    save_weights(weights_file, {model.name: model.weights for one in traits.values() for model in one.models})
    show(f"wrote bundle {unpack_bundle(bundle).id} to {bundle_file}, and its weights to {weights_file}")


def _fusion(trait: Trait, genuine: PairScores, impostor: PairScores) -> Fusion:
    fusion = fixed_fusion(IRIS_WEIGHTS, impostor) if trait is Trait.IRIS else fit_fusion(genuine, impostor)
    return fusion.model_copy(update={"offset": fusion.offset + MARGINS[trait]})


def drawn_sources(trait: Trait, seed: int, people: int) -> list[Source]:
    draw, first = _eye if trait is Trait.IRIS else _hand, FIRST_IDENTITY * (seed + 1)
    return [
        Source(str(identity), str(identity), partial(draw, identity, capture))
        for identity in range(first, first + people)
        for capture in range(CAPTURES)
    ]


def _eye(identity: int, capture: int) -> Frame:
    """Each person has a camera of their own, and a pupil that varies about its own size."""
    camera, chance = np.random.default_rng(identity), np.random.default_rng([identity, capture])
    frame = draw_eye(identity, capture, camera.uniform(0.3, 0.5) + chance.uniform(-0.08, 0.08))
    frame = scale(blur(frame, camera.uniform(0.3, 1), chance), camera.uniform(0.7, 1), chance)
    return add_noise(expose(frame, camera.uniform(0.5, 1), chance), camera.uniform(0, 1), chance)


def _hand(identity: int, capture: int) -> Frame:
    """Under infrared light, with veins that are faint in some people, and creases that hardly show."""
    own, chance = np.random.default_rng(identity), np.random.default_rng([identity, capture])
    looks = Appearance(
        relief=own.uniform(0.15, 0.6),
        veins=own.uniform(0.04, 0.16),
        creases=own.uniform(0, 0.04),
        mottle=own.uniform(0.003, 0.008),
    )
    return draw_posed_hand(identity, capture, HandPose.random(chance, POSE_FREEDOM), looks)


if __name__ == "__main__":
    typer.run(train_shipped)
