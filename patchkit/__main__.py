"""`python -m patchkit`."""

import sys

from patchkit.cli.main import main

if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):  # the first is new in Python 3.11
        del sys.path[0]  # the working folder is no part of the environment to patch
    main()
