import io
import shutil
import subprocess
import sys

import pytest

from doorward.settings.hardware import OUTPUTS
from pi.scratch_pi import BOOT_CONFIG, CHECKOUT, ScratchPi, disk

CHECK_LIMIT = r"/etc/systemd/system/systemd-fsck@dev-disk-by\x2duuid-AB12\x2dCD34.service.d/doorward.conf"
STICK = ("--key-stick", "/dev/sdb1")
SETTINGS = "/var/lib/doorward/settings.toml"
CARD_KEY, STICK_KEY = "/var/lib/doorward/site.key", "/mnt/doorward/doorward/site.key"


@pytest.fixture
def pi(tmp_path, monkeypatch):
    monkeypatch.delenv("SUDO_USER", raising=False)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    monkeypatch.setattr("installer.release.release_name", lambda: "first")
    return ScratchPi(tmp_path / "root")


def opens(pi):
    with pi.site().open_store() as store:
        return store.people.count() == 0


def holders_of(pi, secret):
    return [name for name, content in pi.files().items() if isinstance(content, bytes) and secret in content]


def test_a_new_door_runs_with_its_key_on_the_stick_alone(pi, capsys):
    assert pi.install(*STICK, "--admin", "root") == 0
    secret = (pi / STICK_KEY).read_bytes().strip()
    assert holders_of(pi, secret) == [STICK_KEY[1:]]
    assert secret.decode() not in capsys.readouterr().out
    assert opens(pi)
    modes = [(pi / place).stat().st_mode & 0o777 for place in (STICK_KEY, SETTINGS, "/var/lib/doorward")]
    assert modes == [0o600, 0o600, 0o700]
    assert pi.ran("enable doorward.service doorward-web.service doorward-screen.service")
    assert pi.ran("restart doorward.service")
    assert pi.ran("doorward-admins root")
    assert (pi / "/opt/doorward/current/bin/python").exists()
    assert (
        "[all]\ndtparam=strict_gpiod\ngpio=16,17,22,23,25,27=op,dl\n"
        in (pi / "/boot/firmware/config.txt").read_text()
    )


def test_running_it_again_changes_no_file_and_needs_no_network(pi):
    pi.install(*STICK, "--screen", "180")
    before = pi.files()
    for again in ((), STICK):
        assert pi.install(*again) == 0
        assert pi.files() == before
        assert not pi.ran("apt-get")
        assert not pi.ran("pip install")
    assert "rotate-180" in (pi / "/etc/doorward/screen.conf").read_text()


def test_an_upgrade_follows_the_settings_and_keeps_the_site(pi, monkeypatch):
    pi.install("--key-on-card")
    mine = f'[pins]\nlock = 12\n[web]\nport = 81\n[mqtt]\nhost = "h"\nname = "n"\n[store]\nkey_file = "{CARD_KEY}"\n'
    pi.put(SETTINGS, mine)
    monkeypatch.setattr("installer.release.release_name", lambda: "second")
    assert pi.install("--screen", "none") == 0
    assert [folder.name for folder in (pi / "/opt/doorward/releases").iterdir()] == ["second"]
    assert (pi / "/boot/firmware/config.txt").read_text().count("gpio=") == 1
    assert "gpio=12,16,22" in (pi / "/boot/firmware/config.txt").read_text()
    assert "PORT=81" in (pi / "/etc/doorward/screen.conf").read_text()
    assert pi.ran("enable doorward.service doorward-web.service doorward-mqtt.service")
    assert pi.ran("disable --now doorward-screen.service")
    assert (pi / SETTINGS).read_text() == mine
    assert opens(pi)


@pytest.mark.parametrize("failing", ["pip install", "import picamera2", SETTINGS])
def test_a_failed_upgrade_leaves_the_running_version(pi, monkeypatch, failing):
    pi.install(*STICK)
    monkeypatch.setattr("installer.release.release_name", lambda: "second")
    pi.failing = failing
    assert pi.install() == 2
    assert (pi / "/opt/doorward/current").resolve().name == "first"
    assert not pi.ran("systemctl")


@pytest.mark.parametrize("failing", ["sysusers", "mountpoint", "chown", " init", "restart doorward.service"])
def test_an_installation_that_was_cut_short_is_finished_by_the_next(pi, capsys, failing):
    pi.failing = failing
    assert pi.install(*STICK) == 2
    assert (pi / STICK_KEY).exists() == (failing not in ("sysusers", "mountpoint"))
    pi.failing = None
    assert pi.install(*STICK) == 0
    assert opens(pi)
    assert "Reboot now" in capsys.readouterr().out
    assert pi.site().settings.backups.folder == "/mnt/doorward/doorward/backups"
    assert pi.commands[-1] == "sync"


