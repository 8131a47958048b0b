"""Relocking after a daemon was killed. The door may be open until this has loaded, so it imports little."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from doorward.hardware.gpio import Gpio
from doorward.settings.hardware import GpioSettings

GPIO_IN_USE = "pins-in-use.json"
"""The daemon's copy of its GPIO numbers, because the settings may be edited or broken by the time that it dies."""


def drive_low(folder: Path, pin_factory: Callable[[], Any]) -> None:
    """Lock and switch the lights off. Needs no key, database or readable settings."""
    try:
        numbers = GpioSettings.model_validate_json((folder / GPIO_IN_USE).read_bytes())
    except (OSError, ValueError):
        from doorward.site import Site

        numbers = Site.load(folder).settings.pins
    with Gpio(numbers, pin_factory()):
        pass
