"""Where the site key lives: choosing the place, and putting the key there without ever losing it."""

import json
import posixpath
import re
import secrets
import sys
from dataclasses import dataclass
from string import Template
from typing import Literal

from installer.layout import DATABASE, FIRMWARE, SETTINGS, SITE, UNITS, USER
from installer.machine import InstallError, Machine
from installer.site_settings import set_value, setting

KEY_BYTES = 32
CHECK_SECONDS = 30
STICK_MOUNT, MOUNT_TEMPLATE = "/mnt/doorward", "mnt-doorward.mount.in"
STICK_KEY = f"{STICK_MOUNT}/doorward/site.key"
TPM, CREDENTIAL, CREDENTIAL_UNIT = "/dev/tpmrm0", "/etc/doorward/site-key.cred", "doorward-key.service"
UNSEALED_KEY = "/run/doorward-key/site.key"
CARD_KEY = f"{SITE}/site.key"
MOUNT_OPTIONS = "nodev,nosuid,noexec,noatime"
OWNED = f",uid={USER},gid={USER},fmask=0177,dmask=0077"
FILE_SYSTEMS = {"vfat": OWNED, "exfat": OWNED, "ext4": ""}
"""With the options that make a file system without owners private to the service."""
FLAGS = "--key-stick DEVICE, --key-credential or --key-on-card"


@dataclass(frozen=True)
class Stick:
    device: str
    uuid: str
    file_system: str
    description: str


Home = Stick | Literal["credential", "card"]


def sticks(machine: Machine) -> list[Stick]:
    """File systems on USB disks, but none on the disk that the system runs from."""
    listing = machine.ask("lsblk", "--json", "--tree", "-o", "PATH,TRAN,FSTYPE,UUID,LABEL,SIZE,MOUNTPOINTS")
    found = []
    for disk in json.loads(listing)["blockdevices"] if listing else ():
        parts = [disk, *disk.get("children", ())]
        if disk["tran"] == "usb" and not any("/" in part["mountpoints"] for part in parts):
            found += [
                Stick(
                    part["path"],
                    part["uuid"],
                    part["fstype"],
                    f"{part['label'] or 'no label'}, {part['size']}",
                )
                for part in parts
                if part["fstype"] in FILE_SYSTEMS and part["uuid"]
            ]
    return found


def stick_at(machine: Machine, device: str) -> Stick:
    found = {stick.device: stick for stick in sticks(machine)}
    if device not in found:
        raise InstallError(
            f"{device} is not a FAT, exFAT or ext4 partition on a USB stick; found: {', '.join(found) or 'none'}"
        )
    return found[device]


def check_tpm(machine: Machine) -> None:
    if not machine.path(TPM).exists():
        raise InstallError(
            f"there is no TPM ({TPM}), and a credential sealed with a key on the same card protects nothing:"
            " use --key-stick"
        )


def ask_for_home(machine: Machine) -> Home:
    if not sys.stdin.isatty():
        raise InstallError(f"say where the site key is to live: {FLAGS}")
    print("Where is the site key to live? Off the SD card, a lost or copied card gives away no biometrics.")
    while True:
        homes: dict[Home, str] = {
            stick: f"On the USB stick {stick.device} ({stick.description}); its files are kept"
            for stick in sticks(machine)
        }
        if machine.path(TPM).exists():
            homes["credential"] = "In a systemd credential, sealed by this Pi's TPM"
        safe = bool(homes)
        if not safe:
            print("  Plug in a USB stick and press Enter. (A systemd credential needs a TPM; there is none.)")
        homes["card"] = "On the SD card: whoever copies the card can read everyone's biometrics"
        choices = {str(number): home for number, home in enumerate(homes, 1)}
        for number, home in choices.items():
            print(f"  {number}. {homes[home]}")
        answer = input("Number [1]: " if safe else "Number, or Enter to look again: ").strip()
        if answer in choices or (safe and not answer):
            return choices[answer or "1"]


def key_place(machine: Machine) -> str:
    return posixpath.join(SITE, str(setting(machine, "store", "key_file")))


def has_home(machine: Machine) -> bool:
    """Whether an earlier run, or whoever wrote the settings, has chosen."""
    return (
        machine.path(DATABASE).exists() or key_place(machine) != CARD_KEY or machine.path(CARD_KEY).exists()
    )


