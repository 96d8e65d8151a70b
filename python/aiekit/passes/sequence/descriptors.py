"""The attributes of `aiex.npu.writebd`: from a transfer, and to the words of a BD.

Both ways go through the one encoder, so only their names and upstream's conventions are here.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from aiekit import hw
from aiekit.config.device.descriptors import fitting
from aiekit.config.device.writes import WORD_BYTES
from aiekit.hw.registers import signed_lock_value
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie.aiex_dma import BD_KEYS, PADDING_KEYS
from aiekit.passes.sequence.host import Host
from aiekit.txn import EncodeError
from aiekit.txn.build.decomposition import UNUSED, Dim, Limits, in_slots, is_contiguous
from aiekit.txn.build.descriptor import Descriptor, encode_fields

_FIELDS = {
    "buffer_length": "length",
    "enable_packet": "packet",
    "packet_id": "packet_id",
    "packet_type": "packet_type",
    "out_of_order_id": "out_of_order_id",
    "d0_size": "d0_wrap",
    "d1_size": "d1_wrap",
    **{f"d{axis}_stride": f"d{axis}_step" for axis in range(3)},
    **{key: key.replace("zero", "pad") for key in PADDING_KEYS},
    "iteration_current": "iteration_current",
    "iteration_size": "iteration_wrap",
    "iteration_stride": "iteration_step",
    "next_bd": "next",
    "use_next_bd": "use_next",
    "valid_bd": "valid",
    "lock_rel_val": "release_value",
    "lock_rel_id": "release_id",
    "lock_acq_enable": "acquire",
    "lock_acq_val": "acquire_value",
    "lock_acq_id": "acquire_id",
}
"""The field of a BD that each attribute is stored in, as it is. `d2_size` is stored in none."""
_LOCK_VALUES = ("lock_acq_val", "lock_rel_val")
_NO_WRAP = (0, 0)
_AXCACHE = 2
"""Lets the NoC join narrow accesses."""


def in_words(op: Op, what: str, elements: int, elem_bytes: int) -> int:
    words, rest = divmod(elements * elem_bytes, WORD_BYTES)
    if rest:
        raise op.error(
            f"has {what} of {elements * elem_bytes} bytes, but a DMA counts whole 32-bit words"
        )
    return words


def is_linear(dims: Sequence[Dim], tile: hw.Tile) -> bool:
    """Whether upstream leaves out the wraps of one run's three dimensions."""
    if tile.kind is hw.SHIM:
        return is_contiguous(dims)
    return dims[0] == dims[1] == UNUSED and dims[2][1] == 1


def layout(
    op: Op, dims: Sequence[Dim], elem_bytes: int, tile: hw.Tile, host: Host
) -> dict[str, Any]:
    """The `Descriptor` fields, in words, of a pattern whose fourth dimension is the iteration."""
    slots = in_slots(dims)
    for axis, (size, stride) in enumerate(reversed(slots)):
        if size < 1:
            raise op.error(f"has a size of {size}, but a size must be positive")
        if size > 1 and stride < (axis < 3):
            raise op.error(
                f"has a stride of {stride}; only the fourth dimension's may be 0, and none negative"
            )
    size, stride = slots[-1]
    wrap = in_words(op, "an innermost size", size, elem_bytes)
    step = 1 if stride == 1 else in_words(op, "a stride", max(stride, 0), elem_bytes)
    if elem_bytes != WORD_BYTES and stride != 1:
        if size > 1:
            host.doubt(op, "needs an innermost stride of 1, as its elements are not 32-bit words")
        step = 1 if elem_bytes > WORD_BYTES else step
    (runs, leap), (planes, plane), (rows, row) = (
        (size, in_words(op, "a stride", stride, elem_bytes) * (size > 1))
        for size, stride in slots[:3]
    )
    return {
        "length": planes * rows * wrap,
        "dims": [_NO_WRAP] * 3
        if is_linear(slots[1:], tile)
        else [(0, plane), (rows, row), (wrap, step)],
        "iteration": (runs, leap, 0) if leap else None,
    }


def writebd_numbers(op: Op, tile: hw.Tile, host: Host, **fields: Any) -> dict[str, int]:
    """The attributes for a `Descriptor` with these fields, in words."""
    kind = tile.kind
    try:
        words = Descriptor(elem_bytes=WORD_BYTES, **fields).encode(kind, host.target(op).family)
    except EncodeError as error:
        raise op.error(f"does not fit a BD of {tile}, as 32-bit elements: {error}") from error
    numbers = dict.fromkeys(BD_KEYS, 0)
    for key, name in _FIELDS.items():
        if field := kind.bd_fields.get(name):
            numbers[key] = field.of(words[field.word])
    for key in _LOCK_VALUES:
        numbers[key] = signed_lock_value(numbers[key])
    numbers.update(column=tile.col, row=tile.row, burst_length=fields.get("burst_bytes", 0))
    return numbers


def writebd_words(op: Op, numbers: Mapping[str, int], tile: hw.Tile, host: Host) -> list[int]:
    fields = {name: numbers[key] for key, name in _FIELDS.items()}
    fields["length"] %= 1 << 32
    for key in _LOCK_VALUES:
        if 0 <= numbers[key] < 128:  # hand-written ones give the stored bits
            fields[_FIELDS[key]] = signed_lock_value(numbers[key])
    offset, burst = numbers["buffer_offset"], numbers["burst_length"]
    if tile.kind is hw.SHIM:
        bursts = host.target(op).burst_bytes
        if burst and burst not in bursts:
            listed = ", ".join(map(str, bursts))
            raise op.error(f"has burst_length {burst}, but {host.target(op).family} has {listed}")
        if numbers["d2_size"]:
            raise op.error("has a d2_size, but the third dimension of a shim's BD never wraps")
        fields.update(burst=bursts.index(burst or max(bursts)), axcache=_AXCACHE)
    elif burst:
        raise op.error(f"has a burst_length, which only a shim's BD has, and is on {tile}")
    else:
        # Upstream stores a mem tile's offset undivided. A task's address then replaces it.
        fields["address"] = offset if tile.kind is hw.MEM else offset // WORD_BYTES
    with fitting(op, tile):
        words = encode_fields(tile.kind, fields)
    if tile.kind is hw.SHIM:
        words[tile.kind.bd_fields["address_low"].word] = offset % (1 << 32)
    return words


def address_field(tile: hw.Tile) -> hw.Field:
    """The field that a BD's address goes into; on a shim, its lower part."""
    return tile.kind.bd_fields["address_low" if tile.kind is hw.SHIM else "address"]


def fits(dims: Sequence[Dim], tile: hw.Tile, limits: Limits, *, repeats: bool = False) -> bool:
    """Whether `layout` takes a pattern as it is. With `repeats`, its pushes follow from it too."""
    (runs, leap), *run = slots = in_slots(dims)
    if leap == 0 and not repeats:
        (runs, leap), *run = slots = (UNUSED, *run)
    if is_linear(run, tile):
        return limits.can_iterate(runs, leap) and not any(s % limits.unit for _, s in slots[:3])
    return limits.fits(slots)
