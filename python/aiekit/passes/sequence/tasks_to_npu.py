"""`--aie-dma-tasks-to-npu`."""

from collections import Counter
from dataclasses import dataclass
from math import prod
from typing import Any

from aiekit import hw
from aiekit.config.device import storage
from aiekit.config.device.design import defined_by
from aiekit.config.device.writes import WORD_BYTES
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import AnyDmaBd
from aiekit.ir.dialects.aie.aiex_dma import writebd_of
from aiekit.ir.dialects.aie.aiex_tasks import AnyConfigureTask, AwaitTask, StartTask, TaskUse
from aiekit.ir.dialects.mlir.arith import constant_value
from aiekit.ir.editing import erase
from aiekit.ir.nesting import descendants
from aiekit.ir.rewrite.arithmetic import signed
from aiekit.passes.sequence import descriptors
from aiekit.passes.sequence.buffers import add_parameter, elem_bytes_of, host_buffer, patch_address
from aiekit.passes.sequence.host import Host, SequencePass, bd_address
from aiekit.passes.sequence.tasks import Link, chain_of, head_of, task_of
from aiekit.txn.build.decomposition import SLOTS, in_slots

_NOT_IN_TASKS = ("iteration", "axcache", "out_of_order_id")


@dataclass(frozen=True)
class TasksToNpu(SequencePass):
    """Turn tasks into BD writes, address patches, queue pushes and syncs."""

    def lower(self, sequence: aie.RuntimeSequence, host: Host) -> None:
        ops = descendants(sequence, Op)
        runs: Counter[Op] = Counter()
        for op in ops:
            if isinstance(op, StartTask):
                task = task_of(op)
                runs[task] += _start(op, task, host)
            elif isinstance(op, AwaitTask):
                _wait(op, host)
        for op in ops:
            if isinstance(op, AnyConfigureTask):
                _configure(op, runs[op], host)


def _given(user: Op, value: Any, what: str) -> int | None:
    """The number in an optional operand."""
    if value is None:
        return None
    if (number := constant_value(value)) is None:
        raise user.error(f"needs a constant {what}")
    return number


def _id_of(user: Op, task: AnyConfigureTask, bd: AnyDmaBd | None) -> int:
    number = _given(task, task.given("bd_id"), "bd_id")
    number = bd.bd_id if number is None and bd is not None else number
    if number is None:
        raise user.error("needs a BD with an id; run --aie-assign-runtime-sequence-bd-ids first")
    return number


def _start(op: StartTask, task: AnyConfigureTask, host: Host) -> int:
    """Returns how often it runs the task."""
    tile, head = host.tile(op, task.tile), head_of(task)
    first = next((bd for bd in (head.ops if head else ()) if isinstance(bd, AnyDmaBd)), None)
    repeats = _given(op, op.repeats or task.given("repeats"), "repeat count")
    repeats = task.repeat_count if repeats is None else repeats
    most = tile.kind.queue_fields["repeat"].max
    if not 0 <= repeats <= most:
        raise op.error(f"repeats its task {repeats} times, but a queue takes 0 to {most}")
    number = _id_of(op, task, first)
    host.emitter(op).push(
        tile, task.direction, task.channel, number, repeats, token=task.issue_token
    )
    erase(op)
    return repeats + 1


def _wait(op: AwaitTask, host: Host) -> None:
    task = task_of(op)
    if not task.issue_token:
        error = op.error("would block forever, as its task issues no token")
        raise error.note(task, "give it `issue_token = true`")
    host.emitter(op).sync(host.tile(op, task.tile), task.direction, task.channel)
    erase(op)


