"""Where things are, in the checkout and at an installed door."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FIRMWARE = CHECKOUT / "firmware_config"

USER = "doorward"
ADMINS = "doorward-admins"

PROGRAM = "/opt/doorward"
RELEASES = f"{PROGRAM}/releases"
CURRENT = f"{PROGRAM}/current"
COMMAND = "/usr/local/bin/doorward"
SITE = "/var/lib/doorward"
SETTINGS = f"{SITE}/settings.toml"
DATABASE = f"{SITE}/doorward.db"
UNITS = "/etc/systemd/system"
BOOT_CONFIG = "/boot/firmware/config.txt"
SCREEN_CONFIG = "/etc/doorward/screen.conf"
ROLE_FILE = "/etc/doorward/role"
ROSTER_FOLDER, ROSTER_SENDERS = "/srv/doorward-roster", "doorward-roster"
BACKUPS_DUE = "/etc/doorward/backups-due"
"""Until a run has got as far as setting up a new site's backups."""
REBOOT_DUE = "/run/doorward-reboot"
"""In memory, so it outlasts a run that failed, and not the reboot."""

DOOR_UNIT, WEB_UNIT = "doorward.service", "doorward-web.service"
MQTT_UNIT, SCREEN_UNIT = "doorward-mqtt.service", "doorward-screen.service"
ALERTS_UNIT = "doorward-alerts.service"
HUB_UNIT, SYNC_UNIT = "doorward-hub.service", "doorward-sync.service"
BACKUP_SERVICE, BACKUP_TIMER = "doorward-backup.service", "doorward-backup.timer"
ROSTER_SERVICE, ROSTER_PATH = "doorward-roster.service", "doorward-roster.path"
SITE_SERVICES = (DOOR_UNIT, WEB_UNIT, MQTT_UNIT, ALERTS_UNIT, HUB_UNIT, SYNC_UNIT, BACKUP_TIMER, ROSTER_PATH)
"""Those that open the site's database, or start one that does."""
SERVICES = (*SITE_SERVICES, BACKUP_SERVICE, ROSTER_SERVICE, SCREEN_UNIT)

Files = dict[str, tuple[str, int]]
"""For each place on the machine, a file of firmware_config and its mode."""

SYSUSERS = "/etc/sysusers.d/doorward.conf"
DOOR_FILES: Files = {
    **{f"{UNITS}/{unit}": (unit, 0o644) for unit in SERVICES},
    SYSUSERS: ("sysusers.conf", 0o644),
    "/etc/systemd/system.conf.d/doorward.conf": ("watchdog.conf", 0o644),
    "/etc/udev/rules.d/72-doorward.rules": ("72-doorward.rules", 0o644),
    "/etc/sudoers.d/doorward": ("sudoers", 0o440),
    COMMAND: ("doorward", 0o755),
}
SCREEN_FILES: Files = {
    "/usr/local/lib/doorward/screen": ("screen", 0o755),
    "/etc/udev/rules.d/72-doorward-screen.rules": ("72-doorward-screen.rules", 0o644),
}
