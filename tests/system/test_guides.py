"""The commands of docs/guides.md, in order and as they are written. The last guide is in test_hub.py."""

import re

import pytest

from system import door
from system.guides import GUIDES, PASSWORD


class Reader:
    """Follows the guides, and keeps what they say to write down."""

    def __init__(self, machine):
        self.machine, self.passphrase, self.backup = machine, "", "FILE"
        self.outputs = {}

    def follow(self, title):
        self.type(GUIDES[title])

    def type(self, commands):
        for command in commands:
            answers = {
                "Passphrase: ": self.passphrase,
                "Password: |Repeat for confirmation: ": PASSWORD,
                r"\[y/N\]: ": "y",
            }
            self.outputs[command] = output = self.machine.run(command.replace("FILE", self.backup), answers)
            if command == "doorward backups passphrase":
                self.passphrase = re.search(r"(\w{4}-){5}\w{4}", output)[0]
            if command == "doorward backups run":
                self.backup = self.machine.run(
                    "sudo ls /mnt/doorward/doorward/backups | grep backup$"
                ).split()[-1]

    def output_of(self, start):
        return [output for command, output in self.outputs.items() if command.startswith(start)][-1]

    def pin(self):
        return re.search(r"number (\d+), PIN (\d+)", self.output_of("doorward pin")).groups()


@pytest.fixture(scope="module")
def reader(installed):
    with installed.copy("guides").power_on() as machine:
        door.wait_until_ready(machine)
        machine.step_up(door.ANA)
        yield Reader(machine)


def test_every_guide_is_followed():
    assert list(GUIDES) == [
        *("A first door", "A joiner", "A leaver", "A visitor", "Badges", "An auditor's question"),
        *("A request for one's data", "A dead Pi", "A second door"),
    ]


def test_a_first_door(reader):
    reader.follow("A first door")
    assert "ok    backups" in reader.output_of("doorward doctor")
    assert not reader.machine.pulses()


def test_a_joiner(reader):
    reader.follow("A joiner")
    assert door.admits(reader.machine, door.ANA)
    assert not door.admits(reader.machine, door.STRANGER)
    assert door.admits_pin(reader.machine, *reader.pin())
    # The reader that "Badges" needs is named now, so that it is in the backup that the dead Pi is restored from.
    door.configure(reader.machine, {"reader.link": "wiegand", "reader.data0": 20, "reader.data1": 21})
    reader.type(["doorward backups run"])


def test_a_leaver(reader):
    reader.follow("A leaver")
    assert not door.admits_pin(reader.machine, *reader.pin())


def test_a_visitor(reader):
    reader.follow("A visitor")
    assert door.admits_pin(reader.machine, *reader.pin())


def test_badges(reader):
    reader.follow("Badges")
    cards = door.rows(reader.machine, 'doorward card "Ana Silva"')
    assert {one["card"]: one["lost"] for one in cards} == {"12:00345": True, "12:00346": False}


def test_an_auditors_question(reader):
    reader.follow("An auditor's question")
    for file in ("access.csv", "entries.csv"):
        assert "Ana Silva" in reader.machine.run(f"cat {file}")


def test_a_request_for_ones_data(reader):
    reader.follow("A request for one's data")
    assert ".png" in reader.machine.run("python3 -m zipfile --list ana.zip")


def test_a_dead_pi(reader):
    machine = reader.machine
    machine.cut_power()
    machine.replace_card()
    door.install(machine.power_on())
    machine.step_up(door.ANA)
    reader.follow("A dead Pi")
    # Since the backup, Ben was erased and Ana withdrew her consent. Only the journal on the stick knows that.
    [ana] = door.rows(machine, "doorward people")
    assert (ana["name"], ana["eyes"], ana["hands"]) == ("Ana Silva", 0, 0)
    assert not machine.pulses()
    door.check_health(machine)