def test_an_upgrade_has_the_stick_repaired_before_each_mount(pi):
    pi.install(*STICK)
    unit = "/etc/systemd/system/mnt-doorward.mount"
    wanted = (pi / unit).read_text()
    assert "Wants=systemd-fsck@dev-disk-by\\x2duuid-AB12\\x2dCD34.service\n" in wanted
    pi.put(unit, "".join(line for line in wanted.splitlines(keepends=True) if "fsck" not in line))
    (pi / CHECK_LIMIT).unlink()
    pi.disks.clear()
    assert pi.install() == 0
    assert (pi / unit).read_text() == wanted and "TimeoutSec=30" in (pi / CHECK_LIMIT).read_text()


def test_after_the_reboot_no_other_is_asked_for(pi, capsys):
    pi.install(*STICK)
    shutil.rmtree(pi / "/run")
    capsys.readouterr()
    assert pi.install() == 0
    assert "Reboot" not in capsys.readouterr().out


def test_uninstalling_keeps_the_site_and_installing_takes_it_up_again(pi):
    pi.install(*STICK)
    installed = pi.files()
    assert pi.install("--uninstall", "--screen", "none") == 2 and pi.files() == installed
    assert pi.install("--uninstall") == 0
    assert pi.commands[0].startswith("systemctl disable --now doorward.service")
    assert (pi / "/boot/firmware/config.txt").read_text() == BOOT_CONFIG
    left = {name for name in pi.files() if not name.startswith(("var/lib/doorward/", "run/"))}
    assert left == {
        "etc/os-release",
        "boot/firmware/config.txt",
        "etc/systemd/system/mnt-doorward.mount",
        CHECK_LIMIT[1:],
        STICK_KEY[1:],
    }
    assert pi.install("--uninstall") == pi.install() == 0
    assert pi.files() == installed


@pytest.mark.parametrize("arguments", [(), STICK, ("--uninstall",)])
def test_a_dry_run_does_nothing(pi, capsys, arguments):
    if "--uninstall" in arguments:
        pi.install(*STICK)
    before = pi.files()
    assert pi.install("--dry-run", *arguments) == 0
    assert (pi.files(), pi.commands) == (before, [])
    assert "/etc/systemd/system/doorward.service" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("home", "holder"), [(STICK, STICK_KEY), (("--key-credential",), "/run/doorward-key/site.key")]
)
def test_the_key_moves_off_the_card(pi, home, holder):
    pi.put("/dev/tpmrm0", "")
    pi.install("--key-on-card")
    secret = (pi / CARD_KEY).read_bytes()
    assert pi.install(*home) == 0
    assert holders_of(pi, secret) == [holder[1:]]
    assert opens(pi)


def test_another_key_on_the_stick_is_not_overwritten(pi, capsys):
    pi.install("--key-on-card")
    pi.put(STICK_KEY, "ab" * 32)
    assert pi.install(*STICK) == 2
    assert "another site's key" in capsys.readouterr().err
    assert (pi / STICK_KEY).read_text() == "ab" * 32
    assert opens(pi)


def test_a_site_whose_key_is_lost_gets_no_new_one(pi):
    pi.install("--key-on-card")
    (pi / CARD_KEY).unlink()
    assert pi.install(*STICK) == 2
    assert not (pi / STICK_KEY).exists()


def test_a_new_stick_with_a_copy_of_the_key_replaces_the_old(pi, capsys):
    pi.install(*STICK)
    pi.disks[1] = disk("/dev/sdb", "usb", "ext4", "0002")
    assert pi.install(*STICK) == 2
    old = (pi / STICK_KEY).rename(pi / "/copy")
    assert pi.install(*STICK) == 2
    assert "name the old stick again" in capsys.readouterr().err
    play = pi._execute

    def mounting(command, given, capture):
        if command[0] == "mountpoint":
            old.rename(pi / STICK_KEY)
        return play(command, given, capture)

    pi._execute = mounting
    assert pi.install(*STICK) == 0
    assert pi.ran("chmod a+x /mnt/doorward")
    assert "by-uuid/0002" in (pi / "/etc/systemd/system/mnt-doorward.mount").read_text()
    assert opens(pi)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "say where the site key is to live"),
        (("--key-credential",), "protects nothing"),
        (("--key-stick", "/dev/sda1"), "found: /dev/sdb1"),
        (("--key-on-card", "--admin", "no such user"), "no user"),
        (("--key-on-card", "--wheels", "no such folder"), "not a folder"),
    ],
)
def test_a_bad_choice_is_refused_before_anything_changes(pi, capsys, arguments, cause):
    before = pi.files()
    assert pi.install(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (pi.files(), pi.commands) == (before, [])


def test_another_system_is_refused(pi, capsys):
    pi.put("/etc/os-release", "VERSION_CODENAME=bullseye\n")
    assert (pi.install("--key-on-card"), pi.commands) == (2, [])
    assert "Bookworm or Trixie" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("sticks", "typed", "key"), [(1, "\n", STICK_KEY), (1, "7\n2\n", CARD_KEY), (0, "\n\n", None)]
)
def test_enter_chooses_a_stick_and_never_the_card(pi, monkeypatch, sticks, typed, key):
    del pi.disks[1 + sticks :]
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO(typed))
    terminal.isatty = lambda: True
    assert pi.install() == (0 if key else 2)
    assert [place for place in (STICK_KEY, CARD_KEY) if (pi / place).exists()] == ([key] if key else [])


