"""From the last release to this checkout."""

import random
import time

import pytest

from system import door

CUTS = [
    ["write /etc/systemd/system/doorward-web.service", "run systemctl stop", "link /opt/doorward/current"],
    ["run runuser", "run systemctl restart doorward.service", "Check the door with"],
    ["run systemctl restart doorward.service", "remove /opt/doorward/releases"],
]
"""Each list is one machine's. Its power is cut soon after the installer prints a line, and then it is run again."""
LATEST_CUT_SECONDS = {"run runuser": 6, "run systemctl restart doorward.service": 6, "run systemctl stop": 6}


def version(machine):
    return machine.run("doorward --version")


def check_access(machine):
    door.wait_until_ready(machine)
    assert not machine.pulses()
    assert door.admits_pin(machine, 2)
    assert not door.admits_pin(machine, 3)
    door.check_health(machine)


def test_an_upgrade_keeps_everyones_access(released):
    with released.copy("upgrade").power_on() as machine:
        door.wait_until_ready(machine)
        before = version(machine)
        door.stage_release(machine, "doorward")
        machine.run("sudo scripts/install")
        assert version(machine) != before
        check_access(machine)
        assert door.admits(machine, door.ANA)


def test_a_broken_upgrade_is_rolled_back(released):
    with released.copy("broken-upgrade").power_on() as machine:
        door.wait_until_ready(machine)
        before = version(machine)
        door.stage_release(machine, "broken")
        assert "rolled back" in machine.run("sudo ~/broken/scripts/install", status=2)
        assert version(machine) == before
        check_access(machine)


@pytest.mark.parametrize("number", range(len(CUTS)))
def test_an_upgrade_survives_power_cuts(released, number):
    chance = random.Random(number)
    with released.copy("cut-upgrade").power_on() as machine:
        door.stage_release(machine, "doorward")
        machine.run("sync")
        for line in CUTS[number]:
            machine.start("sudo scripts/install")
            assert machine.expect(f"{line}|<status")[0] == line
            time.sleep(chance.uniform(0, LATEST_CUT_SECONDS.get(line, 0.2)))
            machine.cut_power()
            assert not machine.pulses()
            print(f"cut after: {line}", flush=True)
            # Even before anyone finishes the upgrade, the door works.
            door.wait_until_ready(machine.power_on())
            assert not machine.pulses()
        machine.run("sudo scripts/install")
        assert len(machine.run("ls /opt/doorward/releases").split()) == 1
        check_access(machine)
