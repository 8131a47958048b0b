"""What people do at a virtual door."""

import json
import re
import time

ANA, STRANGER = 1, 2
"""Drawn people."""
PIN = "918273"
GUEST = "/usr/local/lib/system-test"
AS_SERVICE = "sudo -u doorward DOORWARD_SITE=/var/lib/doorward /opt/doorward/current/bin/python"
PYTHON_OF_CHECKOUT = "/var/cache/releases/doorward/*/bin/python"
KEYPAD = "/dev/input/by-path/platform-i8042-serio-0-event-kbd"
SETTINGS = {
    "pins.heartbeat": 26,
    "keypad.device": KEYPAD,
    "clock.battery": True,
    # Looking for a hand several times a second would take all of the emulated processor.
    "visit.start_on_hand": False,
}


def stage_release(machine, checkout):
    """Put the release that the checkout's installer has built where that installer looks for it."""
    machine.run(f"sudo mkdir -p /opt/doorward/releases && sudo mv /var/cache/releases/{checkout}/* $_")


def install(machine, checkout="doorward"):
    stage_release(machine, checkout)
    machine.wait_for(lambda: "vfat" in machine.run("sleep 1; lsblk -f"))
    machine.run(f"sudo ~/{checkout}/scripts/install --screen none", {r"Number \[1\]: ": ""})


def configure(machine, settings):
    for name, value in settings.items():
        table, key = name.split(".")
        change = rf"/^\[{table}\]/,/^\[/ s|^{key} = .*|{key} = {json.dumps(value)}|"
        machine.run(f"sudo sed -i '{change}' /var/lib/doorward/settings.toml", quiet=True)


def install_as_documented(machine, checkout="doorward"):
    install(machine, checkout)
    configure(machine, SETTINGS)
    machine.run(f"sudo ~/{checkout}/scripts/install")


def messages(machine):
    """The journal since the daemon last started."""
    return machine.journal().rpartition("Starting doorward.service")[2]


def wait_until_ready(machine):
    machine.wait_for(lambda: ": ready: " in messages(machine), every=0.3)


def _attempt(machine, act):
    """Whether the lock's line went high. It must also go low again, and agree with what the daemon says."""

    def decisions():
        return re.findall(r"python\[\d+\]: (granted|denied)", messages(machine))

    decided, pulses = len(decisions()), len(machine.pulses())
    act()
    decision = machine.wait_for(lambda: decisions()[decided:], every=0.3)[0]
    time.sleep(1)
    machine.wait_for(lambda: not machine.is_released(), every=0.3)
    assert len(machine.pulses()) - pulses == (decision == "granted")
    return decision == "granted"


def admits(machine, person):
    machine.step_up(person)
    return _attempt(machine, machine.press)


def admits_pin(machine, number, pin=PIN):
    return _attempt(machine, lambda: machine.type_on_keypad(number, pin))


def rows(machine, command):
    return [
        json.loads(line) for line in machine.run(f"{command} --json").splitlines() if line.startswith("{")
    ]


def check_health(machine):
    """No unit has failed, and the log's chain holds."""
    assert machine.run("systemctl --failed --plain --no-legend") == ""
    machine.run("doorward log verify")
