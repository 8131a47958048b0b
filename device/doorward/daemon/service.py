"""Running the daemon in real time."""

import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from doorward.daemon.card_drivers import driving_lines
from doorward.daemon.failsafe import GPIO_IN_USE
from doorward.daemon.loop import Daemon
from doorward.daemon.server import listening
from doorward.daemon.supervisor import STOP_SIGNALS
from doorward.errors import DaemonError, DoorwardError
from doorward.files import write_whole
from doorward.hardware.camera import OpenCameras
from doorward.hardware.clock import SYSTEM_CLOCK
from doorward.hardware.gpio import Gpio, pi_pin_factory
from doorward.hardware.keypad import reading_keypad
from doorward.hardware.picamera import PiCameras
from doorward.protocol.commands import Command, is_last
from doorward.protocol.control import POLL_SECONDS, NoDaemonError, connect, converse, sole_daemon
from doorward.protocol.events import Advice, Error, Event
from doorward.protocol.messages import Enrol, OperatorJob
from doorward.site import Site

SWITCH_SECONDS = 0.0005


@dataclass(frozen=True)
class Hardware:
    pin_factory: Callable[[], Any]
    open_cameras: OpenCameras


def pi_hardware(site: Site) -> Hardware:
    return Hardware(pi_pin_factory, partial(PiCameras, site.settings))


def serve(site: Site, hardware: Hardware, report: Callable[[Event], None], explain: bool = False) -> None:
    """Run the door until a signal stops it. It is locked and dark afterwards."""
    caught: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: caught.append(number))
    # Ctrl-Z would freeze the loop with the lock released or the infrared on.
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    # The loop must get Python's interpreter lock back from a busy thread in time to switch the lights.
    sys.setswitchinterval(SWITCH_SECONDS)
    with (
        _daemon(site, hardware, report, admitting=True) as daemon,
        listening(site, daemon.submit),
        driving_lines(site, daemon.reader.line, daemon.panel.line),
        reading_keypad(
            site.settings.keypad.device,
            lambda key: daemon.submit(Command("key", key=key)),
            daemon.note_keypad,
        ),
    ):
        daemon.dispatcher.explain = explain
        try:
            daemon.run(lambda: bool(caught))
        finally:
            daemon.make_safe()


def run_at_cameras(site: Site, job: OperatorJob, progress: Callable[[str], None]) -> Event:
    """Gives the event that ends the job."""
    for event in _job_events(site, pi_hardware(site), job):
        match event:
            case Advice(advice, progress=count):
                progress("[{}/{}] {}".format(*count, advice) if count and isinstance(job, Enrol) else advice)
            case Error(message):
                raise DaemonError(message)
    return event


def _job_events(site: Site, hardware: Hardware, job: OperatorJob) -> Iterator[Event]:
    """Through the running daemon or, with none, through one that is started for this and admits nobody."""
    with suppress(NoDaemonError):
        yield from converse(connect(site), job)
        return
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    signal.signal(signal.SIGTSTP, signal.SIG_IGN)
    done = threading.Event()
    with _daemon(site, hardware, lambda _: None, admitting=False) as daemon, ThreadPoolExecutor(1) as thread:
        pending = daemon.submit(job)
        loop = thread.submit(daemon.run, done.is_set)
        try:
            while not loop.done():
                try:
                    event = pending.answers.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                yield event
                if is_last(job, event):
                    return
            loop.result()
        finally:
            done.set()


@contextmanager
def claim_gpio(site: Site, hardware: Hardware) -> Iterator[Gpio]:
    # lgpio makes a pipe in the working folder.
    with chdir(site.folder), sole_daemon(site), Gpio(site.settings.pins, hardware.pin_factory()) as gpio:
        yield gpio


@contextmanager
def _daemon(
    site: Site, hardware: Hardware, report: Callable[[Event], None], admitting: bool
) -> Iterator[Daemon]:
    with claim_gpio(site, hardware) as gpio:
        # A full disk must not keep the exit button from working.
        with suppress(OSError, DoorwardError):
            write_whole(site.folder / GPIO_IN_USE, site.settings.pins.model_dump_json().encode())
        with Daemon(site, gpio, SYSTEM_CLOCK, hardware.open_cameras, report, admitting) as daemon:
            yield daemon
