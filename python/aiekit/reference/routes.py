"""Where the switches' registers send data, traced apart from the native code."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from aiekit import hw
from aiekit.hw import switches
from aiekit.hw.switches import MASTER_FIELDS, SLAVE_FIELDS, SLOT_FIELDS, SWITCHES, Port
from aiekit.txn.design.parts import Endpoint

_ANY_PACKET = frozenset(range(SLOT_FIELDS["value"].max + 1))
_FACING = {"East": "West", "West": "East", "North": "South", "South": "North"}
_SELECTORS = {"MM2S": switches.MUX_SELECTORS, "S2MM": switches.DEMUX_SELECTORS}


class Route(NamedTuple):
    source: Endpoint
    sink: Endpoint
    packet_ids: frozenset[int] | None
    """None for a circuit."""
    keeps_header: bool


def trace(registers: Counter[int]) -> list[Route]:
    """Every route that arrives, in an array with these words by address."""
    return [
        route
        for tile in sorted({hw.Tile.split(address)[0] for address in registers})
        for port in SWITCHES[tile.kind].slaves
        if (source := _end(registers, tile, port, "MM2S"))
        for route in _follow(registers, Route(source, source, None, True), [(tile, port)])
    ]


def _end(registers: Counter[int], tile: hw.Tile, port: Port, direction: str) -> Endpoint | None:
    """What lies behind a port, unless that is a switch or a mux that is set otherwise."""
    if port.bundle == "DMA":
        return Endpoint(tile, f"{direction}{port.channel}")
    if tile.kind is hw.SHIM and port.bundle == "South":
        if port.channel in (selectors := _SELECTORS[direction]):
            offset, selector = selectors[port.channel]
            joined = selector.of(registers[tile.address(offset)]) == switches.SELECT_DMA
            channel = list(selectors).index(port.channel)
            return Endpoint(tile, f"{direction}{channel}") if joined else None
    elif port.bundle in (*_FACING, "FIFO"):
        return None
    return Endpoint(tile, f"{port.bundle}{port.channel}")


def _follow(
    registers: Counter[int], route: Route, entered: list[tuple[hw.Tile, Port]]
) -> Iterator[Route]:
    tile, slave = entered[-1]
    for master, onward in _through_switch(registers, route, tile, slave):
        if sink := _end(registers, tile, master, "S2MM"):
            yield onward._replace(sink=sink)
            continue
        cols, rows = switches.SIDES.get(master.bundle, (0, 0))
        there = hw.Tile(tile.col + cols, tile.row + rows)
        step = there, Port(_FACING.get(master.bundle, master.bundle), master.channel)
        if min(there) >= 0 and step not in entered:
            yield from _follow(registers, onward, [*entered, step])


def _through_switch(
    registers: Counter[int], route: Route, tile: hw.Tile, slave: Port
) -> Iterator[tuple[Port, Route]]:
    switch = SWITCHES[tile.kind]

    def read(offset: int, fields: dict[str, hw.Field]) -> dict[str, int]:
        return {name: field.of(registers[tile.address(offset)]) for name, field in fields.items()}

    if slave not in switch.slaves:
        return
    if not (inlet := read(switch.slaves[slave], SLAVE_FIELDS))["enable"]:
        return
    rules = [read(offset, SLOT_FIELDS) for offset in switch.slots[slave]]
    for master, offset in switch.masters.items():
        outlet = read(offset, MASTER_FIELDS)
        if not outlet["enable"] or outlet["packet"] != inlet["packet"]:
            continue
        if not outlet["packet"]:
            if outlet["slave"] == list(switch.slaves).index(slave):
                yield master, route
        elif ids := frozenset(
            id for id in route.packet_ids or _ANY_PACKET if _takes(outlet, rules, id)
        ):
            keeps_header = route.keeps_header and not outlet["drop_header"]
            yield master, route._replace(packet_ids=ids, keeps_header=keeps_header)


def _takes(outlet: dict[str, int], rules: list[dict[str, int]], packet_id: int) -> bool:
    """The first rule that matches a packet decides its arbiter and its select."""
    for rule in rules:
        if rule["enable"] and packet_id & rule["mask"] == rule["value"] & rule["mask"]:
            return rule["arbiter"] == outlet["arbiter"] and bool(
                outlet["msels"] >> rule["msel"] & 1
            )
    return False
