"""Setting up the scheduled backups."""

from installer.layout import BACKUP_SERVICE, BACKUP_TIMER, BACKUPS_DUE, USER
from installer.machine import InstallError, Machine
from installer.site_key import STICK_KEY, STICK_MOUNT, Stick, is_mounted_at, key_place, mount
from installer.site_settings import set_value, setting

BACKUP_MOUNT = "/mnt/doorward_backups"
Destination = Stick | str
"""A stick, or a folder that someone else mounts."""


def set_up_backups(machine: Machine, destination: Destination | None) -> list[str]:
    """Gives what is left for the person to do. With no destination, the first run takes the key's stick."""
    unset = not setting(machine, "backups", "folder")
    first_time = BACKUPS_DUE in machine.changed or machine.path(BACKUPS_DUE).exists()
    if isinstance(destination, Stick):
        point = STICK_MOUNT if is_mounted_at(machine, destination, STICK_MOUNT) else BACKUP_MOUNT
        mount(machine, destination, point)
        _use_stick(machine, point)
    elif destination:
        set_value(machine, "backups", "folder", destination)
    elif unset and first_time and key_place(machine) == STICK_KEY and machine.path(STICK_KEY).exists():
        _use_stick(machine, STICK_MOUNT)
    elif unset:
        machine.run("systemctl", "disable", "--now", BACKUP_TIMER)
        return ["Nothing backs this door up: run this again with --backup-stick or --backup-folder."]
    advice = []
    try:
        machine.run("systemctl", "start", BACKUP_SERVICE)
    except InstallError:
        advice.append("The backup failed: `doorward backups run` says why.")
    machine.run("systemctl", "enable", "--now", BACKUP_TIMER)
    if unset:
        advice.append(
            "Print the backups' passphrase with `doorward backups passphrase`: a dead Pi takes it along."
        )
    return advice


def _use_stick(machine: Machine, point: str) -> None:
    folder = f"{point}/doorward/backups"
    for place in (f"{point}/doorward", folder):
        machine.make_private_folder(place)
        machine.run("chown", "--no-dereference", f"{USER}:", place)
    set_value(machine, "backups", "folder", folder)
