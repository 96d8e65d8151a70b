"""`aiekit modes`."""

import re

import click

from aiekit.errors import ShuffleError
from aiekit.hw.modes import REGISTER_BYTES, TARGETS, Mode, Target, modes_of
from aiekit.quoting import excerpt
from aiekit.shuffle.text import format_labels, format_rows


@click.command("modes")
@click.argument("mode", required=False)
@click.option("--target", type=click.Choice(TARGETS), default="aie2p", show_default=True)
def command(mode: str | None, target: Target) -> None:
    """List the vshuffle modes, or show what MODE, a name or a number, does to lanes.

    \b
    Examples:
      aiekit modes --target aie2
      aiekit modes t32_4x4
    """
    if mode is not None:
        click.echo(_show(_find(mode, target)))
        return
    click.echo("number  name           inputs  effect")
    for each in modes_of(target).values():
        click.echo(f"{each.number:6}  {each.name:13}  {each.inputs:6}  {_effect(each)}")


def _find(word: str, target: Target) -> Mode:
    wanted = word.strip().lower()
    found = {
        each: mode
        for each in TARGETS
        for mode in modes_of(each).values()
        if wanted in (mode.name, str(mode.number))
    }
    if target in found:
        return found[target]
    if found:
        hint = f"only {' and '.join(found)} has it"
    elif f"{wanted}_lo" in modes_of(target):
        hint = "add _lo or _hi"
    else:
        hint = "`aiekit modes` lists them"
    raise ShuffleError(f"{target} has no mode {excerpt(word)}; {hint}")


def _effect(mode: Mode) -> str:
    """The name says it: `tW_RxC` works on R x C matrices of W-bit lanes."""
    bits, rows, columns = map(int, re.findall(r"\d+", mode.name))
    if mode.name.endswith("_flip"):
        return f"reverses each {columns} lanes of {bits} bits"
    if mode.inputs == 1:
        return f"transposes each {rows}x{columns} matrix of {bits}-bit lanes"
    low = mode.name.endswith("_lo")
    if rows == 1:
        return f"copies {'a' if low else 'b'}"
    half = "low" if low else "high"
    return f"transposes a:b, {rows}x{columns} {bits}-bit lanes, and gives the {half} half"


def _show(mode: Mode) -> str:
    width = mode.elem_bits // 8
    lanes = REGISTER_BYTES // width
    inputs = "ab"[: mode.inputs]
    rows = [(name, range(at * lanes, (at + 1) * lanes)) for at, name in enumerate(inputs)]
    result = " ".join(str(byte // width) for byte in mode.permutation[::width])
    call = f"shuffle({', '.join(inputs)}, {mode.c_name})"
    lines = format_rows([*((name, format_labels(held)) for name, held in rows), (call, result)])
    return "\n".join([f"{mode.name}, mode {mode.number}: {_effect(mode)}", "", *lines])
