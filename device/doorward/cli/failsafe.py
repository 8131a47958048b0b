"""The failsafe command. The door may be open until this has loaded, so it imports little."""

from contextlib import chdir

import typer

from doorward.daemon.failsafe import drive_low
from doorward.hardware.gpio import pi_pin_factory


def failsafe(context: typer.Context) -> None:
    """Drive the lock's and the lights' pins low, after a daemon that was killed. The service runs this."""
    folder = context.obj.absolute()
    # lgpio makes a pipe in the working folder.
    with chdir(folder):
        drive_low(folder, pi_pin_factory)
    print("locked and dark")
