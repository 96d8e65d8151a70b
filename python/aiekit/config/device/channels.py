"""The writes that fill each DMA's BDs, and that start and reset its channels."""

from typing import NamedTuple

from xdsl.ir import Block, Region

from aiekit import hw
from aiekit.config.device.descriptors import bd_id, bd_of, descriptor_words
from aiekit.config.device.design import Design
from aiekit.config.device.writes import Writes, pack_word, words_to_bytes
from aiekit.hw.register_names import register_named
from aiekit.hw.tiles import CHANNEL_ENABLE, CHANNEL_RESET, DIRECTIONS
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.aie_dma import (
    AnyDmaBd,
    Channel,
    Dma,
    DmaStart,
    Mem,
    MemTileDma,
    ShimDma,
)
from aiekit.ir.nesting import children

_TILE_KINDS: dict[type[aie.TileProgram], hw.TileKind] = {
    Mem: hw.CORE,
    MemTileDma: hw.MEM,
    ShimDma: hw.SHIM,
}


class _Program(NamedTuple):
    tile: hw.Tile
    blocks: list[Block]
    """Those that may hold a BD."""
    starts: list[tuple[Channel, Block | None]]
    """Each with its first block."""


def _programs(design: Design) -> list[_Program]:
    return [
        _program(op, design.tile_of(op, tile_kind))
        for kind, tile_kind in _TILE_KINDS.items()
        for op in design.all(kind)
    ]


def _program(op: aie.TileProgram, tile: hw.Tile) -> _Program:
    dmas = children(op, Dma)
    if not dmas:
        blocks = _in_write_order(op.body)
        starts = [block.last_op for block in blocks if isinstance(block.last_op, DmaStart)]
        return _Program(tile, blocks, [(start, start.dest) for start in starts])
    if mixed := children(op, DmaStart):
        raise mixed[0].error("cannot share a DMA program with 'aie.dma'")
    blocks = [bd.block for dma in dmas for bd in dma.bds]
    return _Program(tile, blocks, [(dma, dma.bds[0].block if dma.bds else None) for dma in dmas])


def _in_write_order(body: Region) -> list[Block]:
    """The reachable blocks, each listed when a depth-first walk first sees it as a successor."""
    stack = [body.first_block] if body.first_block else []
    listed = dict.fromkeys(stack)
    while stack:
        last = stack.pop().last_op
        for successor in last.successors if last else ():
            if successor not in listed:
                listed[successor] = None
                stack.append(successor)
    return list(listed)


def _channel(start: Channel, tile: hw.Tile) -> tuple[int, int]:
    """Its direction's number and its index."""
    count = len(tile.kind.channel_bds)
    if not 0 <= start.channel_index < count:
        raise start.error(
            f"starts channel {start.channel_index}, but {tile} has channels 0 to {count - 1}"
        )
    return DIRECTIONS.index(start.channel_dir), start.channel_index


def start_dmas(design: Design, writes: Writes) -> None:
    for tile, blocks, starts in _programs(design):
        for block in blocks:
            if bd := bd_of(block):
                address = tile.address(tile.kind.bd_offsets[bd_id(bd, tile)])
                writes.block(address, words_to_bytes(descriptor_words(design, tile, block, bd)), bd)
        for start, first in starts:
            bd = bd_of(first) if first else None
            if bd is None:
                raise start.error("needs an 'aie.dma_bd' in its first block")
            _start(design, tile, start, bd, writes)


def _start(design: Design, tile: hw.Tile, start: Channel, bd: AnyDmaBd, writes: Writes) -> None:
    direction, index = _channel(start, tile)
    origin = start if isinstance(start, Dma) else bd
    first, usable = bd_id(bd, tile), tile.kind.channel_bds[index]
    if first not in usable:
        raise bd.error(
            f"has bd_id {first}, but channel {index} of {tile} runs BDs {usable[0]} to {usable[-1]}"
        )
    if start.pad_value:
        name = f"DMA_{start.channel_dir}_{index}_CONSTANT_PAD_VALUE"
        register = register_named(design.target.family, tile.kind, name)
        if register is None:
            raise start.error("has a pad_value, which only MM2S channels of npu2's mem tiles take")
        writes.word(tile.address(register.offset), start.pad_value & 0xFFFF_FFFF, origin)
    # The host learns that its buffer was filled from the token.
    token = int(tile.kind is hw.SHIM and start.channel_dir == "S2MM")
    task = pack_word(
        start, tile.kind.queue_fields, bd=first, repeat=start.repeat_count, token=token
    )
    writes.word(tile.address(tile.kind.queue_offsets[direction][index]), task, origin)
    writes.word(tile.address(tile.kind.control_offsets[direction][index]), CHANNEL_ENABLE, origin)


def reset_channels(design: Design, writes: Writes) -> None:
    """Pulse the reset of each channel that the design starts. Shim channels have none."""
    for tile, _, starts in _programs(design):
        firsts: dict[tuple[int, int], Channel] = {}
        for start, _ in starts if tile.kind is not hw.SHIM else ():
            firsts.setdefault(_channel(start, tile), start)
        for (direction, index), start in firsts.items():
            control = tile.address(tile.kind.control_offsets[direction][index])
            for value in (CHANNEL_RESET, 0):
                writes.bits(control, value, CHANNEL_RESET, start)
