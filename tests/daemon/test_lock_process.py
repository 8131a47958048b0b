"""`doorward run` as a process of its own, on mock GPIO pins and with no camera."""

import subprocess
import sys
from pathlib import Path

from command import doorward
from doorward.daemon.failsafe import GPIO_IN_USE
from doorward.protocol.commands import Command
from doorward.protocol.control import tell_daemon
from real_time_door import wait_for

RUN = """
import atexit, sys
from gpiozero.pins.mock import MockFactory
from doorward.cli import main
from doorward.hardware import gpio

gpio.pi_pin_factory = MockFactory
atexit.register(lambda: print("modules", *sys.modules))
main()
"""
IMAGE_CODE = ("cv2", "PIL", "ai_edge_litert", "doorward.iris", "doorward.palm", "doorward.recognition")


def test_failsafe_relocks_without_loading_the_store(empty_site):
    (empty_site.folder / GPIO_IN_USE).write_text(empty_site.settings.pins.model_dump_json())
    command = [sys.executable, "-c", RUN, "--site", empty_site.folder, "failsafe"]
    said, modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert said == "locked and dark"
    assert [name for name in modules.split() if name.startswith(("doorward.store", "sqlite"))] == []


def test_it_admits_a_pin_without_ever_loading_image_code(empty_site):
    assert doorward("add", "Synthetic Dee", "--group", "anytime", site=empty_site).status == 0
    pin = doorward("pin", "Synthetic Dee", "--json", site=empty_site).json[0]["pin"]
    command = [sys.executable, "-c", RUN, "--site", empty_site.folder, "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: (empty_site.folder / "control.sock").exists() or process.poll())
            for key in ("1", "enter", *pin, "enter"):
                tell_daemon(empty_site, Command("key", key=key))
            assert process.stdout.readline() == "granted to #1\n"
            libraries = Path(f"/proc/{process.pid}/maps").read_text()
        finally:
            process.terminate()
        modules = process.stdout.read().split()
    assert "sqlite" in libraries and "/cv2/" not in libraries and "/ai_edge_litert/" not in libraries
    assert "doorward.daemon.loop" in modules
    assert [name for name in modules if name.startswith(IMAGE_CODE)] == []
