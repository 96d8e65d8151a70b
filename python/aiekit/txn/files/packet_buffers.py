"""The control packets that come with a stream, and the JSON that says where they are patched."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from aiekit import file_kinds
from aiekit._native import txn as _native
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.errors import DecodeError
from aiekit.txn.files.packets import ControlPackets

_WIDEST = 1 << 64


def beside(stream: Path) -> tuple[Path, Path | None] | None:
    """The packets and the patch information of `NAME.bin`, as DynamicDispatch names them."""
    packets, info = (
        stream.with_name(stream.stem + end) for end in ("_ctrl.bin", "_ctrl_meta.json")
    )
    try:
        return (packets, info if info.is_file() else None) if packets.is_file() else None
    except OSError:
        return None


def with_packets(
    stream: DecodedStream, packets: ControlPackets, patch_info: tuple[str, bytes] | None
) -> DecodedStream:
    """`patch_info` is the name and the content of the JSON."""
    arg, patches = None, {}
    if patch_info:
        name, data = patch_info
        try:
            info = json.loads(data)
            arg = _packet_argument(info)
            patches = {
                _number(at): (_number(index), _number(plus))
                for at, index, plus in _patches(info, packets)
            }
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            why = file_kinds.advice(data) or repr(error)
            raise DecodeError(f"{name} is no patch information for these packets ({why})") from None
    return DecodedStream(_native.with_packets(stream, packets._native, arg, patches))


def _number(value: object) -> int:
    if not isinstance(value, int) or not 0 <= value < _WIDEST:
        raise ValueError("offsets and argument indices must be whole numbers")
    return value


def _packet_argument(info: dict[str, Any]) -> int | None:
    buffers = info.get("external_buffers", {}).values()
    return next((_number(each["xrt_id"]) for each in buffers if each.get("ctrl_pkt_buffer")), None)


def _patches(info: dict[str, Any], packets: ControlPackets) -> Iterator[tuple[int, int, int]]:
    """The byte of each address among the packets, its argument, and the offset into that."""
    if "external_buffers" not in info:
        for patch in info["ctrl_pkt_patch_info"]:
            yield patch["offset"], patch["xrt_arg_idx"], patch["bo_offset"]
        return
    # In aiebu's form, the host adds to the address that the packet already holds.
    words = np.frombuffer(bytes(packets), np.uint32)
    for buffer in info["external_buffers"].values():
        for part in (buffer, *buffer.get("coalesed_buffers", ())):
            for patch in part.get("control_packet_patch_locations", ()):
                held = int(words[_number(patch["offset"]) // 4])
                yield patch["offset"], buffer["xrt_id"], held + part.get("offset_in_bytes", 0)