def _configure(task: AnyConfigureTask, runs: int, host: Host) -> None:
    tile = host.tile(task, task.tile)
    if use := task.result.first_use:
        user = use.operation
        step = f"; run --{user.lowered_by} first" if isinstance(user, TaskUse) else ""
        raise task.error(f"is still in use{step}").note(user, "here")
    chain = chain_of(task)
    if len(chain) > 1 and task.given("bd_id"):
        raise task.error("has one bd_id for several BDs")
    ids = {block: _id_of(link.bd, task, link.bd) for block, link in chain.items()}
    for block, link in chain.items():
        following = link.bd.next_bd_id
        if link.following is not None:
            if following is not None:
                raise link.bd.error("has both a next_bd_id and an 'aie.next_bd'")
            following = ids[link.following]
        bd = _Bd(task, link, tile, host)
        bd.write(ids[block], following)
        size, stride = in_slots(bd.dims)[0]
        if stride and 0 < runs < size and any(each.following is None for each in chain.values()):
            host.warn(
                link.bd,
                f"moves only {runs} of the {size} blocks of its fourth dimension, one in each run; "
                f"all would take a repeat_count of {size - 1}",
            )
    erase(task)


class _Bd:
    def __init__(self, task: AnyConfigureTask, link: Link, tile: hw.Tile, host: Host) -> None:
        self.task = task
        self.bd = link.bd
        self.locks = link.locks
        self.tile = tile
        self.host = host
        self.emit = host.emitter(task, link.bd)
        self.elem_bytes = elem_bytes_of(link.bd, link.bd.buffer)
        self.dims = link.bd.dims()

    def write(self, number: int, following: int | None) -> None:
        bd, tile = self.bd, self.tile
        register = bd_address(bd, tile, number) + descriptors.address_field(tile).word * WORD_BYTES
        offset_bytes = WORD_BYTES * self._words("an offset", bd.offset_elems())
        if not -(1 << 31) <= offset_bytes < 1 << 32:
            raise bd.error(f"has an offset of {offset_bytes} bytes, which 32 bits cannot hold")
        packet = bd.packet or self.task.packet
        numbers = descriptors.writebd_numbers(
            bd,
            tile,
            self.host,
            **self._pattern(),
            **self._locks(),
            padding=self._padding(),
            packet=packet and packet.data,
            next_bd=following,
            burst_bytes=bd.burst_length,
        )
        numbers.update(bd_id=number, buffer_offset=offset_bytes)
        if tile.kind is hw.MEM and len(self.dims) > 2:
            numbers["d2_size"] = self.dims[2][0]  # as upstream prints it; no BD stores it
        self.emit.add(writebd_of(numbers))
        self._address(register, offset_bytes)
        add_parameter(self.emit, bd, register, self.elem_bytes)

    def _words(self, what: str, elements: int) -> int:
        return descriptors.in_words(self.bd, what, elements, self.elem_bytes)

    def _pattern(self) -> dict[str, Any]:
        bd = self.bd
        for name in _NOT_IN_TASKS:
            if bd.get_attr_or_prop(name) is not None:
                raise bd.error(f"has `{name}`, which the BD of a task cannot have")
        if len(self.dims) > SLOTS:
            raise bd.error(f"has {len(self.dims)} dimensions, but a task's BD has up to {SLOTS}")
        length = bd.length()
        if length < 1:
            raise bd.error(f"has a length of {length}, but a length must be positive")
        words = self._words("a length", length)
        fields = descriptors.layout(
            bd, self.dims or [(length, 1)], self.elem_bytes, self.tile, self.host
        )
        if fields["length"] != words:
            raise bd.error(
                f"has a length of {length} elements, but its three innermost dimensions move "
                f"{prod(size for size, _ in self.dims[-3:])}; a length leaves out the fourth "
                "dimension and any padding"
            )
        return fields

    def _padding(self) -> list[tuple[int, ...]]:
        bd = self.bd
        if bd.pad_dimensions is None:
            return []
        pads = [pad.data for pad in bd.pad_dimensions.data]
        if self.tile.kind is not hw.MEM or self.task.direction != "MM2S":
            raise bd.error("has padding, which only the MM2S channels of a mem tile add")
        if not 0 < len(pads) <= len(self.dims):
            raise bd.error("needs a size and a stride for each dimension that it pads")
        if any(map(any, pads[:-3])):
            raise bd.error("cannot pad its fourth dimension, which is the iteration")
        if any(count * self.elem_bytes % WORD_BYTES for count in pads[-1]):
            self.host.doubt(bd, "pads by part of a 32-bit word, but a DMA pads by whole ones")
        else:
            pads[-1] = tuple(self._words("a padding", count) for count in pads[-1])
        if any(map(any, pads)):
            self.host.warn(
                bd,
                "gets a length without its padding, as upstream gives a task, although a device's "
                "own BDs count it in; the transfer may end early",
            )
        return [(0, 0), (0, 0), *pads][-3:]

    def _window(self, user: Op, owner: aie.Buffer | aie.Lock, what: str) -> int:
        there = self.host.tile(user, owner.tile)
        window = self.tile.window(there)
        if window is None:
            self.host.doubt(user, f"uses a {what} of {there}, which {self.tile} cannot reach")
        return window or 0

    def _locks(self) -> dict[str, tuple[int, int]]:
        found = {}
        for role, use in zip(("acquire", "release"), self.locks, strict=False):
            lock, value = defined_by(use, use.lock, aie.Lock), use.constant("value")
            if value is None and getattr(use, "value", None) is not None:
                raise use.error("needs a constant value in a BD")
            if lock.lock_id is None:
                self.host.doubt(
                    use, "needs a lock with an id; run upstream's --aie-assign-lock-ids"
                )
            elif use.acq_en or role == "release":
                number = storage.lock_id(lock, self.host.tile(use, lock.tile))
                number += self._window(use, lock, "lock") * len(self.tile.kind.lock_offsets)
                value = 1 if value is None else signed(value, 32)
                found[role] = number, -value if use.action == "AcquireGreaterEqual" else value
        return found

    def _address(self, register: int, offset_bytes: int) -> None:
        bd, tile, buffer = self.bd, self.tile, self.bd.buffer.owner
        if isinstance(buffer, aie.Buffer):
            self._local_address(register, buffer, offset_bytes)
        elif (argument := host_buffer(bd, bd.buffer, self.host)) is None:
            raise bd.error("needs an 'aie.buffer', or an argument of the sequence or a view of one")
        elif tile.kind is not hw.SHIM:
            raise bd.error(f"is on {tile}, but only a shim reaches the host's buffers")
        else:
            patch_address(self.emit, register, argument, offset_bytes)

    def _local_address(self, register: int, buffer: aie.Buffer, offset_bytes: int) -> None:
        bd, kind = self.bd, self.tile.kind
        if buffer.address is None:
            raise bd.error(
                "needs a buffer with an address; run upstream's --aie-assign-buffer-addresses first"
            )
        address = buffer.address + offset_bytes
        if kind is hw.SHIM:
            self.host.doubt(bd, "is on a shim, which reaches only the host's buffers")
            self.emit.write(register, address)
            return
        if address % WORD_BYTES:
            self.host.doubt(bd, f"starts at byte {address:#x}, which is not a word boundary")
        last = sum((size - 1) * stride for size, stride in self.dims or [(bd.length(), 1)])
        size = storage.element_count(bd, buffer.result.type)
        if not 0 <= bd.offset_elems() < size - last:
            self.host.warn(bd, f"reaches element {bd.offset_elems() + last} of a buffer of {size}")
        base = self._window(bd, buffer, "buffer") * kind.memory_bytes
        if base and self.host.target(bd).family == "npu1":
            self.host.warn(
                bd,
                f"gets the address {address:#x}, as upstream gives a task on npu1, although a "
                f"device's own BDs reach this buffer at {base + address:#x}",
            )
            base = 0
        field, words = descriptors.address_field(self.tile), (base + address) // WORD_BYTES
        if not 0 <= address < kind.memory_bytes or words > field.max:
            self.host.doubt(bd, f"starts at {address:#x}, outside the memory of {self.tile}")
        self.emit.mask_write(register, words << field.lsb, field.max << field.lsb)
