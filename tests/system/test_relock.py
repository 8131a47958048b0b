"""The lock is released, and then the daemon is harmed.

The simulated line keeps its level, so this is a Pi with neither strict_gpiod nor the heartbeat circuit.
"""

import re
import time

import pytest

from system import door
from system.machine import EXIT, HEARTBEAT

HOLD_MINUTES, RELEASE_SECONDS = 10, 5
FAILSAFE_SECONDS, WATCHDOG_SECONDS = 15, 5
"""The first is generous, because the host may be busy. The times that are printed are the result."""
CLOCKS_APART_SECONDS = 2
"""The kernel's log and the journal count from slightly different moments."""
BUSY_LOOPS = (
    "sudo systemd-run --collect --unit=hog sh -c 'for i in $(seq 30); do (while :; do :; done) & done; wait'"
)
MEMORY_LEAK = (
    "sudo systemd-run --collect --unit=hog -p OOMPolicy=continue sh -c 'while :; do tail /dev/zero; done'"
)


@pytest.fixture(scope="module")
def booted(installed):
    with installed.copy("relock").power_on() as machine:
        yield machine


@pytest.fixture
def machine(booted):
    door.wait_until_ready(booted)
    assert not booted.is_released()
    yield booted
    booted.run("sudo systemctl stop hog", status=None, quiet=True)


def hold(machine):
    machine.run(f"doorward unlock --hold {HOLD_MINUTES}")
    machine.wait_for(machine.is_released)


def check_relock(machine, command, limit):
    """The heartbeat stops with the daemon's loop, which is when its circuit would start to count."""
    known = len(machine.journal())
    machine.run(command)
    deadline = time.monotonic() + 2 * limit
    machine.wait_for(lambda: not machine.is_released() or time.monotonic() > deadline)
    _, locked_at = machine.pulses()[-1]
    assert locked_at, "the lock is still released"
    seconds = locked_at - max(at for at, level in machine.writes(HEARTBEAT) if level and at < locked_at)
    print(f"relocked {seconds:.1f} s after the last heartbeat")
    assert seconds < limit
    # The next daemon would lower the line too, but later.
    machine.wait_for(lambda: "locked and dark" in machine.journal()[known:])
    stopped = re.search(r"\[ *([\d.]+)\] \S+ locked and dark", machine.journal()[known:])
    assert locked_at < float(stopped[1]) + CLOCKS_APART_SECONDS


def check_restart(machine):
    """The hold is not taken up again."""
    pulses = machine.pulses()
    machine.wait_for(lambda: "locked and dark" not in door.messages(machine))
    door.wait_until_ready(machine)
    assert machine.pulses() == pulses


def check_timed_release(machine):
    time.sleep(2 * WATCHDOG_SECONDS)
    before = len(machine.pulses())
    machine.press(EXIT)
    [(released_at, locked_at)] = machine.wait_for(
        lambda: not machine.is_released() and machine.pulses()[before:]
    )
    print(f"released for {locked_at - released_at:.2f} s")
    assert locked_at - released_at < RELEASE_SECONDS + 1


@pytest.mark.parametrize("signal", ["TERM", "KILL", "STOP"])
def test_a_signal_relocks_and_the_daemon_comes_back(machine, signal):
    hold(machine)
    kill = f"sudo systemctl kill --kill-whom=main --signal={signal} doorward"
    check_relock(machine, kill, FAILSAFE_SECONDS + WATCHDOG_SECONDS * (signal == "STOP"))
    check_restart(machine)


@pytest.mark.parametrize("hog", [BUSY_LOOPS, MEMORY_LEAK], ids=["processor", "memory"])
def test_a_starved_daemon_relocks_on_time_and_after_a_kill(machine, hog):
    machine.run(hog)
    check_timed_release(machine)
    machine.run("sudo systemctl stop hog")
    hold(machine)
    machine.run(hog)
    time.sleep(WATCHDOG_SECONDS)
    check_relock(machine, "sudo systemctl kill --signal=KILL doorward", FAILSAFE_SECONDS)
    # Left without memory for long, the machine is rightly reset by its watchdog.
    machine.run("sudo systemctl stop hog")
    check_restart(machine)


def test_a_release_ends_on_time_while_the_card_is_full_or_does_not_answer(machine):
    machine.run("sudo fallocate -l 8G /full", status=1)
    check_timed_release(machine)
    machine.run("sudo rm /full; sudo fsfreeze --freeze /")
    check_timed_release(machine)
    machine.run("sudo fsfreeze --unfreeze /")


def test_a_kill_relocks_after_the_card_has_turned_read_only(machine):
    """As ext4 does when a worn card reports an error. The machine is of no use after this."""
    hold(machine)
    kill = "sudo sh -c 'echo u >/proc/sysrq-trigger; sleep 2; systemctl kill --signal=KILL doorward'"
    check_relock(machine, kill, FAILSAFE_SECONDS)
