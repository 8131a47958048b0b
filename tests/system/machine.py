"""A virtual door under QEMU: its power, its shell, and the lock's line as its kernel sees it."""

import re
import shutil
import socket
import time
from datetime import datetime, timedelta
from typing import NamedTuple

import pexpect

from system.image import run

FIRST_BOOT = datetime(2027, 3, 1, 9)
"""A Monday morning, and the day that the guides' examples name."""
PATIENCE_SECONDS = 900
PROMPT = r"<status (\d+)>"
LOCK, HEARTBEAT, BUTTON, EXIT = 17, 26, 24, 5
KERNEL_OPTIONS = (
    "root=/dev/vda ro fsck.repair=yes net.ifnames=0 console=ttyS0 loglevel=5 tp_printk"
    # These only save time.
    " mitigations=off nokaslr norandmaps transparent_hugepage=never init_on_alloc=0 audit=0 apparmor=0"
    " systemd.show_status=0"
    " modprobe.blacklist=psmouse,pcspkr,ata_piix,ata_generic,floppy,parport_pc,i2c_piix4,intel_rapl_msr,aesni_intel"
)


class Write(NamedTuple):
    """To a GPIO line, at so many seconds after the boot."""

    at: float
    level: int


class Machine:
    """`folder` holds its SD card, its USB stick, and the transcripts of its shell, journal and kernel."""

    def __init__(self, folder, card):
        self.folder, self._card = folder, card
        self._qemu = None
        self._arrivals = 0

    @classmethod
    def blank(cls, folder, card):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        machine = cls(folder, card)
        machine.replace_card()
        run("mkfs.vfat", "-F", "32", "-C", folder / "stick.img", 512 * 1024, capture_output=True)
        (folder / "clock").write_text(FIRST_BOOT.isoformat())
        return machine

    def copy(self, name):
        """Another machine with the same disks. This one must be off."""
        folder = self.folder.with_name(name)
        shutil.rmtree(folder, ignore_errors=True)
        run("cp", "-r", "--sparse=always", self.folder, folder)
        (folder / "shell.log").unlink()
        return Machine(folder, self._card)

    def replace_card(self):
        run("qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", self._card, self.folder / "card.qcow2")

    def power_on(self, address=None, peer=None):
        """With an `address`, a cable leads to the machine in the folder `peer`. Nothing else can be reached."""
        folder, boot = self.folder, self._card.with_name("root") / "boot"
        self._started = (datetime.fromisoformat((folder / "clock").read_text()), time.monotonic())
        arguments = [
            *("-nodefaults", "-display", "none", "-no-reboot", "-m", "2048", "-cpu", "Haswell,-erms"),
            *("-rtc", f"base={self._started[0]:%FT%T},clock=vm", "-device", "i6300esb"),
            *("-kernel", next(boot.glob("vmlinuz-*")), "-initrd", next(boot.glob("initrd.img-*"))),
            *("-append", KERNEL_OPTIONS + (f" test.address={address}" if address else "")),
            *("-drive", "file=card.qcow2,if=virtio", "-device", "virtio-rng-pci"),
            *("-drive", "file=stick.img,format=raw,if=none,id=stick"),
            *("-device", "qemu-xhci", "-device", "usb-storage,drive=stick"),
            *("-chardev", "stdio,id=shell,signal=off"),
            *("-serial", "file:kernel.log", "-serial", "chardev:shell"),
            *("-serial", "file:journal.log", "-monitor", "unix:monitor,server,nowait"),
        ]
        if address:
            ends = f"local.type=unix,local.path=cable,remote.type=unix,remote.path=../{peer}/cable"
            mac = f"52:54:00:00:00:{int(address.split('.')[-1]):02x}"
            arguments += ["-netdev", f"dgram,id=cable,{ends}"]
            arguments += ["-device", f"virtio-net,netdev=cable,mac={mac}"]
        self._qemu = pexpect.spawn(
            "qemu-system-x86_64",
            [str(word) for word in arguments],
            cwd=folder,
            timeout=PATIENCE_SECONDS,
            encoding="utf-8",
            codec_errors="replace",
        )
        self._qemu.logfile_read = (folder / "shell.log").open("a")
        self._qemu.expect(PROMPT)
        self.run("stty cols 200", quiet=True)
        return self

    def cut_power(self):
        """Whatever the kernel had not yet written is lost."""
        if qemu := self._qemu:
            self._qemu = None
            qemu.kill(9)
            qemu.expect(pexpect.EOF)
            qemu.close()
            qemu.logfile_read.close()
            clock, since = self._started
            (self.folder / "clock").write_text(
                (clock + timedelta(seconds=time.monotonic() - since)).isoformat()
            )

    def shut_down(self):
        self.start("exec sudo systemctl poweroff")
        self._qemu.expect(pexpect.EOF)
        self.cut_power()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cut_power()

    def start(self, command):
        self._qemu.sendline(command)

    def expect(self, pattern, seconds=None):
        """The match. With `seconds`, None if the output has not come by then."""
        if seconds is None:
            self._qemu.expect(pattern)
            return self._qemu.match
        return None if self._qemu.expect([pattern, pexpect.TIMEOUT], seconds) else self._qemu.match

    def run(self, command, answers=None, status=0, quiet=False):
        """Type a command, and give its output. `answers` has what to type at each of its questions."""
        answers, output, began = dict(answers or {}), "", time.monotonic()
        self.start(command)
        self._qemu.expect_exact("\n")
        while (asked := self._qemu.expect([PROMPT, *answers])) > 0:
            output += self._qemu.before + self._qemu.after
            self._qemu.sendline(list(answers.values())[asked - 1])
        output = (output + self._qemu.before).replace("\r", "")
        if not quiet:
            print(f"{time.monotonic() - began:5.0f} s  {self.folder.name}$ {command}", flush=True)
        assert status is None or int(self._qemu.match[1]) == status, f"{command}\n{output}"
        return output.strip()

    def wait_for(self, reached, every=0.05):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := reached()):
            assert self._qemu.isalive(), f"its watchdog has reset the machine: see {self.folder}"
            assert time.monotonic() < deadline, f"see {self.folder}"
            time.sleep(every)
        return result

    def journal(self):
        return (self.folder / "journal.log").read_text(errors="replace")

    def kernel_log(self):
        return (self.folder / "kernel.log").read_text(errors="replace")

    def writes(self, line=LOCK):
        """Since this boot. The level of the last one stays, even if its program has died."""
        log = self.kernel_log()
        base = re.search(r"GPIO 0 is line (\d+)", log)
        assert base, "the line is not being traced"
        found = re.findall(rf"\[ *([\d.]+)\] gpio_value: {int(base[1]) + line} set ([01])", log)
        return [Write(float(at), int(level)) for at, level in found]

    def pulses(self):
        """When the lock was released, and when it was locked again or None."""
        pulses = []
        for at, level in self.writes():
            released = bool(pulses) and pulses[-1][1] is None
            if level and not released:
                pulses.append((at, None))
            elif released and not level:
                pulses[-1] = (pulses[-1][0], at)
        return pulses

    def is_released(self):
        return any(level for _, level in self.writes()[-1:])

    def step_up(self, person):
        """A drawn person stands before the camera."""
        self._arrivals += 1
        self.run(
            f"sudo sh -c 'echo {person} {self._arrivals} >/run/next; mv /run/next /run/visitor'", quiet=True
        )

    def press(self, line=BUTTON):
        pull = f"/sys/devices/platform/gpio-sim.0/gpiochip*/sim_gpio{line}/pull"
        self.run(
            f"sudo sh -c 'p=$(echo {pull}); echo pull-down >$p; sleep 0.5; echo pull-up >$p'", quiet=True
        )

    def type_on_keypad(self, *entries):
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.folder / "monitor"))
            for entry in entries:
                for key in (*str(entry), "ret"):
                    monitor.sendall(f"sendkey {key} 20\n".encode())
                    time.sleep(0.3)
