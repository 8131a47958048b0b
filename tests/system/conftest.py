"""Machines to start from. They are kept between runs, until the image changes."""

import os
from pathlib import Path

import pytest

from system import door, image
from system.machine import Machine

FOLDER = Path(os.environ.get("DOORWARD_SYSTEM_TEST", image.CHECKOUT / "build/system-test")).absolute()


@pytest.fixture(scope="session")
def card():
    return image.build(FOLDER)


def saved(name, card, make, prepare):
    folder = card.with_name("machines") / name
    if not folder.exists():
        with make(f"{name}-unfinished").power_on() as machine:
            prepare(machine)
            machine.shut_down()
        machine.folder.rename(folder)
    return Machine(folder, card)


@pytest.fixture(scope="session")
def blank(card):
    """Makes a machine with nothing installed."""
    return lambda name: Machine.blank(card.with_name("machines") / name, card)


@pytest.fixture(scope="session")
def installed(card, blank):
    """A door with nobody enrolled. Tests use a copy of it."""
    return saved("installed", card, blank, door.install_as_documented)


@pytest.fixture(scope="session")
def enrolled(card, installed):
    """A door where Ana is enrolled."""

    def enrol(machine):
        door.wait_until_ready(machine)
        machine.step_up(door.ANA)
        machine.run('doorward enrol "Ana Silva" --consent')

    return saved("enrolled", card, installed.copy, enrol)


@pytest.fixture(scope="session")
def released(card, blank):
    """A door on the last release, where Ana is enrolled, Ben has a PIN, and Cy has one but is suspended."""

    def fill(machine):
        door.install_as_documented(machine, "released")
        machine.run(f"{door.PYTHON_OF_CHECKOUT} {door.GUEST}/draw.py {door.ANA} '/tmp/people/Ana Silva'")
        machine.run("sudo doorward enrol --from /tmp/people --consent")
        for name in ("Ben Okafor", "Cy Dunn"):
            machine.run(f'doorward add "{name}"')
            machine.run(f'echo {door.PIN} | doorward pin "{name}" --choose')
        machine.run('doorward suspend "Cy Dunn"')

    return saved("released", card, blank, fill)
