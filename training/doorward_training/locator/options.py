"""The options that the eye's and the hand's training commands share."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where the two networks are written.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]
Effort = Annotated[float, typer.Option(min=0.0005, max=4, help="Scales the number of steps.")]
