"""The aiex ops that a runtime sequence is written in: tasks, chains, resets and calls."""

from __future__ import annotations

from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import (
    implied_prop,
    operand,
    operands,
    optional_operand,
    optional_prop,
    prop,
    region,
    result,
)
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.declare.type_rules import INTEGER
from aiekit.ir.dialects.aie.aie import Spelled
from aiekit.ir.dialects.aie.aie_attributes import DMA_DIRECTION, PACKET
from aiekit.ir.dialects.aie.reconfig import EXPAND_MODE
from aiekit.ir.values.attributes import INDEX

_CALL = "$symbol($args) : (type($args))"
_CHANNEL = "$tile, $direction, $channel"
_REPEAT = "` repeat $repeats : type($repeats)`"


class OnChannel(Op):
    tile = operand(INDEX)
    direction = prop(DMA_DIRECTION)
    channel = prop(kinds.I32)


class Task(Op):
    """Its result names the task. It runs `repeat_count` more times than once."""

    issue_token = implied_prop(kinds.BOOL, False)
    repeat_count = implied_prop(kinds.I32, 0)
    result = result(INDEX)


class TaskWithBody(Task):
    """Each block of its body is one BD, but for an entry block that only leads into a ring."""

    body = region()

    def given(self, field: str) -> SSAValue | None:
        """The operand `repeats` or `bd_id`, if this spelling has it and it is there."""
        found: SSAValue | None = getattr(self, field, None)
        return found

    def check(self, symbols: Symbols) -> None:
        for block in list(self.body.blocks)[1:]:
            if block.first_use is None and isinstance(last := block.last_op, Op):
                raise last.error("ends a block that no 'aie.next_bd' leads to")


class AnyConfigureTask(TaskWithBody, OnChannel):
    lowered_by = "aie-dma-tasks-to-npu"
    packet = optional_prop(PACKET)


class ConfigureTask(AnyConfigureTask):
    name = "aiex.dma_configure_task"
    syntax = f"({_CHANNEL}`, $packet`){_REPEAT}` bd_id $bd_id : type($bd_id)` $body attr-dict"
    repeats = optional_operand(INTEGER)
    bd_id = optional_operand(i32)


class OldConfigureTask(AnyConfigureTask):
    """From before it had optional operands. It stays generic: its syntax would read as today's."""

    name = ConfigureTask.name


class ConfigureTaskFor(TaskWithBody):
    name = "aiex.dma_configure_task_for"
    syntax = f"$alloc{_REPEAT} $body attr-dict"
    lowered_by = "aie-substitute-shim-dma-allocations"
    alloc = prop(kinds.NESTED_SYMBOL)
    repeats = optional_operand(INTEGER)


class AnyStartChain(Task):
    lowered_by = "aie-materialize-bd-chains"
    symbol = prop(kinds.SYMBOL)
    args = operands()


class StartChain(OnChannel, AnyStartChain):
    name = "aiex.dma_start_bd_chain"
    syntax = f"{_CALL} on ({_CHANNEL}) attr-dict"


class StartChainFor(AnyStartChain):
    name = "aiex.dma_start_bd_chain_for"
    syntax = f"{_CALL} for $alloc attr-dict"
    alloc = prop(kinds.SYMBOL)


class TaskUse(Op):
    syntax = "($task) attr-dict"
    lowered_by = "aie-dma-tasks-to-npu"
    task = operand(INDEX)


class StartTask(TaskUse):
    name = "aiex.dma_start_task"
    syntax = f"($task){_REPEAT} attr-dict"
    repeats = optional_operand(INTEGER)


class AwaitTask(TaskUse):
    name = "aiex.dma_await_task"


class FreeTask(TaskUse):
    name = "aiex.dma_free_task"
    lowered_by = "aie-assign-runtime-sequence-bd-ids"


class ChannelReset(OnChannel):
    name = "aiex.dma_channel_reset"
    syntax = f"({_CHANNEL}) attr-dict"
    lowered_by = "aie-lower-dma-channel-reset"


class ChannelResetFor(Op):
    name = "aiex.dma_channel_reset_for"
    syntax = "($objfifo) attr-dict"
    lowered_by = ChannelReset.lowered_by
    objfifo = prop(kinds.SYMBOL)


class CoreReset(Op):
    name = "aiex.core_reset"
    syntax = "($tile) attr-dict"
    lowered_by = "aie-lower-core-reset"
    tile = operand(INDEX)


class AnySetLock(Spelled):
    """`constant` gives its `value`."""

    syntax = "($lock, $value) attr-dict"
    lowered_by = "aie-lower-set-lock"
    lock = operand(INDEX)


class SetLock(AnySetLock):
    name = "aiex.set_lock"
    value = prop(kinds.I32)


class LaterSetLock(AnySetLock):
    name = SetLock.name
    value = operand(i32)


class Configure(Op):
    name = "aiex.configure"
    syntax = "$symbol $body attr-dict"
    lowered_by = "aie-materialize-runtime-sequences"
    needs_terminator = False
    symbol = prop(kinds.SYMBOL)
    expand_mode = optional_prop(EXPAND_MODE)
    body = region()


class Run(Op):
    """Calls a sequence of the device that the `Configure` around it names."""

    name = "aiex.run"
    syntax = f"{_CALL} attr-dict"
    lowered_by = Configure.lowered_by
    symbol = prop(kinds.SYMBOL, key="runtime_sequence_symbol")
    args = operands()
