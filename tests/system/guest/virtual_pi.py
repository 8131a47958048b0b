"""Gives an installed doorward the simulated camera. Python calls `set_up` as it starts, so no unit changes."""

import sys

VISITOR = "/run/visitor"
"""The test writes a drawn person's number here, and a count of arrivals."""
PI_4_REVISION = 0xC03114
FINGERS = {"spread": 0.9, "relax": 0.1}


def set_up():
    if sys.orig_argv[2:4] != ["-m", "doorward"]:
        return
    command = sys.orig_argv[4:5]
    if command in (["run"], ["failsafe"], ["doctor"], ["calibrate"]):
        from gpiozero.pins import local

        local.get_pi_revision = lambda: PI_4_REVISION
    if command in (["run"], ["doctor"], ["calibrate"]):
        from doorward.daemon import service

        service.pi_hardware = lambda site: service.Hardware(service.pi_pin_factory, open_cameras)
    if command == ["run"]:
        _pace_the_daemon()
    if command == ["doctor"]:
        from doorward.upkeep import doctor

        doctor.pi_model = lambda root: "Raspberry Pi 4 Model B"


def _pace_the_daemon():
    """Emulation cannot draw 14 frames a second, so the door's time waits for the camera during a visit.

    The lock is timed, and the watchdog is fed, in the machine's own time.
    """
    from doorward.daemon import loop, service
    from doorward.hardware.clock import SYSTEM_CLOCK
    from doorward.simulation import paced_daemon

    class Daemon(paced_daemon.PacedDaemon):
        def step(self):
            # Time that was held back passes at once, but only when nothing is being timed.
            paced_daemon.CATCH_UP_SPEED = 1e9 if self.idle else 1.0
            self._clock.monotonic()
            paced_daemon.CATCH_UP_SPEED = 1.0
            super().step()

    class Watchdog(loop.Watchdog):
        def feed(self, now):
            super().feed(SYSTEM_CLOCK.monotonic())

    service.Daemon, loop.Watchdog = Daemon, Watchdog
    # A hundred ticks a second would leave little of the one emulated processor to anything else.
    loop.TICK_SECONDS = 0.05


def open_cameras(link):
    from doorward.simulation.camera import DrawnCameras

    return DrawnCameras(Visitor(link), link)


class Visitor:
    """A stage with a drawn person on it, who shows the hand that the door asks for."""

    def __init__(self, link):
        self._arrival, self._hand, self._fingers, self._moves = None, 1, None, 0
        self._say, link.say = link.say, self._hear

    def _hear(self, advice, showing=None, progress=None):
        if showing in ("left hand", "right hand"):
            self._hand, self._moves = int(showing == "right hand"), self._moves + 1
            self._fingers = next((value for word, value in FINGERS.items() if word in advice.lower()), None)
        self._say(advice, showing, progress)

    def scene(self):
        try:
            with open(VISITOR) as file:  # noqa: PTH123 (pathlib would slow every start of Python)
                person, arrival = map(int, file.read().split())
        except FileNotFoundError:
            return {}
        if arrival != self._arrival:
            self._arrival, self._hand, self._fingers, self._moves = arrival, 1, None, 0
        scene = {"eyes": [2 * person, 2 * person + 1], "hand": 2 * person + self._hand}
        return (
            scene
            | {"serial": 100 * arrival + self._moves}
            | ({"fingers": self._fingers} if self._fingers else {})
        )
