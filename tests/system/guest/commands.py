"""Runs the doorward commands on its input in one process, because starting Python takes seconds under emulation.

A line such as `draw 7 /tmp/7` makes image files. Each command is followed by its exit status.
"""

import os
import shlex
import sys
import traceback

from doorward.cli import main

os.chdir("/")
print("<done 0>", flush=True)
while (line := input()) != "exit":
    sys.argv[1:], status = shlex.split(line), 0
    try:
        if sys.argv[1] == "draw":
            from draw import draw

            draw(int(sys.argv[2]), sys.argv[3])
        else:
            main()
    except SystemExit as stop:
        status = stop.code or 0
    except Exception:
        status = 2
        traceback.print_exc()
    print(f"<done {status}>", flush=True)
