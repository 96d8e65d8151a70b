"""What one dispatch runs: a stream, with any control packets and preemption code."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from aiekit.containers.formats.base import whole_number
from aiekit.quoting import excerpt
from aiekit.txn import ControlPackets, EncodeError, Stream

_MAX_WORD = 0xFFFFFFFF
_DMA_COMPILER_PACKET_ARGUMENT = 4

Patch = tuple[int, int, int]
"""The offset of a host address in the packets, its argument, and the offset into that."""


@dataclass(frozen=True)
class Program:
    """A stream and what goes into an ELF with it. Where there is nothing else, a `Stream` does."""

    stream: Stream
    _: KW_ONLY
    buffers: int | None = None
    """How many a full ELF's kernel declares; by default, as many as are used."""
    packets: ControlPackets | bytes | None = None
    patch_info: Mapping[str, Any] | str | bytes | None = None
    """aiebu's JSON, parsed or not: which argument the packets are, and the addresses in them."""
    preemption: tuple[Stream, Stream] | None = None
    """The streams that save and restore the array, as in `Elf.preemption`."""


def packet_patches(info: Mapping[str, Any] | str | bytes) -> tuple[int | None, list[Patch]]:
    """The packets' own argument and their patches, from either of the forms that aiebu reads."""
    try:
        if isinstance(info, str | bytes):
            info = json.loads(info.removeprefix("\ufeff") if isinstance(info, str) else info)
    except (ValueError, RecursionError) as error:
        raise EncodeError(f"the patch info is no valid JSON: {error}") from None
    top = _object("the patch info", info)
    if "external_buffers" in top:
        return _of_external_buffers(_members(top, "external_buffers"))
    if "ctrl_pkt_patch_info" not in top:
        raise EncodeError("the patch info has neither external_buffers nor ctrl_pkt_patch_info")
    patches = [
        (_number(each, "offset"), _number(each, "xrt_arg_idx"), _number(each, "bo_offset"))
        for each in _members(top, "ctrl_pkt_patch_info")
    ]
    return _number(top, "ctrl_pkt_xrt_arg_idx", _DMA_COMPILER_PACKET_ARGUMENT), patches


def _of_external_buffers(buffers: Iterator[Mapping[str, Any]]) -> tuple[int | None, list[Patch]]:
    own, patches = None, []
    for buffer in buffers:
        argument = _number(buffer, "xrt_id")
        if buffer.get("ctrl_pkt_buffer") in (True, "1", "true"):
            own = argument
        # aiebu's own spelling.
        parts = _members(buffer, "coalesed_buffers") if "coalesed_buffers" in buffer else [buffer]
        for part in parts:
            addend = _number(part, "offset_in_bytes", 0)
            places = _members(part, "control_packet_patch_locations")
            patches += [(_number(place, "offset"), argument, addend) for place in places]
    return own, patches


def _object(what: str, value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise EncodeError(f"{what} must be a JSON object, not {excerpt(value)}")
    return value


def _members(parent: Mapping[str, Any], key: str) -> Iterator[Mapping[str, Any]]:
    """The objects in a list, or the values of an object."""
    held = parent.get(key, [])
    items = held if isinstance(held, list) else _object(f"{key} in the patch info", held).values()
    return (_object(f"each of {key} in the patch info", item) for item in items)


def _number(parent: Mapping[str, Any], key: str, default: int | None = None) -> int:
    return whole_number(f"{key} in the patch info", parent.get(key, default), _MAX_WORD)
