"""The writes that load, reset, start and stop cores, and that link their cascades."""

import os
from pathlib import Path

from aiekit import hw
from aiekit.config.device.design import Design
from aiekit.config.device.elf import ElfError, load_elf
from aiekit.config.device.writes import Writes, pack_word
from aiekit.hw import cores
from aiekit.hw.tiles import CHANNEL_RESET
from aiekit.ir.dialects.aie import aie

_WHERE = "; a relative elf_file is looked for in elf-dir, or else beside the input"


def _cores(design: Design) -> list[tuple[aie.Tile, aie.Core, hw.Tile]]:
    """In the order of their `aie.tile` ops."""
    by_place: dict[hw.Tile, aie.Core] = {}
    for core in design.all(aie.Core):
        tile = design.tile_of(core, hw.CORE)
        if (first := by_place.setdefault(tile, core)) is not core:
            raise core.error(f"is the second core of {tile}").note(first, "the first is here")
    by_tile = {core.tile.owner: core for core in by_place.values()}
    return [
        (op, by_tile[op], design.tile_of(by_tile[op]))
        for op in design.all(aie.Tile)
        if op in by_tile
    ]


def load_programs(design: Design, elf_dir: Path, writes: Writes) -> None:
    """Each ELF goes in with its core stopped and the tile's DMA channels held in reset."""
    for _, core, tile in _cores(design):
        if core.elf_file is None:
            continue
        s2mm, mm2s = hw.CORE.control_offsets
        channels = [tile.address(offset) for offset in mm2s + s2mm]
        writes.bits(tile.address(cores.CONTROL_OFFSET), 0, cores.ENABLE, None)
        for channel in channels:
            writes.bits(channel, CHANNEL_RESET, CHANNEL_RESET, None)
        path = elf_dir / core.elf_file
        try:
            load_elf(path, design.target, tile, writes)
        except ElfError as error:
            hint = "" if os.path.lexists(path) else _WHERE
            raise core.error(f"names the ELF file '{path}', which {error}{hint}") from error
        for channel in channels:
            writes.bits(channel, 0, CHANNEL_RESET, None)


def reset_cores(design: Design, writes: Writes) -> None:
    """Pulse each core's reset, and zero its tile's locks."""
    for origin, _, tile in _cores(design):
        for value in (cores.RESET, 0):
            writes.bits(tile.address(cores.CONTROL_OFFSET), value, cores.RESET, origin)
        for offset in hw.CORE.lock_offsets:
            writes.word(tile.address(offset), 0, origin)


def start_cores(design: Design, writes: Writes) -> None:
    for _, core, tile in _cores(design):
        writes.bits(tile.address(cores.CONTROL_OFFSET), cores.ENABLE, cores.ENABLE, core)


def stop_cores(design: Design, writes: Writes) -> None:
    for core in design.all(aie.Core):
        control = design.tile_of(core, hw.CORE).address(cores.CONTROL_OFFSET)
        writes.bits(control, 0, cores.ENABLE, core)


def link_cascades(design: Design, writes: Writes) -> None:
    for op in design.all(aie.ConfigureCascade):
        tile = design.tile_of(op, hw.CORE)
        if op.input_dir not in cores.CASCADE_INPUTS or op.output_dir not in cores.CASCADE_OUTPUTS:
            raise op.error(
                f"needs an input from {' or '.join(cores.CASCADE_INPUTS)} "
                f"and an output to {' or '.join(cores.CASCADE_OUTPUTS)}"
            )
        value = pack_word(
            op,
            cores.CASCADE_FIELDS,
            input=cores.CASCADE_INPUTS.index(op.input_dir),
            output=cores.CASCADE_OUTPUTS.index(op.output_dir),
        )
        writes.word(tile.address(cores.CASCADE_OFFSET), value, op)
