"""Train every method, fit the fusion, measure it, and pack the result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from doorward.models.bundle import MODEL_FILES, REPORT, Description, pack_bundle
from doorward.models.embedding import PREPROCESSING
from doorward.models.ensemble import load_embedder, shipped_models
from doorward.models.weighing import Fusion, PairScores
from doorward.traits import Trait
from doorward_training.bat_bp.training import train_bat_bp
from doorward_training.bundling.assessment import Assessment, assess
from doorward_training.bundling.corpus import Split, digest, numbered
from doorward_training.bundling.pairs import Pairs
from doorward_training.bundling.weights import fit_fusion
from doorward_training.cnn.training import train_cnns
from doorward_training.gabor_lda.training import train_gabor_lda
from doorward_training.methods import Examples, Run, Trained
from doorward_training.pages import render

METHODS: Mapping[Trait, Callable[[Examples, Run], list[Trained]]] = {
    Trait.IRIS: lambda examples, run: [train_gabor_lda(examples, run), train_bat_bp(examples, run)],
    Trait.PALM: train_cnns,
}


@dataclass(frozen=True)
class TrainedTrait:
    models: list[Trained]
    fusion: Fusion
    assessment: Assessment


def train_trait(
    trait: Trait, split: Split, run: Run, fuse: Callable[[PairScores, PairScores], Fusion] = fit_fusion
) -> TrainedTrait:
    """`fuse` takes genuine and impostor pairs. A run that starts from the shipped models is compared with them."""
    folder = run.checkpoints / f"{trait}-{'quick' if run.quick else 'full'}-{run.seed}-{digest(split.train)}"
    folder.mkdir(parents=True, exist_ok=True)
    examples = Examples(
        [item.taken.patch for item in split.train],
        numbered(item.identity for item in split.train),
        [[copy.patch for copy in item.degraded] for item in split.train],
    )
    trained = METHODS[trait](examples, replace(run, checkpoints=folder))
    embedders = {model.name: load_embedder(model.name, model.file) for model in trained}
    fitting, test = (
        Pairs.of(trait, embedders, part) for part in run.progress((split.fusion, split.test), "Scoring")
    )
    kinds = [fitting.scored.among(fitting.kind(genuine)) for genuine in (True, False)]
    fusion, shipped = fuse(*kinds), shipped_models().ensembles[trait] if run.start else None
    return TrainedTrait(trained, fusion, assess(split, trained, fusion, kinds, test, shipped))


def packed(
    traits: Mapping[Trait, TrainedTrait],
    run: Run,
    created_at: float,
    trained_on: Sequence[str],
    key: Ed25519PrivateKey | None,
) -> bytes:
    files = {
        MODEL_FILES[trait][model.name]: model.file for trait, one in traits.items() for model in one.models
    }
    assessments = {trait: one.assessment for trait, one in traits.items()}
    files[REPORT] = render("training.html", assessments=assessments, run=run).encode()
    description = Description(
        created_at=created_at,
        preprocessing=PREPROCESSING,
        fusion={trait: one.fusion for trait, one in traits.items()},
        trained_on=sorted(trained_on),
    )
    return pack_bundle(description, files, key)
