"""The words of a buffer descriptor (BD), from the block that holds its `aie.dma_bd`.

The IR counts elements and the hardware counts 32-bit words. What does not convert exactly, or
does not fit its field, is an error; aie-rt would cut it silently.
"""

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block

from aiekit import hw
from aiekit.config.device import storage
from aiekit.config.device.design import Design, defined_by
from aiekit.config.device.writes import WORD_BYTES, pack
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.type_rules import element
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd, DmaBdPacket

_LATER_FIELDS = ("axcache", "out_of_order_id")
"""Attributes that go into the field of the same name as they are."""


def bd_of(block: Block) -> AnyDmaBd | None:
    found = [op for op in block.ops if isinstance(op, AnyDmaBd)]
    if len(found) > 1:
        raise found[1].error("is the second BD in its block, which can hold one")
    return found[0] if found else None


def bd_id(bd: AnyDmaBd, tile: hw.Tile) -> int:
    if bd.bd_id is None:
        raise bd.error("must have a bd_id assigned; run upstream's --aie-assign-bd-ids first")
    return _checked_id(bd, "bd_id", bd.bd_id, tile)


def _checked_id(bd: AnyDmaBd, what: str, number: int, tile: hw.Tile) -> int:
    count = len(tile.kind.bd_offsets)
    if not 0 <= number < count:
        raise bd.error(f"has {what} {number}, but {tile} has BDs 0 to {count - 1}")
    return number


def descriptor_words(design: Design, tile: hw.Tile, block: Block, bd: AnyDmaBd) -> list[int]:
    return _Descriptor(design, tile, block, bd).words()


