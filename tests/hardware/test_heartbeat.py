"""The pin that the heartbeat circuit listens to."""

import random
import re
from pathlib import Path

import pytest

from command import doorward
from doors import QUIET, SHUT, configured, history, running
from doorward.cli import failsafe
from doorward.errors import SettingsError
from doorward.hardware.gpio import HEARTBEAT_SECONDS, Gpio
from doorward.protocol.commands import Command
from doorward.settings import parse_settings
from doorward.settings.hardware import GpioSettings
from doorward.simulation.hardware import mock_pin_factory
from doorward.upkeep.system_checks import check_system
from real_time_door import daemon_process, levels, simulated_hardware, wait_for

WIRED = f"{QUIET}[pins]\nheartbeat = 26\n"
DARK = {"infrared": (), "visible": False, "status": False, "buzzer": False}
RELEASED_SETTINGS = Path(__file__).parents[1] / "fixtures/format-1/site/settings.toml"


def test_the_heartbeat_lasts_through_a_hold_and_ends_with_it(empty_site):
    with running(empty_site, WIRED) as (door, _):
        door.run_for(2)
        assert history(door, "heartbeat") == SHUT
        door.command(Command("hold", 60))
        for _second in range(55):
            before = len(history(door, "heartbeat"))
            door.run_for(1)
            assert len(history(door, "heartbeat")) >= before + 10
        door.run_for(6)
        assert not door.pin("lock").state and not door.pin("heartbeat").state
        after_the_hold = history(door, "heartbeat")
        door.run_for(2)
        assert history(door, "heartbeat") == after_the_hold


def test_a_loop_that_hangs_gives_no_heartbeat(empty_site):
    with running(empty_site, WIRED) as (door, _):
        door.command(Command("hold", 600))
        before = history(door, "heartbeat")
        door.clock.advance(60)
        assert door.pin("lock").state and history(door, "heartbeat") == before
        assert door.pin("heartbeat").frequency is None
        door.daemon.step()
        assert len(history(door, "heartbeat")) == len(before) + 1


@pytest.mark.parametrize("seed", range(5))
def test_every_release_starts_with_a_beat_and_a_locked_door_has_none(seed):
    chance, factory = random.Random(seed), mock_pin_factory()
    now = changed_at = 0.0
    released = False
    with Gpio(GpioSettings(heartbeat=26), factory) as pins:
        for _ in range(1000):
            now += chance.choice((0, 0.001, 0.01, 0.3))
            was_released, was_high = released, factory.pin(26).state
            released ^= chance.random() < 0.05
            pins.drive(released=released, **DARK)
            pins.beat(now)
            high = factory.pin(26).state
            if released and was_released:
                assert (high != was_high) == (now >= changed_at + HEARTBEAT_SECONDS)
            else:
                assert high == released
            if high != was_high:
                changed_at = now


def test_a_stop_during_a_beat_leaves_the_pin_low(empty_site):
    with running(empty_site, WIRED) as (door, _):
        door.command(Command("hold", 60))
        door.run_until(lambda: door.pin("heartbeat").state)
        pin = door.pin("heartbeat")
    assert [state.state for state in pin.states][-2:] == [True, False]


def test_the_stop_command_lowers_the_heartbeat_of_a_killed_daemon(empty_site, monkeypatch):
    site = configured(empty_site, WIRED)
    with daemon_process(site):
        assert doorward("unlock", "--hold", "5", site=site).status == 0
        wait_for(lambda: len(levels(site, "heartbeat")) > 4)
    # The kill may have come at either level.
    (site.folder / "GPIO26.levels").write_text("1")
    monkeypatch.setattr(failsafe, "pi_pin_factory", simulated_hardware(site).pin_factory)
    assert doorward("failsafe", site=site).status == 0
    assert levels(site, "heartbeat") == levels(site, "lock") == "10"


@pytest.mark.parametrize("lock", [9, 10, 11, 12, 13, 17, 18, 19, 20, 21, 26])
def test_settings_from_before_the_heartbeat_open_the_door_and_claim_no_new_pin(lock):
    text = RELEASED_SETTINGS.read_text().replace("lock = 17", f"lock = {lock}")
    factory = mock_pin_factory()
    with Gpio(parse_settings(text.encode(), "old").pins, factory) as pins:
        pins.drive(released=True, **DARK)
        pins.beat(0)
        assert pins.released
        assert {info.name for info in factory.pins} == {
            f"GPIO{number}" for number in (lock, 27, 22, 23, 25, 16, 24, 5)
        }


@pytest.mark.parametrize(
    ("number", "cause"),
    [(17, "both on GPIO 17"), (24, "both on GPIO 24"), (8, "high while"), (14, "serial"), (28, "27")],
)
def test_a_heartbeat_needs_a_safe_pin_of_its_own(number, cause):
    with pytest.raises(SettingsError, match=re.escape(cause)):
        parse_settings(f"[pins]\nheartbeat = {number}".encode(), "settings.toml")


@pytest.mark.parametrize(("number", "results"), [(0, ["warn", "ok"]), (26, ["ok", "fail"])])
def test_doctor_wants_a_heartbeat_that_is_low_from_boot(tmp_path, number, results):
    (tmp_path / "boot/firmware").mkdir(parents=True)
    (tmp_path / "boot/firmware/config.txt").write_text("gpio=16,17,22,23,25,27=op,dl")
    found = check_system(tmp_path, "Raspberry Pi 5", GpioSettings(heartbeat=number))
    by_check = {one.check: one.result for one in found}
    assert [by_check["heartbeat"], by_check["boot pins"]] == results
