"""The `aiekit` command. Each subcommand is a module here with a `command` in it."""

import errno
import importlib
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from aiekit import Error, __version__
from aiekit.errors import MlirError
from aiekit.files import keeping_inputs
from aiekit.quoting import printable

_COMMANDS = (
    "kernel",
    "plan",
    "modes",
    "compile",
    "link",
    "pack",
    "opt",
    "translate",
    "txn",
    "inspect",
)
_INTERRUPTED = 130
# Windows reports a write to a closed pipe as an invalid argument.
_CLOSED_PIPE = errno.EINVAL if os.name == "nt" else errno.EPIPE


def _prepare_streams() -> None:
    """Results are the same bytes on every system, whatever its code page and line ends."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # Python has None for a stream that the parent closed, or that pythonw never had.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try again at exit, and complain
        raise


@contextmanager
def _without_traceback() -> Iterator[None]:
    """A user's mistake ends in a message, and Ctrl-C or a closed pipe in silence."""
    try:
        try:
            yield
        finally:
            _flush_results()
    except MlirError as error:
        message = str(error)
    except Error as error:
        message = printable(f"error: {error}")
    except OSError as error:
        if error.errno in (errno.EPIPE, _CLOSED_PIPE) and not error.filename:
            raise BrokenPipeError(errno.EPIPE, error.strerror) from None  # click silences this
        where = f"{error.filename}: " if error.filename else ""
        message = printable(f"error: {where}{error.strerror}")
    except KeyboardInterrupt:
        raise click.exceptions.Exit(_INTERRUPTED) from None
    else:
        return
    click.echo(message, err=True)
    raise click.exceptions.Exit(1)


def _show_warning(message: object, *_: object, **__: object) -> None:
    """Without the line of Python that issued it."""
    click.echo(printable(f"warning: {message}"), err=True)


class _Commands(click.Group):
    """Imports a subcommand only when it runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        try:
            command: click.Command = importlib.import_module(f"aiekit.cli.{cmd_name}").command
        except Error as error:
            if not (ctx.meta.get("listing") or ctx.resilient_parsing):
                raise
            # An xDSL that cannot be imported must not hide the commands that need none.
            return click.Command(cmd_name, short_help=f"Unavailable: {error}")
        if ctx.resilient_parsing:  # a shell is asking what may follow
            from aiekit.cli.completion import with_offers

            return with_offers(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        ctx.meta["listing"] = True
        super().format_commands(ctx, formatter)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        _prepare_streams()
        if "_AIEKIT_COMPLETE" in os.environ:
            from aiekit.cli.completion import adapt_shells

            adapt_shells()
        # Or on Windows click would expand *, ~ and $ in names and pass options, even in quotes.
        return super().main(*args, **kwargs, windows_expand_args=False)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _without_traceback():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _without_traceback(), keeping_inputs(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="aiekit")
def main() -> None:
    """The last mile of compiling for AMD Ryzen AI NPUs.

    \b
    Move data inside a core:   kernel, plan, modes
    Make what the NPU runs:    compile, link, pack, opt, translate
    Say why it hangs:          txn, inspect

    \b
    Examples:
      aiekit kernel "r c -> c r" r=64 c=64 --dtype bf16 --dma
      aiekit compile aie.mlir.prj -o insts.bin
      aiekit txn lint insts.bin --design final.xclbin

    \b
    For completion with Tab, put one of these in the shell's start-up file:
      eval "$(_AIEKIT_COMPLETE=bash_source aiekit)"
      eval "$(_AIEKIT_COMPLETE=zsh_source aiekit)"
      _AIEKIT_COMPLETE=fish_source aiekit | source
    """
