"""Builds the SD card of a virtual door: Debian Bookworm, a GPIO simulator, and checkouts that are ready to install."""

import hashlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
GUEST_FILES = Path(__file__).with_name("guest")
LAST_RELEASE = "5e379c9"
PACKAGES = """systemd-sysv udev dbus kmod linux-image-amd64 tiny-initramfs linux-headers-amd64 linux-source-6.1 make
xz-utils e2fsprogs dosfstools iproute2 procps tzdata curl sudo python3-venv espeak-ng alsa-utils nats-server"""
BROKEN_FILE = "device/doorward/hardware/gpio.py"
BREAKAGE = """

def pi_pin_factory() -> Any:
    raise HardwareError("this release is broken on purpose")
"""
"""The release still builds and migrates the database, and then its daemon does not start."""


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, **options)


def in_chroot(root, script):
    environment = ("PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8")
    run("chroot", root, "env", "-i", *environment, "sh", "-euc", (GUEST_FILES / script).read_text())


def build(folder):
    """Gives the card's image. Each part is built again only if its sources have changed."""
    root, card = folder / "root", folder / "card.img"
    folder.mkdir(parents=True, exist_ok=True)
    if _outdated(folder / "debian.stamp", PACKAGES.encode()):
        shutil.rmtree(root, ignore_errors=True)
        run("mmdebstrap", "--variant=apt", f"--include={PACKAGES}", "bookworm", root)
        in_chroot(root, "build-gpio-sim")
        _stamp(folder / "debian.stamp", PACKAGES.encode())
    present = run(
        "git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT, capture_output=True
    ).stdout
    names = [name for name in present.decode().split("\0") if _is_installed(name)]
    sources = [CHECKOUT / name for name in names] + sorted(filter(Path.is_file, GUEST_FILES.iterdir()))
    contents = b"".join(file.read_bytes() for file in [*sources, Path(__file__)])
    if _outdated(folder / "card.stamp", contents):
        _copy_checkouts(root / "home/pi", names)
        _download_wheels(root)
        shutil.copytree(GUEST_FILES, root / "usr/local/lib/system-test", dirs_exist_ok=True)
        in_chroot(root, "prepare")
        shutil.rmtree(folder / "machines", ignore_errors=True)
        card.unlink(missing_ok=True)
        run("mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", root, card, "8G")
        _stamp(folder / "card.stamp", contents)
    return card


def _is_installed(name):
    wanted = ("device/", "training/", "scripts/install", "firmware_config/", "README", "LICENSE")
    return (name.startswith(wanted) or name in ("pyproject.toml", "constraints.txt")) and (
        CHECKOUT / name
    ).exists()


def _outdated(stamp, contents):
    if stamp.exists() and stamp.read_text() == hashlib.sha256(contents).hexdigest():
        return False
    stamp.unlink(missing_ok=True)
    return True


def _stamp(stamp, contents):
    stamp.write_text(hashlib.sha256(contents).hexdigest())


def _copy_checkouts(home, names):
    for version in ("doorward", "broken", "released"):
        shutil.rmtree(home / version, ignore_errors=True)
        (home / version).mkdir(parents=True)
    for version in ("doorward", "broken"):
        run("cp", "--parents", "--", *names, home / version, cwd=CHECKOUT)
    with (home / "broken" / BROKEN_FILE).open("a") as file:
        file.write(BREAKAGE)
    archive = run("git", "archive", LAST_RELEASE, cwd=CHECKOUT, capture_output=True).stdout
    run("tar", "-x", "-C", home / "released", input=archive)


def _download_wheels(root):
    for version in ("doorward", "released"):
        checkout = root / "home/pi" / version
        project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
        run(
            *(sys.executable, "-m", "pip", "download", "--quiet", "--dest", root / "home/pi/wheels"),
            *("--python-version", "3.11", "--only-binary", ":all:"),
            *("--constraint", checkout / "constraints.txt", "hatchling", "lgpio"),
            *project["dependencies"],
            *project["optional-dependencies"]["pi"],
        )
