"""A hub and a second door, each on its own machine."""

import html
import re

import pytest

from system import door
from system.guides import GUIDES, PASSWORD

YES = {r"\[y/N\]: ": "y"}
CONSOLE = "http://127.0.0.1:8470"
CURL = "curl --silent --show-error --fail-with-body --cookie ~/cookies --cookie-jar ~/cookies"


def start_hub(hub):
    return hub.power_on("192.168.1.10", peer="lab")


@pytest.fixture(scope="module")
def hub(enrolled):
    with start_hub(enrolled.copy("hub")) as machine:
        yield machine


@pytest.fixture(scope="module")
def lab(blank, hub):
    """Set up by the guide "A second door"."""
    hub.run("sudo scripts/install --role hub")
    printed = "\n".join(hub.run(command) for command in GUIDES["A second door"])
    with blank("lab").power_on("192.168.1.11", peer="hub") as machine:
        door.install_as_documented(machine)
        machine.run("sudo scripts/install --role door")
        machine.run(f"doorward join {max(printed.split(), key=len)}", YES)
        yield machine


def wait_until_confirmed(hub):
    def confirmed():
        [lab] = [one for one in door.rows(hub, "doorward doors") if one["name"] == "lab"]
        return lab["online"] and not lab["pending"]

    hub.wait_for(confirmed, every=5)


def test_a_second_door_admits_someone_who_enrolled_at_the_hub(hub, lab):
    wait_until_confirmed(hub)
    door.wait_until_ready(lab)
    assert door.admits(lab, door.ANA)


def test_a_roster_in_the_watched_folder_reaches_the_second_door(hub, lab):
    hub.run("sudo scripts/install --roster-from pi")
    hub.run('doorward add "Ben Okafor" --group anytime')
    hub.run(f'echo {door.PIN} | doorward pin "Ben Okafor" --choose')
    wait_until_confirmed(hub)
    assert door.admits_pin(lab, 2)
    # sudo starts a session that has the new group, as the sender's would.
    hub.run(r"sudo -u pi sh -c 'printf name,status\\nBen\ Okafor,suspended\\n >/srv/doorward-roster/hr.csv'")
    hub.wait_for(lambda: not hub.run("sudo ls /srv/doorward-roster", quiet=True), every=5)
    wait_until_confirmed(hub)
    assert not door.admits_pin(lab, 2)


def test_the_backup_pages_steps_restore_a_hub(hub, lab):
    hub.run(f"echo {PASSWORD} | doorward operator add olga --role admin")
    hub.run(
        f"{CURL} --retry 100 --retry-delay 3 --retry-connrefused -d name=olga -d 'password={PASSWORD}' {CONSOLE}/login"
    )
    page = hub.run(f"{CURL} {CONSOLE}/backup")
    hidden = " ".join(
        f"-d {name}={value}" for name, value in re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', page)
    )
    hub.run(
        f"{CURL} {hidden} -d passphrase={door.PIN * 2} -d again={door.PIN * 2} -o site.backup {CONSOLE}/backup"
    )
    hub.run('doorward access "Ana Silva" --valid-until 2027-02-28')
    hub.run(f"{CURL} -o revocations.txt {CONSOLE}/api/revocations")
    wait_until_confirmed(hub)
    assert not door.admits(lab, door.ANA)

    for step in re.findall("<pre><code>(.*?)</code>", page):
        hub.run(html.unescape(step).replace("FILE", "site.backup"), {"Passphrase: ": door.PIN * 2, **YES})
    wait_until_confirmed(hub)
    assert door.admits(lab, door.ANA)
    door.check_health(hub)


def test_a_suspension_reaches_the_door_after_both_have_lost_power(hub, lab):
    lab.cut_power()
    hub.run('doorward suspend "Ana Silva"')
    hub.cut_power()
    start_hub(hub)
    lab.power_on("192.168.1.11", peer="hub")
    wait_until_confirmed(hub)
    door.wait_until_ready(lab)
    assert not door.admits(lab, door.ANA)
    assert not hub.pulses() + lab.pulses()
    door.check_health(hub)
    door.check_health(lab)
