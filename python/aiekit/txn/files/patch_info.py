"""The JSON that says where a host patches its buffers' addresses into control packets."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from aiekit.quoting import excerpt
from aiekit.txn.arguments import whole_number
from aiekit.txn.errors import EncodeError

_MAX_WORD = 0xFFFFFFFF
_DMA_COMPILER_PACKET_ARGUMENT = 4

Patch = tuple[int, int, int]
"""The offset of a host address in the packets, its argument, and the offset into that."""


class PatchInfo(NamedTuple):
    own_argument: int | None
    """The one that holds the packets."""
    patches: list[Patch]
    adds: bool
    """Whether the packets hold an offset of their own, and not a copy of the patch's."""


def packet_patches(info: Mapping[str, Any] | str | bytes) -> PatchInfo:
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
    own = _number(top, "ctrl_pkt_xrt_arg_idx", _DMA_COMPILER_PACKET_ARGUMENT)
    return PatchInfo(own, patches, adds=False)


def _of_external_buffers(buffers: Iterator[Mapping[str, Any]]) -> PatchInfo:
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
    return PatchInfo(own, patches, adds=True)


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
