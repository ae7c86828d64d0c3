"""The process that `patchkit` and `python -m patchkit` start."""

import gc
import io
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Modules and syntax trees are many small objects that stay; collecting often only slows them.
    gc.set_threshold(1_000_000)
    from patchkit.cli.main import run

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    exit_code = run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit, which is a tenth of a short run
    sys.exit(exit_code)


if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):  # the first is new in Python 3.11
        del sys.path[0]  # the working folder is no part of the environment to patch
    main()
