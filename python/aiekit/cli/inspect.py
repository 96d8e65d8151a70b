"""`aiekit inspect`: say what a file holds."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from aiekit.cli.clashes import refuse_clashes
from aiekit.containers.formats.elf import Elf
from aiekit.containers.reading import read
from aiekit.containers.reports import extraction, picture, text
from aiekit.containers.reports.inspection import inspect
from aiekit.files import replacing
from aiekit.quoting import printable


@click.command()
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@click.option("--relocations", is_flag=True, help="List each relocation of an ELF.")
@click.option("--extract", metavar="DIR", help="Write the PDIs, streams and sections there.")
@click.option("--svg", metavar="FILE", help="Draw the array with its routes; `-` is stdout.")
@click.option("--name", help="The configuration to draw: pdi.N, or a kernel that uses it.")
def command(
    file: str,
    as_json: bool,
    relocations: bool,
    extract: str | None,
    svg: str | None,
    name: str | None,
) -> None:
    """Show the kernels, configurations, streams and relocations in a file.

    FILE is an xclbin, a PDI, a CDO, an instruction ELF, a full ELF or a stream; `-` is stdin.

    \b
    Example:
      aiekit inspect final.xclbin
      aiekit inspect final.xclbin --extract parts --svg array.svg
    """
    if name is not None and svg is None:
        raise click.UsageError("--name chooses what --svg draws")
    if as_json and svg == "-":
        raise click.UsageError("only one output can go to stdout")
    content = read(sys.stdin.buffer if file == "-" else file)
    facts = inspect(content)
    drawn, note = ("", None) if svg is None else picture.draw(content, Path(file).name, name)
    parts = {} if extract is None else extraction.parts(content)
    refuse_clashes(file, svg, *(str(Path(extract or "", part)) for part in parts))
    with ExitStack() as outputs:
        if extract is not None:
            outputs.enter_context(extraction.writing(parts, extract))
        if svg not in (None, "-"):
            with replacing(svg or "") as drawing:
                drawing.write(drawn.encode())
    listed = content.relocations if relocations and isinstance(content, Elf) else ()
    if svg == "-":
        sys.stdout.write(drawn)
    elif as_json:
        extra = {"each_relocation": [each._asdict() for each in listed]} if relocations else {}
        sys.stdout.write(json.dumps(facts | extra, indent=2) + "\n")
    else:
        sys.stdout.writelines(f"{line}\n" for line in text.report(facts, listed))
    for warning in facts["warnings"]:
        click.echo(printable(f"warning: {warning}"), err=True)
    if note:
        click.echo(printable(f"note: {note}"), err=True)
