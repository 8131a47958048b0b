"""firmware_config, as the installer lays it out, before the system's own checkers."""

import os
import re
import socket
import subprocess

import pytest

from loopback import program
from pi.scratch_pi import CHECKOUT, ScratchPi

FIRMWARE = CHECKOUT / "firmware_config"
SERVICES = sorted(unit.name for unit in FIRMWARE.glob("*.service"))
UNITS = "/etc/systemd/system"


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    pi = ScratchPi(tmp_path_factory.mktemp("pi"))
    pi.put("/dev/tpmrm0", "")
    assert pi.install("--key-stick", "/dev/sdb1") == pi.install("--key-credential") == 0
    pi.put("/usr/bin/install", "")
    for place in ("/usr/bin/install", "/opt/doorward/current/bin/python"):
        (pi / place).chmod(0o755)
    return pi


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)


def verify(pi, unit):
    # Without this option a misspelt key passes.
    done = run(program("systemd-analyze"), "verify", "--recursive-errors=no", f"--root={pi.root}", unit)
    return done.returncode, done.stderr


def lines_of(unit):
    return (FIRMWARE / unit).read_text().splitlines()


@pytest.mark.parametrize(
    "unit", [*SERVICES, "doorward-backup.timer", "doorward-roster.path", "mnt-doorward.mount"]
)
def test_systemd_accepts_each_unit(pi, unit):
    assert verify(pi, unit) == (0, "")


def test_a_misspelt_key_would_be_caught(pi):
    pi.put(
        f"{UNITS}/typo.service",
        (FIRMWARE / "doorward.service").read_text().replace("ExecStopPost", "ExecStopPots"),
    )
    status, complaint = verify(pi, "typo.service")
    assert status
    assert "ExecStopPots" in complaint


@pytest.mark.parametrize(
    ("unit", "most"),
    [
        ("doorward", 20),
        ("doorward-web", 25),
        ("doorward-mqtt", 25),
        ("doorward-alerts", 25),
        ("doorward-hub", 25),
        ("doorward-sync", 25),
        ("doorward-backup", 25),
        ("doorward-roster", 25),
        ("doorward-screen", 60),
    ],
)
def test_exposure_stays_low(unit, most):
    security = (program("systemd-analyze"), "security", "--offline=yes", f"--threshold={most}")
    done = run(*security, FIRMWARE / f"{unit}.service")
    assert done.returncode == 0, done.stdout


def test_the_door_relocks_restarts_for_ever_and_depends_on_nothing():
    lines = lines_of("doorward.service")
    assert {"Type=notify", "Restart=always", "StartLimitIntervalSec=0", "WatchdogSec=5"} <= set(lines)
    assert "CPUWeight=1000" in lines
    assert any(re.fullmatch("ExecStopPost=.* doorward failsafe", line) for line in lines)
    assert not [
        line for line in lines if re.match("(Requires|Requisite|BindsTo|PartOf|Condition|LoadCred)", line)
    ]


@pytest.mark.parametrize("unit", ["doorward.service", "doorward-web.service", "doorward-mqtt.service"])
def test_the_sandbox_lets_the_clock_be_judged(unit):
    lines = lines_of(unit)
    assert [line for line in lines if "SystemCallFilter=" in line][-1].endswith("=adjtimex clock_adjtime")
    assert not [line for line in lines if re.match("ProtectClock=|ProcSubset=", line)]


@pytest.mark.parametrize("unit", SERVICES)
def test_every_service_that_opens_the_site_can_write_to_the_key_stick(unit):
    lines = lines_of(unit)
    sandboxed = {"User=doorward", "ProtectSystem=strict"} <= set(lines)
    assert sandboxed == ("ReadWritePaths=-/mnt/doorward" in lines)


def test_the_door_may_open_every_kind_of_serial_port_that_a_pi_has():
    allowed = {f"DeviceAllow=char-{driver} rw" for driver in ("ttyS", "ttyAMA", "ttyUSB", "ttyACM")}
    assert allowed <= set(lines_of("doorward.service"))


def test_the_browsers_user_is_in_no_group(pi):
    done = run(program("systemd-sysusers"), f"--root={pi.root}", "doorward.conf")
    if os.geteuid() and done.returncode:
        pytest.skip("systemd-sysusers needs root here")
    assert re.findall(r"^(doorward\S*?):.*nologin$", (pi / "/etc/passwd").read_text(), re.M) == [
        "doorward",
        "doorward-screen",
    ]
    members = dict(re.findall(r"^(.+):x:\d+:(.+)$", (pi / "/etc/group").read_text(), re.M))
    assert members == dict.fromkeys(
        ("doorward-roster", "gpio", "video", "input", "dialout", "audio"), "doorward"
    )


def test_sudo_accepts_the_rule():
    assert run(program("visudo"), "--check", "--file", FIRMWARE / "sudoers").returncode == 0


def stand_in(folder, name, script='printf "%s\\n" "$@"'):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


def test_the_screen_prefers_the_ribbon_turns_and_opens_the_kiosk(tmp_path):
    for connector, status in {
        "card1-HDMI-A-1": "connected",
        "card2-DSI-1": "disconnected",
        "card3-DSI-2": "connected",
    }.items():
        (tmp_path / connector).mkdir()
        (tmp_path / connector / "status").write_text(f"{status}\n")
    stand_in(tmp_path, "weston")
    stand_in(tmp_path, "chromium")
    with socket.create_server(("127.0.0.1", 0)) as web:
        port = web.getsockname()[1]
        variables = {
            "XDG_RUNTIME_DIR": tmp_path,
            "CONNECTORS": tmp_path,
            "TRANSFORM": "rotate-180",
            "PORT": str(port),
        }
        variables["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        assert "--drm-device=card3" in run(FIRMWARE / "screen", env=variables).stdout
        browser = run(FIRMWARE / "screen", env=variables | {"WAYLAND_DISPLAY": "wayland-1"}).stdout.split()
    assert "name=DSI-2\ntransform=rotate-180\n" in (tmp_path / "weston.ini").read_text()
    assert (browser[0], browser[-1]) == ("--kiosk", f"http://127.0.0.1:{port}/kiosk")


def test_the_screen_waits_for_a_display(tmp_path):
    (tmp_path / "card1-HDMI-A-1").mkdir()
    stand_in(tmp_path, "weston")
    stand_in(tmp_path, "sleep", f"echo connected >{tmp_path}/card1-HDMI-A-1/status")
    variables = {"XDG_RUNTIME_DIR": tmp_path, "CONNECTORS": tmp_path, "TRANSFORM": "normal"}
    done = run(FIRMWARE / "screen", env=variables | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (done.stderr, "--drm-device=card1" in done.stdout) == ("waiting for a display\n", True)