def settle_key(machine: Machine, home: Home) -> None:
    """Put the site's key, or a new one, in its home."""
    old_place = key_place(machine)
    old = machine.read(old_place)
    if isinstance(home, Stick):
        place = STICK_KEY
        another = machine.read(_unit_file(STICK_MOUNT)) and not is_mounted_at(machine, home, STICK_MOUNT)
        if another and old and old_place == STICK_KEY:
            raise InstallError(f"the key is on another stick: copy {STICK_KEY} to this one, and unplug that")
        mount(machine, home, STICK_MOUNT)
    else:
        place = CARD_KEY if home == "card" else UNSEALED_KEY
    there = _unseal(machine) if home == "credential" else machine.read(place)
    if old and there and old.strip() != there.strip():
        raise InstallError(f"{place} holds another site's key; nothing was overwritten")
    if not (old or there) and machine.path(DATABASE).exists() and not machine.dry_run:
        if old_place == place == STICK_KEY:
            raise InstallError(
                f"this stick has no key: put your copy at {place}, or name the old stick again"
            )
        raise InstallError(f"the site's key is neither at {old_place} nor at {place}: put your copy in one")
    secret = old or there or f"{secrets.token_hex(KEY_BYTES)}\n"
    if home == "credential":
        _seal(machine, secret, sealed=bool(there))
    else:
        machine.make_private_folder(posixpath.dirname(place))
        machine.write(place, secret, 0o600)
        machine.run("chown", "--no-dereference", f"{USER}:", posixpath.dirname(place), place)
    if machine.runs_commands and machine.read(place) != secret:
        raise InstallError(f"the key did not read back from {place}; {SETTINGS} was not changed")
    set_value(machine, "store", "key_file", place)


def remove_spare_key(machine: Machine) -> bool:
    """Take the key off the card, if it can be read from another home. True if it was there."""
    place, on_card = key_place(machine), machine.read(CARD_KEY)
    spare = (
        bool(on_card)
        and machine.read(place) == on_card
        and not machine.path(place).samefile(machine.path(CARD_KEY))
    )
    if spare:
        machine.remove(CARD_KEY)
    return spare


def is_mounted_at(machine: Machine, stick: Stick, point: str) -> bool:
    return f"/{stick.uuid}\n" in (machine.read(_unit_file(point)) or "")


def mount(machine: Machine, stick: Stick, point: str) -> None:
    """Now, and whenever it is plugged in."""
    unit = posixpath.basename(file := _unit_file(point))
    if machine.read(file) and not is_mounted_at(machine, stick, point):
        machine.run("systemctl", "disable", "--now", unit)
    # A desktop may have mounted it, and FAT keeps the owner of its first mount.
    for other in machine.ask("findmnt", "--list", "--noheadings", "-o", "TARGET", stick.device).splitlines():
        if other != point:
            machine.run("umount", other)
    _write_mount_unit(machine, point, stick.uuid, MOUNT_OPTIONS + FILE_SYSTEMS[stick.file_system])
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "enable", "--now", unit)
    # Otherwise its files would land on the card, under the mount point.
    machine.run("mountpoint", "--quiet", point)
    if stick.file_system == "ext4":
        # A desktop's formatter leaves the top folder private to whoever ran it.
        machine.run("chmod", "a+x", point)


def update_mount_unit(machine: Machine, point: str) -> None:
    """Bring the unit that an earlier release wrote up to date. Its stick need not be plugged in."""
    text = machine.read(_unit_file(point)) or ""
    if found := re.search(r"^What=/dev/disk/by-uuid/(\S+)$.*^Options=(\S+)$", text, re.MULTILINE | re.DOTALL):
        _write_mount_unit(machine, point, found[1], found[2])


def _write_mount_unit(machine: Machine, point: str, uuid: str, options: str) -> None:
    device = "dev-disk-by\\x2duuid-" + uuid.replace("-", "\\x2d")
    check = f"systemd-fsck@{device}.service"
    # The daemon starts after the mount, and a failing stick must not keep it from serving the exit button.
    machine.write(f"{UNITS}/{check}.d/doorward.conf", f"[Service]\nTimeoutSec={CHECK_SECONDS}\n")
    text = Template((FIRMWARE / MOUNT_TEMPLATE).read_text()).substitute(
        uuid=uuid,
        device_unit=f"{device}.device",
        check_unit=check,
        options=options,
        point=point,
    )
    machine.write(_unit_file(point), text)


def _unit_file(point: str) -> str:
    return f"{UNITS}/{point.strip('/').replace('/', '-')}.mount"


def _unseal(machine: Machine) -> str | None:
    if not machine.path(CREDENTIAL).exists():
        return None
    return machine.run("systemd-creds", "decrypt", "--name=site.key", CREDENTIAL, "-", private=True)


def _seal(machine: Machine, secret: str, sealed: bool) -> None:
    if not sealed:
        # A Pi measures no boot into the TPM, so there are no registers to bind to.
        encrypt = ("systemd-creds", "encrypt", "--with-key=tpm2", "--tpm2-pcrs=", "--name=site.key", "-", "-")
        machine.write(CREDENTIAL, machine.run(*encrypt, given=secret, private=True), 0o600)
    machine.write(f"{UNITS}/{CREDENTIAL_UNIT}", (FIRMWARE / CREDENTIAL_UNIT).read_text())
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "enable", "--now", CREDENTIAL_UNIT)
