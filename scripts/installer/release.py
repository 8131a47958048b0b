"""The program. Each version is built beside the running one, so that a failed upgrade changes nothing."""

import hashlib
import sys
from pathlib import Path

from installer.layout import CHECKOUT, CURRENT, RELEASES, SETTINGS
from installer.machine import Machine

SOURCES = ("pyproject.toml", "constraints.txt", "device/**/*", "training/**/*")
STAMP = "complete"
TRY_IMPORTS = "import picamera2, doorward.cli.app, doorward.capture.worker"
TRY_SETTINGS = """import pathlib, sys, doorward.errors, doorward.settings
try: doorward.settings.load_settings(pathlib.Path(sys.argv[1]))
except doorward.errors.DoorwardError as error: sys.exit(str(error))"""


def release_name() -> str:
    """Changes with the source, and with the system's Python."""
    digest = hashlib.sha256(repr(sys.version_info[:2]).encode())
    for file in sorted(file for pattern in SOURCES for file in CHECKOUT.glob(pattern)):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(bytes(file.relative_to(CHECKOUT)) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:12]


def build_release(machine: Machine, name: str, wheels: Path | None) -> None:
    folder = f"{RELEASES}/{name}"
    python, stamp = f"{folder}/bin/python", f"{folder}/{STAMP}"
    if machine.read(stamp) is None:
        # picamera2 and lgpio come from apt.
        machine.run("/usr/bin/python3", "-m", "venv", "--clear", "--system-site-packages", folder)
        machine.run(
            *(python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"),
            *(("--no-index", "--find-links", str(wheels)) if wheels else ()),
            *("--no-cache-dir", "--constraint", str(CHECKOUT / "constraints.txt"), f"{CHECKOUT}[pi]"),
        )
        machine.run(python, "-I", "-c", TRY_IMPORTS)
        if machine.runs_commands:
            machine.run("sync")
            machine.write(stamp, "")
    if machine.read(SETTINGS) is not None:
        machine.run(python, "-I", "-", SETTINGS, given=TRY_SETTINGS)


def switch_to(machine: Machine, name: str) -> None:
    if machine.dry_run or machine.runs_commands:
        machine.link(CURRENT, f"releases/{name}")


def remove_other_releases(machine: Machine, name: str) -> None:
    for folder in sorted(machine.path(RELEASES).glob("*")):
        if folder.name != name:
            # The stamp goes first, so that a power cut cannot leave half a release that looks complete.
            machine.remove(f"{RELEASES}/{folder.name}/{STAMP}")
            machine.remove(f"{RELEASES}/{folder.name}")
