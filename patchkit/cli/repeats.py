"""An option that takes one value must not be given two, of which click would keep the last."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy

import click


def refuse_repeats(command: click.Command, context: click.Context, words: Sequence[str]) -> None:
    options = [param for param in command.params if isinstance(param, click.Option)]
    single = [option for option in options if not option.multiple]
    collecting = list(map(copy, options))
    for option in collecting:
        option.multiple = True
    given = {}
    with suppress(click.UsageError):  # which the command's own parser will report
        parser = click.Command(command.name, params=[*collecting]).make_parser(context)
        given = parser.parse_args(list(words))[0]
    for option in single:
        if len(values := list(dict.fromkeys(given.get(option.name or "", ())))) > 1:
            flags = " and ".join([*option.opts, *option.secondary_opts])
            if option.is_flag:
                context.fail(f"{flags} contradict each other.")
            context.fail(f"{flags} takes one value, but got {values[0]!r} and {values[1]!r}.")
