"""Installing and uninstalling. Every step may be done again, so a run that was cut short is simply repeated."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from installer import layout, release
from installer.backups import BACKUP_MOUNT, Destination, set_up_backups
from installer.boot import remove_boot_block, write_boot_block
from installer.machine import InstallError, Machine
from installer.roster import watch_for_rosters
from installer.site_key import (
    CARD_KEY,
    STICK_MOUNT,
    Home,
    key_place,
    remove_spare_key,
    settle_key,
    update_mount_unit,
)
from installer.site_settings import setting
from installer.upgrade import Upgrade, upgrading

DOOR_PACKAGES = ("python3-venv", "python3-picamera2", "python3-lgpio", "sudo", "espeak-ng", "alsa-utils")
SCREEN_PACKAGES = ("weston", "chromium", "libpam-systemd", "fonts-dejavu-core")
ROLES = ("alone", "hub", "door")
TPM_PACKAGES = ("tpm2-tools",)
"""For the libraries that systemd loads to speak to a TPM."""
TRANSFORMS = {"0": "normal", "90": "rotate-90", "180": "rotate-180", "270": "rotate-270", "none": "none"}


@dataclass(frozen=True)
class Choices:
    key_home: Home | None
    """None leaves the key where it is."""
    screen: str | None
    """A key of TRANSFORMS. None keeps the last run's."""
    admins: list[str]
    wheels: Path | None
    backups: Destination | None
    """None keeps the last run's."""
    role: str | None = None
    """One of ROLES. None keeps the last run's."""
    roster_senders: list[str] = field(default_factory=list)


def install(machine: Machine, choices: Choices) -> list[str]:
    """Gives what is left for the person to do."""
    transform = TRANSFORMS[choices.screen] if choices.screen else _last_transform(machine)
    screen, name = transform != "none", release.release_name()
    _install_packages(
        machine, DOOR_PACKAGES + SCREEN_PACKAGES * screen + TPM_PACKAGES * (choices.key_home == "credential")
    )
    if choices.role:
        machine.write(layout.ROLE_FILE, f"{choices.role}\n")
    if choices.role == "hub":
        _install_packages(machine, ("nats-server",))
        # The hub starts a broker of its own. Debian's would take its port, and ask for no password.
        machine.run("systemctl", "disable", "--now", "nats-server.service")
    release.build_release(machine, name, choices.wheels)
    new_site = not machine.path(layout.DATABASE).exists()
    if new_site or not machine.path(f"{layout.UNITS}/{layout.BACKUP_TIMER}").exists():
        machine.write(layout.BACKUPS_DUE, "")
    with upgrading(machine, name) as upgrade:
        _prepare_system(machine, choices, transform)
        if upgrade:
            upgrade.switch()
        else:
            release.switch_to(machine, name)
        if new_site:
            machine.run(layout.COMMAND, "--site", layout.SITE, "init")
        _start_services(machine, screen, upgrade)
    release.remove_other_releases(machine, name)
    # Only now, because the old version might not know these settings.
    backup_advice = set_up_backups(machine, choices.backups)
    machine.remove(layout.BACKUPS_DUE)
    roster_advice = watch_for_rosters(machine, choices.roster_senders)
    key_left_card = remove_spare_key(machine)
    # Otherwise a power cut now could undo the enabling of the services.
    machine.run("sync")
    return [*backup_advice, *roster_advice, *_advice(machine, new_site, key_left_card)]


def _prepare_system(machine: Machine, choices: Choices, transform: str) -> None:
    write_boot_block(machine)
    _install_files(machine, transform)
    for point in (STICK_MOUNT, BACKUP_MOUNT):
        update_mount_unit(machine, point)
    if machine.changed & {layout.BOOT_CONFIG, *layout.SCREEN_FILES}:
        machine.write(layout.REBOOT_DUE, "")
    machine.run("systemd-sysusers", layout.SYSUSERS)
    for admin in choices.admins:
        machine.run("usermod", "--append", "--groups", layout.ADMINS, admin)
    machine.make_private_folder(layout.SITE)
    if choices.key_home:
        settle_key(machine, choices.key_home)
    machine.run("chown", "--recursive", f"{layout.USER}:", layout.SITE)


