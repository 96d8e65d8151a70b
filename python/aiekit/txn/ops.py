"""The ops of a stream as small immutable objects: `Stream.ops` gives them, `Builder.append` takes
them. Names and fields are those of the assembler text."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import ClassVar

from aiekit._native.txn import OPCODES

__all__ = [
    "AddressPatch",
    "BlockWrite",
    "CreateScratchpad",
    "Custom",
    "LoadPdi",
    "LoadPmStart",
    "MaskPoll32",
    "MaskPoll32Busy",
    "MaskWrite32",
    "MergeSync",
    "Noop",
    "Op",
    "Opcode",
    "Preempt",
    "ReadRegs",
    "RecordTimer",
    "Sync",
    "UpdateReg",
    "UpdateScratch",
    "UpdateStateTable",
    "Write32",
]

Opcode = IntEnum("Opcode", OPCODES)  # type: ignore[misc]
Opcode.__doc__ = "The reference encoder's `TXN_OPC_` constants, without that prefix."


@dataclass(frozen=True, kw_only=True)
class Op:
    """Any op. Two are equal if their fields are, whatever their place and padding."""

    name: ClassVar[str]
    index: int | None = field(default=None, compare=False, repr=False)
    offset: int | None = field(default=None, compare=False, repr=False)
    """In bytes from the start of the stream."""
    op_size: int | None = field(default=None, compare=False, repr=False)
    """The size in bytes, if it is not the usual one."""
    padding: tuple[tuple[int, int], ...] = field(default=(), compare=False, repr=False)
    """The index of each word that has bits set outside the fields, and those bits."""


@dataclass(frozen=True)
class Write32(Op):
    """Write one word."""

    name = "write32"
    addr: int
    val: int


@dataclass(frozen=True)
class BlockWrite(Op):
    """The tile is the one in `addr`; `col` and `row` repeat it, or hold anything."""

    name = "blockwrite"
    addr: int
    data: tuple[int, ...]
    col: int = 0
    row: int = 0


@dataclass(frozen=True)
class MaskWrite32(Op):
    """`reg = reg & ~mask | val`."""

    name = "maskwrite32"
    addr: int
    val: int
    mask: int


@dataclass(frozen=True)
class MaskPoll32(Op):
    """Waits until `reg & mask == val`."""

    name = "maskpoll32"
    addr: int
    val: int
    mask: int


@dataclass(frozen=True)
class MaskPoll32Busy(MaskPoll32):
    """The busy-waiting form of `MaskPoll32`."""

    name = "maskpoll32_busy"


@dataclass(frozen=True)
class Sync(Op):
    """Takes a channel's oldest task-completion token. Direction 0 is S2MM and 1 is MM2S."""

    name = "sync"
    col: int
    row: int
    direction: int
    channel: int
    ncol: int = 1
    nrow: int = 1


@dataclass(frozen=True)
class AddressPatch(Op):
    """Sets a shim BD's address to that of host buffer `arg_idx`, plus `arg_plus` bytes."""

    name = "address_patch"
    addr: int
    arg_idx: int
    arg_plus: int
    action: int = 0


@dataclass(frozen=True)
class LoadPdi(Op):
    """Reset the array and apply a PDI, unless that PDI was the last one loaded."""

    name = "load_pdi"
    id: int
    size: int = 0
    addr: int = 0


@dataclass(frozen=True)
class Preempt(Op):
    """Levels: 0 none, 1 mem tile, 2 AIE tile, 3 AIE registers."""

    name = "preempt"
    level: int


@dataclass(frozen=True)
class Noop(Op):
    """Do nothing."""

    name = "noop"


@dataclass(frozen=True)
class LoadPmStart(Op):
    """The next `count` ops load program memory."""

    name = "load_pm_start"
    count: int
    id: int


@dataclass(frozen=True)
class CreateScratchpad(Op):
    """Usage 0 is a state table."""

    name = "create_scratchpad"
    size: int
    usage: int = 0
    host_offset: int = 0


@dataclass(frozen=True)
class UpdateStateTable(Op):
    """Functions: 0 multiply, 1 increment, 2 decrement."""

    name = "update_state_table"
    entry: int
    function: int
    argument: int


@dataclass(frozen=True)
class UpdateReg(Op):
    """Adds `function(table[entry], argument)` to the 48-bit value at `addr`."""

    name = "update_reg"
    addr: int
    entry: int
    function: int
    argument: int


@dataclass(frozen=True)
class UpdateScratch(Op):
    """An op without fields, whose effect no source documents."""

    name = "update_scratch"


@dataclass(frozen=True)
class ReadRegs(Op):
    """`data` holds 64-bit addresses, low word first."""

    name = "read_regs"
    data: tuple[int, ...]


@dataclass(frozen=True)
class RecordTimer(Op):
    """Record the time under an id."""

    name = "record_timer"
    id: int


@dataclass(frozen=True)
class MergeSync(Op):
    """Wait for a number of tokens from a number of columns, as vendor streams do."""

    name = "merge_sync"
    tokens: int
    cols: int


@dataclass(frozen=True)
class Custom(Op):
    """An op from 133 to 255, whose meaning is not documented."""

    name = "custom"
    opcode: int
    data: tuple[int, ...] = ()
