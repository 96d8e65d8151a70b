"""The `aiekit` command. Each subcommand is a module here with a `command` in it."""

import errno
import importlib
import os
import sys
from pathlib import Path

import click

from aiekit import Error, __version__
from aiekit.errors import MlirError
from aiekit.quoting import printable

_COMMANDS = ("plan", "modes", "txn", "opt", "translate", "compile")
_INTERRUPTED = 130


def _open_closed_streams() -> None:
    """Python has None for a stream that the parent closed, or that pythonw never had."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115


class _Commands(click.Group):
    """Imports a subcommand only when it runs, and turns a user's mistake into a message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"aiekit.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        _open_closed_streams()
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except MlirError as error:
            click.echo(error, err=True)
            ctx.exit(1)
        except Error as error:
            click.echo(printable(f"error: {error}"), err=True)
            ctx.exit(1)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly on a closed pipe
            where = f"{error.filename}: " if error.filename else ""
            click.echo(printable(f"error: {where}{error.strerror}"), err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="aiekit")
def main() -> None:
    """The last mile of compiling for AMD Ryzen AI NPUs.

    \b
    Example:
      aiekit plan "(r c) -> (c r)" r=16 c=16 --dtype u8
    """