class _Descriptor:
    def __init__(self, design: Design, tile: hw.Tile, block: Block, bd: AnyDmaBd) -> None:
        self.design = design
        self.tile = tile
        self.fields = tile.kind.bd_fields
        self.reach = 1 if tile.kind is hw.MEM else 0
        """How many tiles to each side its DMA sees."""
        self.ops = list(block.ops)
        self.bd = bd
        self.element_bytes = storage.size_of_element(bd, element(bd.buffer.type))
        length = bd.len_elems()
        self.len_elems = storage.element_count(bd, bd.buffer.type) if length is None else length
        self.values = {"valid": 1, "length": self._in_words(self.len_elems, "length")}

    def words(self) -> list[int]:
        if self.tile.kind is hw.SHIM:
            self._host_address()
        else:
            self._local_address()
        self._burst()
        self._dimensions()
        self._padding()
        self._iteration()
        self._packet()
        self._locks()
        if self.bd.next_bd_id is not None:
            following = _checked_id(self.bd, "next_bd_id", self.bd.next_bd_id, self.tile)
            self.values |= {"next": following, "use_next": 1}
        for name in _LATER_FIELDS:
            if isinstance(value := self.bd.get_attr_or_prop(name), IntegerAttr):
                self.values[name] = value.value.data
        if lacking := sorted(self.values.keys() - self.fields.keys()):
            raise self.bd.error(f"needs the field `{lacking[0]}`, which BDs of {self.tile} lack")
        return pack(self.bd, self.fields, self.values, self.tile.kind.bd_words)

    def _in_words(self, elements: int, what: str) -> int:
        words, rest = divmod(elements * self.element_bytes, WORD_BYTES)
        if rest:
            raise self.bd.error(
                f"has a {what} of {elements * self.element_bytes} bytes, "
                "but a DMA counts whole 32-bit words"
            )
        return words

    def _word_address(self, address: int) -> int:
        if address % WORD_BYTES:
            raise self.bd.error(f"starts at byte {address:#x}, which is not a word boundary")
        return address // WORD_BYTES

    def _window(self, user: Op, what: str, owner: hw.Tile) -> int:
        """Which of the tiles that this DMA sees `owner` is, counted from the west."""
        if owner.row != self.tile.row or abs(owner.col - self.tile.col) > self.reach:
            raise user.error(f"uses a {what} of {owner}, which the DMA of {self.tile} cannot reach")
        return owner.col - self.tile.col + self.reach

    def _host_address(self) -> None:
        buffer = defined_by(self.bd, self.bd.buffer, aie.ExternalBuffer)
        start = (buffer.address or 0) + self.bd.offset_elems() * self.element_bytes
        high, low = divmod(self._word_address(start), self.fields["address_low"].max + 1)
        self.values |= {"address_low": low, "address_high": high}

    def _local_address(self) -> None:
        buffer = defined_by(self.bd, self.bd.buffer, aie.Buffer)
        owner = self.design.tile_of(buffer)
        window = self._window(self.bd, "buffer", owner)
        start = storage.buffer_address(buffer) + self.bd.offset_elems() * self.element_bytes
        start += window * owner.kind.memory_bytes
        end = (2 * self.reach + 1) * owner.kind.memory_bytes
        if not 0 <= start < end:
            raise self.bd.error(f"starts at {start:#x}, but {self.tile} sees memory up to {end:#x}")
        self.values["address"] = self._word_address(start)

    def _burst(self) -> None:
        bursts = self.design.target.burst_bytes
        if self.tile.kind is hw.SHIM or self.bd.burst_length:
            wanted = self.bd.burst_length or max(bursts)
            if wanted not in bursts:
                raise self.bd.error(
                    f"has burst_length {wanted}, but {self.design.target.family} has "
                    f"{', '.join(map(str, bursts))}"
                )
            self.values["burst"] = bursts.index(wanted)

    def _dimensions(self) -> None:
        dims = self.bd.dims()[::-1]
        if dims and f"d{len(dims) - 1}_step" not in self.fields:
            most = sum(f"d{axis}_step" in self.fields for axis in range(len(dims)))
            raise self.bd.error(f"has {len(dims)} dimensions, but BDs of {self.tile} have {most}")
        for axis, (size, stride) in enumerate(dims):
            if size < 0 or stride < 0:
                raise self.bd.error("cannot have a negative size or stride")
            if axis == 0:
                if stride > 1 and size > 1 and self.element_bytes != WORD_BYTES:
                    raise self.bd.error("needs an innermost stride of 1 unless elements are 32-bit")
                wrap, step = self._in_words(size, "innermost size"), stride
            elif size > 1:
                wrap, step = size, self._in_words(stride, "stride")
            else:
                wrap, step = size, stride * self.element_bytes // WORD_BYTES
            self.values[f"d{axis}_step"] = max(step, 1) - 1
            if field := self.fields.get(f"d{axis}_wrap"):
                # One more than the field holds is stored as 0, which means that it never wraps.
                endless = wrap == field.max + 1 and self._need_not_wrap(dims, axis)
                self.values[f"d{axis}_wrap"] = 0 if endless else wrap

    def _need_not_wrap(self, dims: list[tuple[int, int]], axis: int) -> bool:
        """Whether the outer dimensions only carry on where this one would."""
        size, stride = dims[axis]
        end = size * stride
        for size, stride in dims[axis + 1 :]:
            if size > 1 and stride != end:
                return False
            end *= size
        return not self.bd.pad_dimensions

    def _padding(self) -> None:
        paddings = self.bd.pad_dimensions.data if self.bd.pad_dimensions else ()
        if paddings and len(paddings) != len(self.bd.dims()):
            raise self.bd.error("needs one padding for each of its dimensions")
        for axis, padding in enumerate(reversed(paddings)):
            for side, count in zip(("before", "after"), padding.data, strict=True):
                if count:
                    words = self._in_words(count, "padding") if axis == 0 else count
                    self.values[f"d{axis}_pad_{side}"] = words

    def _iteration(self) -> None:
        size, stride, current = self.bd.iteration.data if self.bd.iteration else (0, 0, 0)
        if size > 1 and stride > 0:
            self.values |= {
                "iteration_wrap": size - 1,
                "iteration_step": self._in_words(stride, "iteration stride") - 1,
                "iteration_current": current,
            }

    def _packet(self) -> None:
        headers = [(op.packet_type, op.packet_id) for op in self.ops if isinstance(op, DmaBdPacket)]
        if self.bd.packet:
            headers.insert(0, (self.bd.packet.data[0], self.bd.packet.data[1]))
        if headers:
            if not self.len_elems:
                raise self.bd.error("cannot send a packet of length 0")
            self.values |= {"packet": 1, "packet_type": headers[0][0], "packet_id": headers[0][1]}

    def _locks(self) -> None:
        for use in (op for op in self.ops if isinstance(op, aie.AnyUseLock)):
            role = "release" if use.action == "Release" else "acquire"
            if f"{role}_value" in self.values:
                raise use.error(f"is the second {role} in its block, but a BD has one")
            lock = defined_by(use, use.lock, aie.Lock)
            owner = self.design.tile_of(lock)
            number = self._window(use, "lock", owner) * len(owner.kind.lock_offsets)
            number += storage.lock_id(lock, owner)
            self.values[f"{role}_id"] = number
            self.values[f"{role}_value"] = self._lock_value(use, self.fields[f"{role}_value"])
            # A BD with one of the two names the same lock for both; a value of 0 does nothing.
            self.values.setdefault("acquire_id", number)
            self.values.setdefault("release_id", number)
            if role == "acquire":
                self.values["acquire"] = int(use.acq_en)

    @staticmethod
    def _lock_value(use: aie.AnyUseLock, field: hw.Field) -> int:
        """In two's complement; the hardware reads a negative acquire as "at least"."""
        value = use.constant("value")
        if value is None:
            if getattr(use, "value", None) is not None:
                raise use.error("needs a constant value in a BD")
            value = 1
        value -= value >> 31 << 32
        stored = -value if use.action == "AcquireGreaterEqual" else value
        half = 1 << field.bits - 1
        if not -half <= stored < half:
            raise use.error(f"needs {stored} in a field that holds {-half} to {half - 1}")
        return stored % (2 * half)
