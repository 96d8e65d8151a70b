"""The options that several `aiekit txn` commands share."""

import re
from collections.abc import Callable
from typing import TypeVar, get_args

import click

from aiekit import hw
from aiekit.txn.transfers import Flow

_Command = TypeVar("_Command", bound=Callable[..., None])


def number(text: str) -> int:
    """A count in decimal, or in hex with 0x."""
    if not re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9]{1,19}", text.strip(), re.IGNORECASE):
        raise ValueError(f"{text!r} is not a number such as 42 or 0x2a")
    return int(text, 16 if "x" in text.lower() else 10)


def _sizes(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[int, int]:
    sizes = {}
    for position, item in enumerate(item for text in given for item in text.split(",")):
        index, _, size = item.rpartition("=")
        try:
            if size.strip() not in ("", "_"):
                sizes[number(index) if index else position] = number(size)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return sizes


def reading(command: _Command) -> _Command:
    device = click.option(
        "--device",
        type=click.Choice(list(hw.DEVICES)),
        metavar="DEVICE",
        help="Override the header's device: npu1, npu2, npu2_4col, ...",
    )
    name = click.option("--name", help="Choose a stream of an ELF, by section or sequence.")
    return name(device(command))


def packets(command: _Command) -> _Command:
    file = click.option(
        "--packets",
        metavar="FILE",
        help="The control packets that the stream sends. Default: an ELF's, or NAME_ctrl.bin.",
    )
    patch_info = click.option(
        "--patch-info", metavar="JSON", help="Where the host patches addresses into --packets."
    )
    return file(patch_info(command))


def design(command: _Command) -> _Command:
    file = click.option(
        "--design",
        metavar="FILE",
        help="The xclbin or PDI that the stream runs on. Default: a full ELF's own PDIs.",
    )
    kernel = click.option(
        "--kernel", help="Choose among the PDIs of --design. Default: the one that suits best."
    )
    return file(kernel(command))


flow = click.option(
    "--flow",
    type=click.Choice(get_args(Flow)),
    help="How the host runs the stream. Default: what an ELF implies, and otherwise unknown.",
)
arg_bytes = click.option(
    "--arg-bytes",
    multiple=True,
    callback=_sizes,
    metavar="SIZES",
    help="The sizes of the host's buffers, in order (4096,_,256) or by index (2=256).",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Write JSON.")
