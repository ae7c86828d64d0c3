"""`python -m patchkit`."""

import sys

from patchkit.cli.main import main

if __name__ == "__main__":
    if not sys.flags.safe_path:
        del sys.path[0]  # the working folder is no part of the environment to patch
    main()
