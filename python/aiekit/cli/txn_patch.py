"""`aiekit txn patch`: set a stream's sites, or export them for a host."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from aiekit.cli import txn_options as options
from aiekit.cli.clashes import refuse_clashes
from aiekit.quoting import excerpt, printable
from aiekit.txn.build.patching.patcher import Patcher
from aiekit.txn.errors import EncodeError
from aiekit.txn.files.saving import save_bytes
from aiekit.txn.transfers import Flow, Transfer

_Command = TypeVar("_Command", bound=Callable[..., None])
_Named = tuple[tuple[str, str], ...]


def _signed(text: str) -> int:
    return -options.number(text[1:]) if text.startswith("-") else options.number(text)


def _counts(text: str) -> list[int]:
    return [options.number(each) for each in text.split(":")]


def _indices(text: str) -> range:
    first, _, last = text.partition("-")
    return range(options.number(first), options.number(last or first) + 1)


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"{text!r} is not true or false")
    return text.lower() == "true"


def _register(text: str) -> str | int:
    return options.number(text) if text[:1].isdigit() else text


_Keys = dict[str, Callable[[str], Any]]
_SELECTING: _Keys = {
    "arg": options.number,
    "col": options.number,
    "direction": str.upper,
    "channel": options.number,
    "transfer": _indices,
}
_KEYS: dict[str, _Keys] = {
    "offset": _SELECTING | {"dtype": str},
    "size": _SELECTING
    | {"dtype": str, "sizes": _counts, "strides": _counts, "dim": _signed, "max": options.number},
    "length": _SELECTING | {"dtype": str, "contiguous": _truth},
    "value": {"col": options.number, "row": options.number, "register": _register, "nth": _signed},
}
_REQUIRED = {"size": ("dtype", "sizes", "dim"), "value": ("col", "row", "register")}


def _site(kind: str, what: str) -> Callable[[_Command], _Command]:
    keys = ", ".join(key for key in _KEYS[kind] if kind == "value" or key not in _SELECTING)
    text = f"Name {what}. Keys: {keys}."
    return click.option(f"--{kind}", nargs=2, multiple=True, metavar="NAME KEYS", help=text)


@click.command("patch")
@click.argument("file")
@_site("offset", "the lowest offset of transfers")
@_site("size", "the size of one dimension of transfers")
@_site("length", "the length of transfers")
@_site("value", "what is written to a register")
@click.option("--set", "settings", multiple=True, metavar="NAME=N", help="Give a site a value.")
@click.option(
    "--emit",
    type=click.Choice(["file", "hex", "json", "c"]),
    help="The patched stream or ELF (the default), its hex text, a table of sites or a C header.",
)
@click.option("--prefix", help="Of the names in the C header.  [default: txn]")
@click.option(
    "-o", "--output", help="The file to write; `-` is stdout, where text goes by default."
)
@options.reading
@options.flow
@options.arg_bytes
def command(
    file: str,
    settings: tuple[str, ...],
    emit: str | None,
    prefix: str | None,
    output: str | None,
    name: str | None,
    device: str | None,
    flow: Flow | None,
    arg_bytes: dict[int, int],
    **sites: _Named,
) -> None:
    """Set offsets, sizes and register values in a stream or an ELF, or export them for a host.

    KEYS is `key=value,...`. The keys arg, col, direction, channel and transfer (3 or 3-7, as
    `dump` counts) select transfers. Sizes and strides are the ones that the transfer was built
    with, such as 8:4:128. With no --set, --emit or -o, the range of each site is listed.

    \b
    Example:
      aiekit txn patch step.bin --offset pos arg=0,dtype=bf16 --set pos=256 -o next.bin
      aiekit txn patch step.bin --size tokens arg=0,dtype=bf16,sizes=8:4:128,dim=1 --emit c
    """
    values = _values(settings)
    declared = [(kind, site, _keys(kind, text)) for kind in _KEYS for site, text in sites[kind]]
    if not declared:
        raise click.UsageError("name a site with --offset, --size, --length or --value")
    if prefix is not None and emit != "c":
        raise click.UsageError("--prefix needs --emit c")
    if values and emit in ("json", "c"):
        raise click.UsageError(f"--emit {emit} leaves the values to the host, so it takes no --set")
    if emit in (None, "file") and (values or emit) and output is None:
        raise click.UsageError("give the file to write with -o")
    if not values and emit not in ("json", "c") and (emit or output):
        raise click.UsageError("give a value with --set, or export the sites with --emit json or c")
    refuse_clashes(file, output)

    source = sys.stdin.buffer if file == "-" else file
    patcher = Patcher.load(source, name=name, device=device, flow=flow, arg_bytes=arg_bytes)
    for kind, site, keys in declared:
        try:
            selected = [] if kind == "value" else [_selected(patcher, keys)]
            getattr(patcher, kind)(site, *selected, **keys)
        except EncodeError as error:
            raise EncodeError(f"--{kind} {site}: {error}") from None
    target = sys.stdout.buffer if output in (None, "-") else output
    if emit in ("json", "c"):
        chosen = "txn" if prefix is None else prefix
        text = patcher.to_c(chosen) if emit == "c" else patcher.to_json() + "\n"
        save_bytes(text.encode(), target)
    elif values:
        patcher.bind(**values)
        patcher.save(target, hex=emit == "hex")
    else:
        for site, taken in patcher.ranges.items():
            steps = f" in steps of {taken.step}" if taken.step > 1 else ""
            shown = printable(site).replace("\n", r"\n")
            click.echo(f"{shown}: {taken.start} to {taken.stop - 1}{steps}")


def _values(settings: tuple[str, ...]) -> dict[str, int]:
    values = {}
    for name, equals, text in (each.rpartition("=") for each in settings):
        try:
            if not equals or name in values:
                raise ValueError(f"{name!r} is set twice" if equals else f"{text!r} is not NAME=N")
            values[name] = _signed(text)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--set") from None
    return values


def _keys(kind: str, text: str) -> dict[str, Any]:
    known, given = _KEYS[kind], {}
    try:
        for item in filter(None, map(str.strip, text.split(","))):
            key, equals, value = map(str.strip, item.partition("="))
            if not equals or key not in known:
                raise ValueError(
                    f"{excerpt(item)} is not key=value with a key of {', '.join(known)}"
                    + ("; write lists as 8:4:128" if item[0].isdigit() else "")
                )
            if key in given:
                raise ValueError(f"{key} is given twice")
            given[key] = known[key](value)
        if missing := [key for key in _REQUIRED.get(kind, ()) if key not in given]:
            raise ValueError(f"it needs {' and '.join(missing)}")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=f"--{kind}") from None
    return given


def _selected(patcher: Patcher, keys: dict[str, Any]) -> list[Transfer]:
    """Takes the keys that select out of `keys`."""
    wanted = {key: keys.pop(key) for key in _SELECTING if key in keys}
    indices = wanted.pop("transfer", None)
    count = len(patcher.transfers())
    if indices is not None and not indices.start < indices.stop <= count:
        raise EncodeError(f"the stream has the transfers 0 to {count - 1}")
    found = [each for each in patcher.transfers(**wanted) if not indices or each.index in indices]
    if not found:
        raise EncodeError(f"none of those transfers has {excerpt(wanted)}")
    return found
