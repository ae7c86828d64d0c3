"""Records each line of the tree under test that runs, as `line path`.

Python imports a module of this name as it starts, so a probe's child processes are traced too. Each
line is written when it first runs, since a child may be killed.
"""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import Any


def _start(tree: str, record: int) -> None:
    seen: set[tuple[str, int]] = set()
    write, encode = os.write, os.fsencode  # Code still runs while modules are torn down.

    def on_line(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line" and (place := (frame.f_code.co_filename, frame.f_lineno)) not in seen:
            seen.add(place)
            write(record, encode(f"{place[1]} {place[0][len(tree) :]}\n"))
        return on_line

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        return on_line if frame.f_code.co_filename.startswith(tree) else None

    threading.settrace(on_call)
    sys.settrace(on_call)


_start(
    os.environ["PATCHKIT_TRACE_TREE"] + os.sep,
    os.open(os.environ["PATCHKIT_TRACE_FILE"], os.O_WRONLY | os.O_APPEND | os.O_CREAT),
)
