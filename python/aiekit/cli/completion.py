"""What a shell offers for free text. Click itself completes commands, options and choices.

Only a request for completion imports this, so no command starts later for it.
"""

import copy
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

from aiekit.hw.dtypes import TYPES
from aiekit.hw.modes import TARGETS, modes_of

_PATH_METAVARS = ("FILE", "ELF", "JSON")
_PATH_OPTIONS = ("output", "locmap")
_WORD_ARGUMENTS = ("pattern", "axes")


class _Bash(BashComplete):
    """Bash makes three words of `--flow=elf`, which click would count as arguments."""

    def get_completion_args(self) -> tuple[list[str], str]:
        words, incomplete = super().get_completion_args()
        joined: list[str] = []
        for before, word in pairwise(["", *words]):
            if joined and "=" in (before, word):
                joined[-1] += word
            else:
                joined.append(word)
        if words[-1:] == ["="]:  # what is being completed is that option's value
            joined[-1] = joined[-1].removesuffix("=")
        return joined, incomplete


class _WholeWords(ShellComplete):
    """Zsh and fish replace the whole of `--flow=e`, so an offer must repeat the option."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        items = super().get_completions(args, incomplete)
        option, equals, _ = incomplete.partition("=")
        if not (equals and option.startswith("-")):
            return items
        return [CompletionItem(f"{option}={item.value}", item.type) for item in items]


class _Zsh(_WholeWords, ZshComplete):
    pass


class _Fish(_WholeWords, FishComplete):
    pass


def adapt_shells() -> None:
    for shell in (_Bash, _Zsh, _Fish):
        add_completion_class(shell)


def with_offers(command: click.Command) -> click.Command:
    """A copy of the command whose parameters have types that click can complete."""
    command = copy.copy(command)
    command.params = [copy.copy(parameter) for parameter in command.params]
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _type_of(parameter)
    if isinstance(command, click.Group):
        command.commands = {name: with_offers(each) for name, each in command.commands.items()}
    return command


def _type_of(parameter: click.Parameter) -> "click.ParamType[Any]":
    """An argument is a path unless it is named here; an option, if its help shows it as one."""
    if parameter.name == "dtype":
        return _one_of(each.name for each in TYPES)
    if parameter.metavar == "DIR":
        return click.Path(file_okay=False)
    if isinstance(parameter, click.Option):
        is_path = parameter.metavar in _PATH_METAVARS or parameter.name in _PATH_OPTIONS
    elif parameter.name == "mode":
        return _one_of(name for target in TARGETS for name in modes_of(target))
    else:
        is_path = parameter.name not in _WORD_ARGUMENTS
    return click.Path() if is_path else click.STRING


def _one_of(words: Iterable[str]) -> "click.ParamType[Any]":
    return click.Choice(list(dict.fromkeys(words)))
