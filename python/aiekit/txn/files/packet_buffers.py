"""The control packets that come with a stream, and the JSON that says where they are patched."""

from pathlib import Path

import numpy as np

from aiekit import file_kinds
from aiekit._native import txn as _native
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.errors import DecodeError, EncodeError
from aiekit.txn.files.packets import ControlPackets
from aiekit.txn.files.patch_info import PatchInfo, packet_patches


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
    info = PatchInfo(None, [], adds=False)
    words = np.frombuffer(bytes(packets), np.uint32)
    if patch_info:
        name, data = patch_info
        try:
            info = packet_patches(data)
        except EncodeError as error:
            advice = file_kinds.advice(data, unless=("patch info for control packets",))
            raise DecodeError(f"{name}: {error}" + (f"; {advice}" if advice else "")) from None
        if outside := [at for at, _, _ in info.patches if at % 4 or at >= words.nbytes]:
            raise DecodeError(
                f"{name}: the patch info names byte {outside[0]}, where the packets have no word"
            )
    patches = {at: (arg, plus + info.adds * int(words[at // 4])) for at, arg, plus in info.patches}
    # DynamicDispatch's JSON may leave the argument to a default that its own streams do not keep.
    own = info.own_argument if info.adds else None
    return DecodedStream(_native.with_packets(stream, packets._native, own, patches))
