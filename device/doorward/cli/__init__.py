"""The command line. Each command parses, calls the kiosk's operations, and prints."""

import io
import os
import signal
import sys
import traceback
from typing import NoReturn

from doorward.errors import DoorwardError


def main() -> None:
    os.umask(0o077)
    # The arrays are small: more threads would only spin, and take cores from the lock and the cameras.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # As after Ctrl-C, scratch files are then removed on the way out.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from doorward.cli.app import app

    try:
        app(prog_name="doorward")
    except DoorwardError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception:
        # Python's own status would be 1, which here means "denied".
        traceback.print_exc()
        sys.exit(2)


def _fail(message: str) -> NoReturn:
    # Imported late, because it loads the store, which `failsafe` must not wait for.
    from doorward.cli.terminal import complain

    complain(message)
    sys.exit(2)