def uninstall(machine: Machine) -> list[str]:
    # Stopping comes first, because the stop command that relocks is part of the program.
    if units := [unit for unit in layout.SERVICES if machine.path(f"{layout.UNITS}/{unit}").exists()]:
        machine.run("systemctl", "disable", "--now", *units)
    for place in (*layout.DOOR_FILES, *layout.SCREEN_FILES, layout.SCREEN_CONFIG, layout.PROGRAM):
        machine.remove(place)
    remove_boot_block(machine)
    machine.run("systemctl", "daemon-reload")
    machine.run("udevadm", "control", "--reload")
    return [f"The site in {layout.SITE}, its key and its users are kept. Reboot to finish."]


def _last_transform(machine: Machine) -> str:
    last = re.search(r"^TRANSFORM=(\S+)", machine.read(layout.SCREEN_CONFIG) or "", re.MULTILINE)
    return last[1] if last else TRANSFORMS["0"]


def _install_packages(machine: Machine, wanted: tuple[str, ...]) -> None:
    """A door with no network can be upgraded, as long as nothing is missing."""
    known = machine.ask("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n").splitlines()
    if missing := [package for package in wanted if f"{package} installed" not in known]:
        machine.run("apt-get", "update")
        machine.run("apt-get", "install", "--yes", "--no-install-recommends", *missing)


def _install_files(machine: Machine, transform: str) -> None:
    for place, (name, mode) in (layout.DOOR_FILES | layout.SCREEN_FILES).items():
        if place in layout.SCREEN_FILES and transform == "none":
            machine.remove(place)
        else:
            machine.write(place, (layout.FIRMWARE / name).read_text(), mode)
    machine.write(layout.SCREEN_CONFIG, f"TRANSFORM={transform}\nPORT={setting(machine, 'web', 'port')}\n")


def _start_services(machine: Machine, screen: bool, upgrade: Upgrade | None) -> None:
    role = file.read_text().strip() if (file := machine.path(layout.ROLE_FILE)).exists() else "alone"
    wanted = {
        layout.DOOR_UNIT: True,
        layout.WEB_UNIT: True,
        layout.MQTT_UNIT: bool(setting(machine, "mqtt", "host")),
        layout.SCREEN_UNIT: screen,
        layout.ALERTS_UNIT: bool(setting(machine, "alerts", "urls_file")),
        layout.HUB_UNIT: role == "hub",
        layout.SYNC_UNIT: role == "door",
    }
    machine.run("udevadm", "control", "--reload")
    machine.run("udevadm", "trigger", *(f"--subsystem-match={kind}" for kind in ("gpio", "dma_heap")))
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "enable", *(unit for unit, on in wanted.items() if on))
    if unwanted := [unit for unit, on in wanted.items() if not on]:
        machine.run("systemctl", "disable", "--now", *unwanted)
    beside = [
        unit for unit, on in wanted.items() if on and unit not in (layout.DOOR_UNIT, layout.SCREEN_UNIT)
    ]
    try:
        machine.run("systemctl", "restart", layout.DOOR_UNIT)
    except InstallError:
        raise InstallError(
            "the door did not start: see `journalctl -u doorward` and `doorward doctor`"
        ) from None
    if upgrade:
        upgrade.check_cameras()
    machine.run("systemctl", "restart", *beside)
    # Starting it would end a desktop or console session that this may be running in; the reboot does that.
    machine.run("systemctl", "try-restart", layout.SCREEN_UNIT)


def _advice(machine: Machine, new_site: bool, key_left_card: bool) -> list[str]:
    advice = []
    if new_site:
        advice.append(
            "Keep a copy of the site key away from the door: without it nobody enrolled can be read."
        )
    if key_left_card:
        advice.append("The card's free blocks may still hold the key: see docs/install.md.")
    elif not machine.dry_run and key_place(machine) == CARD_KEY:
        advice.append("The site key is on the card, so a copy of the card gives away biometrics.")
    if machine.path(layout.REBOOT_DUE).exists():
        advice.append("Reboot now: the pins' safe levels, the watchdog and the screen start with it.")
    return [*advice, "Check the door with `doorward doctor`."]
