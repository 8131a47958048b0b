"""The power is cut during revocations, enrolments and visits. test_upgrade.py cuts it during an upgrade."""

import json
import mmap
import random
import time
from collections import Counter
from typing import NamedTuple

import pytest

from system import door

CUTS = {
    "revocations": 26,
    "enrolments_from_files": 7,
    "enrolment_at_the_camera": 2,
    "pin_visit": 4,
    "visit": 3,
}
STAFF, EXTRA_BYTES = 100, 9000
ANA, BEN = "Ana Silva", "Ben Okafor"
DONE = r"<done (\d+)>"


class Person(NamedTuple):
    suspended: bool = False
    eyes: int = 0
    hands: int = 0


class Trial:
    """Keeps what the door has acknowledged, and compares it with what the door holds after each boot."""

    def __init__(self, machine):
        self.machine, self.chance = machine, random.Random(0)
        self.people, self.unacknowledged = {ANA: Person(eyes=2, hands=2)}, {}
        self.releases, self.drawn, self.counts = 0, door.STRANGER, Counter()
        self._cut_at, self._cut_on_acknowledgement = 0.0, False

    def set_up(self):
        machine = self.machine.power_on()
        # The console writes nothing here, and takes longer to start than all the rest.
        machine.run("sudo systemctl disable --now doorward-web")
        door.wait_until_ready(machine)
        machine.run(f'doorward add "{BEN}" && echo {door.PIN} | doorward pin "{BEN}" --choose')
        machine.run(f"(echo name; seq -f 'Staff %03g' {STAFF}) >staff.csv")
        machine.run("sudo doorward roster import staff.csv --yes >/dev/null")
        self.people |= dict.fromkeys(
            [BEN, *(f"Staff {number:03}" for number in range(1, STAFF + 1))], Person()
        )
        machine.run("doorward backups run")
        self.passphrase = machine.run("doorward backups passphrase 2>/dev/null")
        self.backup = machine.run("sudo sh -c 'ls /mnt/doorward/doorward/backups/*.backup'").split()[-1]
        machine.shut_down()

    def boot_and_check(self):
        machine = self.machine.power_on()
        machine.run("until mountpoint -q /mnt/doorward; do sleep 1; done", quiet=True)
        machine.start(f"{door.AS_SERVICE} {door.GUEST}/commands.py")
        machine.expect(DONE)
        found = people_in(self.rows("people"))
        assert found in (self.people, apply(self.people, self.unacknowledged))
        self.people, self.unacknowledged = found, {}
        assert len(self.rows("log --granted --last 1000")) >= self.releases
        self.rows("log verify")
        machine.wait_for(machine.writes)
        assert not machine.pulses()

    def check_site(self):
        checks = {row["check"]: row for row in self.rows("doctor", status=None)}
        for check in ("key", "database", "revocations", "credentials"):
            assert checks[check]["result"] == "ok", checks[check]

    def rows(self, command, status=0):
        self.machine.start(f"{command} --json")
        done = self.machine.expect(f"(?s)(.*?){DONE}")
        assert status in (None, int(done[2])), done[1]
        return [json.loads(line) for line in done[1].splitlines() if line.startswith("{")]

    def cut_during(self, activity):
        """At a random moment; or, every other time, just as something has been acknowledged."""
        self._cut_on_acknowledgement = self.counts[activity] % 2 == 0
        getattr(self, activity)()
        self.machine.cut_power()
        assert "read-only" not in self.machine.kernel_log()
        self.releases += len(self.machine.pulses())
        self.counts[activity] += 1

    def _choose_the_moment(self, latest):
        self._cut_at = time.monotonic() + self.chance.uniform(0, latest)

    def _change(self, command, changes):
        """False once it is time for the cut."""
        self.unacknowledged = changes
        self.machine.start(command)
        seconds = None if self._cut_on_acknowledgement else max(0.0, self._cut_at - time.monotonic())
        if not (done := self.machine.expect(f"(?s)(.*?){DONE}", seconds)):
            return False
        assert done[2] == "0", done[1]
        self.people, self.unacknowledged = apply(self.people, changes), {}
        self.counts["acknowledged changes"] += bool(changes)
        return not changes or time.monotonic() < self._cut_at

    def _revoke_or_resume(self):
        name = self.chance.choice([name for name in self.people if name not in (ANA, BEN)])
        if self.chance.random() < 0.15 and len(self.people) > STAFF / 4:
            return self._change(f'erase "{name}" --yes', {name: None})
        person = self.people[name]
        command = "resume" if person.suspended else "suspend"
        return self._change(f'{command} "{name}"', {name: person._replace(suspended=not person.suspended)})

    def revocations(self):
        self._choose_the_moment(6)
        while self._revoke_or_resume():
            pass

    def enrolments_from_files(self):
        self._choose_the_moment(25)
        while True:
            self.drawn += 1
            name, folder = f"Drawn {self.drawn}", f"/tmp/{self.drawn}"
            enrol = f"enrol --from {folder} --consent --namesake"
            if not self._change(f'draw {self.drawn} "{folder}/{name}"', {}):
                return
            if not self._change(enrol, {name: Person(eyes=1, hands=1)}):
                return

    def enrolment_at_the_camera(self):
        self.drawn += 1
        name = f"Drawn {self.drawn}"
        self.leave_commands()
        door.wait_until_ready(self.machine)
        self.machine.step_up(self.drawn)
        self._choose_the_moment(80)
        self._change(
            f'doorward enrol "{name}" --consent --namesake; echo "<done" "$?>"', {name: Person(False, 2, 2)}
        )

    def pin_visit(self):
        self.leave_commands()
        door.wait_until_ready(self.machine)
        self.machine.type_on_keypad(2, door.PIN)
        self._wait_for_the_cut(3)

    def visit(self):
        self.leave_commands()
        door.wait_until_ready(self.machine)
        self.machine.step_up(door.ANA)
        self.machine.press()
        self._wait_for_the_cut(25)

    def _wait_for_the_cut(self, latest):
        if self._cut_on_acknowledgement:
            self.machine.wait_for(self.machine.is_released, every=0.005)
        else:
            time.sleep(self.chance.uniform(0, latest))

    def leave_commands(self):
        self.machine.start("exit")
        self.machine.expect("<status 0>")


