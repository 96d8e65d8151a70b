"""`aiekit opt`."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Literal, get_args, get_origin

import click
from click.shell_completion import CompletionItem

from aiekit import driver, files
from aiekit.cli.clashes import refuse_clashes
from aiekit.cli.llvm_flags import LlvmCommand
from aiekit.ir.read.source import Source
from aiekit.passes import PASSES
from aiekit.passes.pipeline import PipelineError, option_types, parse_request, pass_class

# Upstream's flags that ask for what we always do.
_NO_EFFECT = ("allow-unregistered-dialect", "mlir-disable-threading")


class _Command(LlvmCommand):
    """Takes any other flag for a pass, and keeps the passes in order."""

    def other_word(self, word: str, rest: Iterator[str], ctx: click.Context) -> list[str]:
        name = word.lstrip("-").partition("=")[0]
        if not word.startswith("-") or not name:
            return [word]
        if name not in _NO_EFFECT:
            ctx.meta.setdefault("passes", []).append(word)
        return []

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        flags = [f"--{name}" for name in PASSES] if incomplete.startswith("-") else []
        passes = [CompletionItem(flag) for flag in flags if flag.startswith(incomplete)]
        return [*super().shell_complete(ctx, incomplete), *passes]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = []
        for name in PASSES:
            cls = pass_class(name)
            rows.append((f"--{name}", (cls.__doc__ or "").partition("\n")[0]))
            for option, type in option_types(cls).items():
                rows.append(_option_row(option, type, getattr(cls, option.replace("-", "_"))))
        with formatter.section("Passes, and their options"):
            formatter.write_dl(rows)


def _option_row(name: str, type: object, default: object) -> tuple[str, str]:
    if get_origin(type) is Literal:
        values = "|".join(get_args(type))
    else:
        values = "true|false" if type is bool else "N" if type is int else "TEXT"
    shown = str(default).lower() if type is bool else default
    return f"    {name}={values}", "" if default in (None, "") else f"Default: {shown}."


def _to_stderr(text: str) -> None:
    click.echo(text.encode(errors="surrogateescape"), err=True)


@click.command("opt", cls=_Command)
@click.argument("file", default="-")
@click.option("-o", "output", default="-", metavar="FILE", help="Write here instead of stdout.")
@click.option(
    "-p",
    "--pass-pipeline",
    metavar="TEXT",
    help="Passes as in 'builtin.module(first{a=1},second)'.",
)
@click.option("--split-input-file", is_flag=True, help="Take each part between '// -----' alone.")
@click.option("--verify-diagnostics", is_flag=True, help="Check the expected-error comments.")
@click.option("--mlir-print-op-generic", "generic", is_flag=True, help="Print the generic form.")
@click.option("--mlir-print-debuginfo", "debuginfo", is_flag=True, help="Print locations.")
@click.option("--verify-each", is_flag=True, help="Verify after each pass, not only the last.")
@click.option(
    "--mlir-print-ir-after-all", "dump", is_flag=True, help="Print to stderr after each pass."
)
@click.pass_context
def command(
    ctx: click.Context,
    /,
    file: str,
    output: str,
    pass_pipeline: str | None,
    dump: bool,
    **options: bool,
) -> None:
    """Read MLIR, run passes and write MLIR, like aie-opt and circt-opt.

    FILE defaults to standard input. Flags take one dash or two. Passes run in the order given,
    each with its options in one argument.

    \b
    Example:
      aiekit opt --aie-expand-load-pdi="inline-config=true" design.mlir -o expanded.mlir
    """
    passes = ctx.meta.get("passes", [])
    if pass_pipeline is not None:
        if passes:
            raise click.UsageError("--pass-pipeline cannot be used together with pass flags")
        passes = [f"--pass-pipeline={pass_pipeline}"]
    try:
        for request in passes:  # before waiting for input
            parse_request(request)
    except PipelineError as error:
        raise click.UsageError(str(error)) from None
    # Editing in place is what opt is for, unless the parts that are meant to fail would vanish.
    if options["verify_diagnostics"]:
        refuse_clashes(file, output)
    source = Source.read(file)
    result = driver.opt(
        source.text,
        passes,
        filename=source.name,
        on_warning=partial(click.echo, err=True),
        after_each=_to_stderr if dump else None,
        **options,
    ).encode(errors="surrogateescape")
    if output == "-":
        sys.stdout.buffer.write(result)
    else:
        with files.replacing(output) as stream:
            stream.write(result)
