"""Kill a run just before one of its changes to the disk."""

import itertools
import os
import signal

from tests.support.trees import in_child

_CHANGING_CALLS = ("rename", "replace", "unlink", "mkdir", "rmdir", "fsync")


def killed_at(step, function):
    """Call `function` in a forked process. False if it ended before its `step`th change."""

    def run():
        numbers = itertools.count()

        def deadly(call):
            def wrapper(*args, **options):
                if next(numbers) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return call(*args, **options)

            return wrapper

        for name in _CHANGING_CALLS:
            setattr(os, name, deadly(getattr(os, name)))
        function()
        return 0

    code = in_child(run)
    assert code in (0, -signal.SIGKILL)
    return code != 0