def apply(people, changes):
    return {name: person for name, person in (people | changes).items() if person is not None}


def people_in(rows):
    return {row["name"]: Person(row["status"] == "suspended", row["eyes"], row["hands"]) for row in rows}


@pytest.fixture(scope="module")
def trial(enrolled):
    with enrolled.copy("power-cuts") as machine:
        trial = Trial(machine)
        trial.set_up()
        yield trial


def test_nothing_acknowledged_is_lost_and_no_boot_releases_the_lock(trial):
    activities = list(Counter(CUTS).elements())
    trial.chance.shuffle(activities)
    for number, activity in enumerate(activities, 1):
        trial.boot_and_check()
        trial.cut_during(activity)
        print(f"cut {number} of {len(activities)}: {activity}", flush=True)
    trial.boot_and_check()
    trial.check_site()
    print(dict(trial.counts), f"and {trial.releases} releases")
    assert trial.releases


def test_a_stick_that_lost_power_in_the_middle_of_a_write_is_repaired(trial):
    """A random cut seldom falls between FAT's allocating a cluster and its writing the file's new size."""
    trial.leave_commands()
    trial.machine.run(f"sudo truncate --size=+{EXTRA_BYTES} /mnt/doorward/doorward/revocations.txt")
    trial.machine.run("sync")
    trial.machine.cut_power()
    with (trial.machine.folder / "stick.img").open("r+b") as file, mmap.mmap(file.fileno(), 0) as stick:
        size = slice(start := stick.find(b"REVOCA~1TXT") + 28, start + 4)
        stick[size] = (int.from_bytes(stick[size], "little") - EXTRA_BYTES).to_bytes(4, "little")
    trial.boot_and_check()
    for _ in range(25):
        trial.rows(f'suspend "{BEN}"')
        trial.rows(f'resume "{BEN}"')
    trial.check_site()


def test_the_stick_alone_holds_every_revocation_after_one_more_cut(trial):
    machine = trial.machine
    trial.counts["revocations"] = 0
    trial.cut_during("revocations")
    machine.replace_card()
    door.install(machine.power_on())
    machine.run("sudo systemctl stop doorward")
    machine.run(f"sudo doorward restore {trial.backup} --yes", {"Passphrase: ": trial.passphrase})
    in_the_backup = {name: one for name, one in trial.people.items() if not name.startswith("Drawn")}
    assert people_in(door.rows(machine, "doorward people")) == in_the_backup
