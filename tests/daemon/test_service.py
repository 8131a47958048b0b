import os
import signal
import socket
from dataclasses import replace

import pytest

from command import doorward
from doors import QUIET, configured, logged
from doorward.cli import failsafe
from doorward.daemon import service
from doorward.daemon.server import PendingRequest, listening
from doorward.errors import DaemonError
from doorward.hardware.keypad import EVENT, KEY_CODES
from doorward.protocol.commands import Command, Watch
from doorward.protocol.control import connect, converse, sole_daemon, tell_daemon
from doorward.protocol.events import Status
from doorward.protocol.messages import Application, Enrol
from doorward.simulation.demo import scene
from doorward.simulation.paced_daemon import PacedDaemon
from people import ANA, CY
from real_time_door import daemon_process, levels, simulated_hardware, stage_of, wait_for

ONE_SIDE = ("enrol", CY.name, "--consent", "--eyes", "left", "--hands", "right")


def raise_a_hand(site, person):
    """Waits for two glances first, so that the daemon has seen that no hand was up."""
    before = len(levels(site, "palm_infrared"))
    wait_for(lambda: len(levels(site, "palm_infrared")) >= before + 4)
    stage_of(site).show(scene(person, person))


def test_stopping_while_open_relocks_and_a_restart_gives_no_pulse(site):
    (site.folder / "settings.toml").write_text("[door]\nrelease_seconds = 60")
    with daemon_process(site) as process:
        raise_a_hand(site, ANA)
        wait_for(lambda: levels(site))
        process.terminate()
        assert process.wait() == 0
    assert levels(site) == "10"
    with daemon_process(site) as process:
        with pytest.raises(DaemonError, match="already running"), sole_daemon(site):
            pass
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert levels(site) == "10"
    assert levels(site, "iris_infrared").endswith("0") and levels(site, "palm_infrared").endswith("0")


def test_after_sigkill_while_open_the_stop_command_relocks_even_with_broken_settings(site, monkeypatch):
    site = configured(site, f"{QUIET}[pins]\nlock = 26\n[door]\nrelease_seconds = 60")
    with daemon_process(site) as process:
        assert doorward("unlock", site=site).out == "released\n"
        stage_of(site).show({"trouble": "hangs"})
        tell_daemon(site, Command("start"))
        wait_for(lambda: levels(site, "palm_infrared").endswith("1"))
        process.kill()
        process.wait()
    assert levels(site) == "1"
    (site.folder / "settings.toml").write_text("[pins")
    monkeypatch.setattr(failsafe, "pi_pin_factory", simulated_hardware(site).pin_factory)
    assert doorward("failsafe", site=site).status == 0
    assert doorward("run", site=site).is_error_about("settings.toml")
    assert levels(site) == "10" and levels(site, "palm_infrared").endswith("0")


def test_an_operator_and_a_keypad_at_the_running_door(site, tmp_path):
    os.mkfifo(tmp_path / "keypad")
    site = configured(site, f'{QUIET}[door]\nrelease_seconds = 60\n[keypad]\ndevice = "{tmp_path}/keypad"')
    pin = doorward("pin", ANA.name, "--json", site=site).json[0]["pin"]
    assert doorward("unlock", site=site).is_error_about("no daemon")
    codes = {key: code for code, key in KEY_CODES.items()}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0doorward-test-{os.getpid()}")
        with daemon_process(site, NOTIFY_SOCKET=f"@doorward-test-{os.getpid()}"):
            assert b"WATCHDOG=1" in systemd.recv(99)
            assert doorward("unlock", "--hold", 10, "--json", site=site).json[0]["hold_seconds"] == 600
            assert doorward("lockdown", site=site).status == 0 and levels(site) == "10"
            assert doorward("unlock", site=site).is_error_about("locked down")
            assert doorward("lockdown", "--lift", site=site).status == 0
            with (tmp_path / "keypad").open("wb", buffering=0) as keypad:
                for key in ("9", "clear", "1", "enter", *pin, "enter"):
                    keypad.write(b"".join(EVENT.pack(0, 0, 1, codes[key], value) for value in (1, 2, 0)))
                wait_for(lambda: levels(site) == "101")
                assert doorward("lock", site=site).out == "locked\n"
                outcome = doorward("status", "--json", site=site)
    assert (outcome.status, outcome.json[0]["recognition"], levels(site)) == (0, "ready", "1010")
    assert [entry.detail["on"] for entry in logged(site, "lockdown")] == [True, False]


def test_the_door_can_be_shut_whatever_becomes_of_the_settings_or_the_key(site):
    site = configured(site, QUIET)
    with daemon_process(site):
        assert doorward("unlock", "--hold", 60, site=site).status == 0
        (site.folder / "settings.toml").write_text("[door")
        assert doorward("lock", site=site).is_error_about("the release is ended", "settings.toml")
        assert levels(site) == "10"
        assert doorward("lockdown", site=site).is_error_about(
            "locked down, but that could not be logged", "settings.toml"
        )
        assert tell_daemon(site, Command("status")).lockdown
        configured(site, QUIET).key_file.unlink()
        assert doorward("lockdown", site=site).is_error_about(
            "locked down, but that could not be logged", "site key"
        )
    assert doorward("lockdown", site=site).is_error_about("locked down, but")


def test_a_request_never_overtakes_an_earlier_hanging_up(empty_site):
    requests = []

    def submit(request):
        waiting = sum(not earlier.cancelled.is_set() for earlier in requests)
        requests.append(PendingRequest(request))
        requests[-1].answers.put(Status(hold_seconds=waiting))
        return requests[-1]

    with listening(empty_site, submit):
        patient = converse(connect(empty_site), Watch(True))
        assert next(patient).hold_seconds == 0
        for _ in range(10):
            hasty = converse(connect(empty_site), Watch(True))
            assert next(hasty).hold_seconds == 1
            hasty.close()
        patient.close()


def test_enrolment_borrows_the_running_daemons_cameras(site, tmp_path):
    # Deeper than a socket's path may be long.
    site = replace(site, folder=site.folder.rename(tmp_path / ("deep" * 30)))
    with daemon_process(site):
        abandoned = converse(
            connect(site), Enrol(Application("Gone", "test", "notice"), ("left",), ("left",))
        )
        assert next(abandoned).kind == "hint"
        abandoned.close()
        stage_of(site).show(scene(CY, CY))
        outcome = doorward(*ONE_SIDE, site=site)
        assert (outcome.status, outcome.out) == (0, f"enrolled {CY.name} (#3)\n"), outcome.err
        assert "[0/4] Show your right hand, with the fingers spread." in outcome.err
        assert levels(site) == ""
        stage_of(site).show({})
        raise_a_hand(site, CY)
        wait_for(lambda: levels(site))


def test_enrolment_with_no_daemon_uses_the_cameras_and_never_the_lock(site, monkeypatch):
    monkeypatch.setattr(service, "pi_hardware", simulated_hardware)
    monkeypatch.setattr(service, "Daemon", PacedDaemon)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    stage_of(site).show(scene(CY, CY))
    assert doorward(*ONE_SIDE, site=site).status == 0
    assert levels(site) == ""
    assert levels(site, "iris_infrared").endswith("10")
