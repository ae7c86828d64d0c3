"""What Python 3.10 lacks. Import these names from here, and not from the standard library."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if sys.version_info >= (3, 11):
    from enum import StrEnum

    import tomllib
else:
    import tomli as tomllib
    from backports.strenum import StrEnum

# For patterns with `*+`, `++` or `(?>`. `re` has them from 3.11, and is right from 3.11.5.
if TYPE_CHECKING or sys.version_info >= (3, 11, 5):
    import re as regex
else:
    import regex

__all__ = ["StrEnum", "regex", "tomllib", "without_warnings"]


@contextmanager
def without_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
