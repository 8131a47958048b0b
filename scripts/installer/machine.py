"""Every act on the machine goes through here, so that --dry-run and --root can skip it."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from doorward.errors import DoorwardError
from doorward.files import SCRATCH, sync


class InstallError(DoorwardError):
    """The installation cannot go on."""


class Machine:
    """Places are absolute paths as the installed door sees them."""

    def __init__(self, root: Path, dry_run: bool) -> None:
        self.root = root
        self.dry_run = dry_run
        self.runs_commands = not dry_run and root == Path("/")
        self.changed: set[str] = set()

    def path(self, place: str) -> Path:
        return self.root / place.lstrip("/")

    def read(self, place: str) -> str | None:
        """Bytes that are not UTF-8, and line ends, survive being written back."""
        try:
            return self.path(place).read_bytes().decode(errors="surrogateescape")
        except FileNotFoundError:
            return None

    def write(self, place: str, text: str, mode: int = 0o644) -> None:
        """Whole or not at all. A file that exists keeps its owner."""
        if self.read(place) == text or not self._change("write", place):
            return
        path = self.path(place)
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=SCRATCH)
        scratch = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode(errors="surrogateescape"))
                os.fchmod(descriptor, mode)
                if path.exists():
                    os.fchown(descriptor, path.stat().st_uid, path.stat().st_gid)
                file.flush()
                os.fsync(descriptor)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
        sync(path.parent)

    def make_private_folder(self, place: str) -> None:
        if not self.path(place).is_dir() and self._change("make", place):
            self.path(place).mkdir(0o700, parents=True)

    def link(self, place: str, target: str) -> None:
        path = self.path(place)
        if not (path.is_symlink() and path.readlink() == Path(target)) and self._change("link", place):
            scratch = path.with_suffix(".next")
            scratch.unlink(missing_ok=True)
            scratch.symlink_to(target)
            scratch.replace(path)
            sync(path.parent)

    def remove(self, place: str) -> None:
        path = self.path(place)
        if os.path.lexists(path) and self._change("remove", place):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def run(self, *command: str, given: str = "", private: bool = False) -> str:
        """`given` is its standard input. With `private` its output is returned, and not shown."""
        print(f"{'run' if self.runs_commands else 'would run'} {shlex.join(command)}", flush=True)
        if not self.runs_commands:
            return ""
        status, output = self.execute(command, given, private)
        if status:
            raise InstallError(f"`{shlex.join(command)}` failed; mend what it says, and run this again")
        return output

    def ask(self, *command: str) -> str:
        """The output of a command that changes nothing. Empty under --root, where none is run."""
        return self.execute(command, "", True)[1] if self.root == Path("/") else ""

    def execute(self, command: tuple[str, ...], given: str, capture: bool) -> tuple[int, str]:
        done = subprocess.run(
            command, input=given, stdout=subprocess.PIPE if capture else None, text=True, cwd="/", check=False
        )
        return done.returncode, done.stdout or ""

    def _change(self, verb: str, place: str) -> bool:
        print(f"{'would ' if self.dry_run else ''}{verb} {place}", flush=True)
        self.changed.add(place)
        return not self.dry_run