def test_the_script_itself_writes_under_a_root_and_runs_nothing(pi):
    command = [sys.executable, "-S", CHECKOUT / "scripts/install", "--root", pi.root, "--key-on-card"]
    done = subprocess.run(command, env={"PATH": ""}, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert "would run systemctl restart doorward.service" in done.stdout
    assert (pi / "/usr/local/bin/doorward").stat().st_mode & 0o777 == 0o755


def test_the_installer_knows_every_output_and_the_manual_every_option():
    from installer import boot, command

    assert boot.OUTPUTS == OUTPUTS
    manual = (CHECKOUT / "docs/install.md").read_text()
    options = {word.strip("[],") for word in command.parser().format_usage().split() if "--" in word}
    assert [option for option in options if f"`{option}" not in manual] == []


def test_a_heartbeat_is_held_low_from_boot_once_it_is_set(pi):
    pi.install(*STICK)
    (pi / SETTINGS).write_text((pi / SETTINGS).read_text().replace("heartbeat = 0", "heartbeat = 26"))
    assert pi.install() == 0
    assert "\ngpio=16,17,22,23,25,26,27=op,dl\n" in (pi / "/boot/firmware/config.txt").read_text()


def test_backups_go_to_the_keys_stick_unless_another_place_is_named(pi, capsys):
    pi.disks.append(disk("/dev/sdc", "usb", "ext4", "0003"))
    (pi / "/mnt/nas").mkdir(parents=True)
    for arguments, folder in (
        (STICK, "/mnt/doorward/doorward/backups"),
        (("--backup-stick", "/dev/sdc1"), "/mnt/doorward_backups/doorward/backups"),
        (("--backup-folder", "/mnt/nas"), "/mnt/nas"),
        ((), "/mnt/nas"),
        (("--backup-stick", "/dev/sdb1"), "/mnt/doorward/doorward/backups"),
    ):
        assert pi.install(*arguments) == 0
        assert pi.site().settings.backups.folder == folder and (pi / folder).is_dir()
        assert pi.ran("start doorward-backup.service") and pi.ran("enable --now doorward-backup.timer")
    assert "by-uuid/0003" in (pi / "/etc/systemd/system/mnt-doorward_backups.mount").read_text()
    assert "doorward backups passphrase" in capsys.readouterr().out


def test_a_door_with_no_disk_for_backups_is_told_so_and_alerts_follow_the_settings(pi, capsys):
    assert pi.install("--key-on-card") == 0
    assert "Nothing backs this door up" in capsys.readouterr().out
    pi.put(SETTINGS, (pi / SETTINGS).read_text().replace('urls_file = ""', 'urls_file = "alert-urls"'))
    assert pi.install() == 0
    assert pi.ran("restart doorward-web.service doorward-alerts.service")


@pytest.mark.parametrize(("role", "unit", "other"), [("hub", "hub", "sync"), ("door", "sync", "hub")])
def test_a_role_brings_its_service_and_is_kept(pi, role, unit, other):
    for options in ((*STICK, "--role", role), ()):
        assert pi.install(*options) == 0
        assert pi.ran(f"doorward-screen.service doorward-{unit}.service")
        assert pi.ran(f"doorward-alerts.service doorward-{other}.service")
        assert bool(pi.ran("disable --now nats-server.service")) == ("hub" in options)
        assert (pi / f"/etc/systemd/system/doorward-{unit}.service").exists()


def test_a_folder_is_watched_for_rosters_once_someone_may_send_them(pi):
    assert pi.install(*STICK) == 0 and not pi.ran("enable --now doorward-roster.path")
    assert pi.install("--roster-from", "nobody-of-this-name") == 2
    assert pi.install("--roster-from", "root", "--role", "door") == 2
    assert pi.install("--roster-from", "root") == 0
    assert pi.ran("usermod --append --groups doorward-roster root") and (pi / "/srv/doorward-roster").is_dir()
    assert pi.install() == 0 and pi.ran("enable --now doorward-roster.path")
