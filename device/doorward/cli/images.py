"""Commands that look at image files, and need no site."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from doorward import palm
from doorward.allocator import return_large_blocks_at_once
from doorward.cli.terminal import Json, show, show_json, tell, with_progress
from doorward.errors import InputError
from doorward.files import check_replaceable, replacing, write_whole
from doorward.images import image_files, nested_images, read_image, to_png
from doorward.models.shipped import SHIPPED_FILE
from doorward.recognition.batch import check_size, scorer_for
from doorward.recognition.matchers import MATCHERS
from doorward.spreadsheets import as_text
from doorward.traits import Hint, Reading, Trait

Cropped = Annotated[bool, typer.Option("--cropped", help="The images are already palm regions.")]
ModelsOption = Annotated[
    str | None,
    typer.Option(
        "--models", metavar="BUNDLE", help="Fuse this bundle in place of the shipped one, or `none`."
    ),
]


def models_file(option: str | None) -> Path | None:
    return SHIPPED_FILE if option is None else None if option.lower() == "none" else Path(option)


def compare(
    trait: Annotated[Trait, typer.Argument(metavar="iris|palm")],
    gallery: Annotated[
        Path, typer.Argument(metavar="GALLERY", help="A folder of enrolled images, or of subfolders of them.")
    ],
    probes: Annotated[
        Path, typer.Argument(metavar="PROBES", help="A folder of images to score against them.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    cropped: Cropped = False,
    models: ModelsOption = None,
) -> None:
    """Score every probe against every gallery image. A score of 4 is a chance of 1 in 10,000."""
    check_replaceable(out, b"probe,", ".csv")
    return_large_blocks_at_once()
    scorer = scorer_for(trait, cropped, models_file(models))
    gallery_files, probe_files = _images_in(gallery), _images_in(probes)
    check_size(len(probe_files), len(gallery_files))
    with replacing(out) as scratch, scratch.open("w", newline="", encoding="utf-8", errors="replace") as file:
        enrolled = scorer.encode_files(with_progress(gallery_files, "Reading the gallery"))
        tried = scorer.encode_files(with_progress(probe_files, "Reading the probes"))
        missed = []
        for image, one in zip(gallery_files + probe_files, enrolled + tried, strict=True):
            if one.template is None and one.hint:
                tell(f"{image}: not scored: {one.hint.advice}")
                missed.append(image)
        if trait is Trait.PALM and not cropped and any(map(_could_be_region, missed)):
            tell("If these images are already palm regions, add --cropped.")
        scores = scorer.scores(tried, enrolled, with_progress)
        writer = csv.writer(file)
        writer.writerow(["probe", *(_name(image, gallery) for image in gallery_files)])
        for image, row in zip(probe_files, scores, strict=True):
            writer.writerow([_name(image, probes), *np.where(np.isfinite(row), row.astype(object), "")])
    raise typer.Exit(0 if np.isfinite(scores).all() else 1)


def inspect(
    image: Annotated[Path, typer.Argument(metavar="IMAGE")],
    trait: Annotated[
        Trait | None, typer.Option(help="What to look for. By default, whichever is found.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The PNG file to draw. By default, NAME-inspected.png here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Draw what the matchers find in an image, and print its quality figures."""
    frame = read_image(image)
    out = out or Path(f"{image.stem}-inspected.png")
    if out.suffix.lower() != ".png":
        raise InputError(f"{out}: the drawing is a PNG file, so its name must end in .png")
    if out.exists() and out.samefile(image):
        raise InputError(f"{out}: the drawing would replace the image itself")
    results = {one: MATCHERS[one].read(frame) for one in ([trait] if trait else Trait)}
    trait = max(results, key=lambda one: _promise(results[one]))
    result = results[trait]
    write_whole(out, to_png(MATCHERS[trait].picture(frame)))
    figures: Mapping[str, float] = {}
    if isinstance(result, Reading):
        figures, hints = {"merit": result.quality, **result.figures}, [result.hint] if result.hint else []
    else:
        hints = [hint for hint in results.values() if isinstance(hint, Hint)]
    if as_json:
        found = trait if figures else None
        reasons = {hint.code: hint.advice for hint in hints}
        show_json(
            {
                "trait": found,
                "usable": not hints,
                "hints": reasons,
                "figures": dict(figures),
                "picture": str(out),
            }
        )
    else:
        show(f"{trait}: {'refused' if hints else 'usable'}" if figures else "nothing found")
        for hint in hints:
            show(f"  {hint.code}: {hint.advice}")
        for name, value in figures.items():
            show(f"  {name:<20}{value:>10.3f}")
        show(f"drawn in {out}")
    raise typer.Exit(1 if hints else 0)


def _could_be_region(image: Path) -> bool:
    return isinstance(palm.read_region(read_image(image)), Reading)


def _promise(result: Reading | Hint) -> tuple[bool, float]:
    return (False, -1.0) if isinstance(result, Hint) else (result.hint is None, result.quality)


def _images_in(folder: Path) -> list[Path]:
    """Those in the folder itself; or, if it has none, those in its subfolders, as `evaluate` takes them."""
    if files := image_files(folder) or list(nested_images(folder)):
        return files
    raise InputError(f"{folder}: no PNG, JPEG, BMP or TIFF images")


def _name(image: Path, folder: Path) -> str:
    return as_text(image.relative_to(folder).as_posix())
