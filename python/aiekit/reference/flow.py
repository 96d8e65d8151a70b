"""Runs a stream on a design forwards, one BD at a time, to see which wait never ends.

The native check works backwards from each wait and multiplies its way through rings of BDs. This
shares only the hardware's tables with it. A running core makes the locks that it can reach always
available, and its stream ports always ready.
"""

from collections import Counter, deque
from dataclasses import dataclass, field

from aiekit import hw, txn
from aiekit.errors import Error
from aiekit.hw import cores
from aiekit.hw.registers import signed_lock_value
from aiekit.hw.tiles import CHANNEL_RESET, DIRECTIONS, MAX_LOCK_VALUE
from aiekit.reference.routes import Route, trace
from aiekit.txn import ops
from aiekit.txn.design.parts import Bd, Endpoint, LockUse


@dataclass
class _Channel:
    tasks: deque[tuple[list[Bd], int | None, bool]] = field(default_factory=deque)
    """BDs, where a ring goes on (-1 if it stops at an invalid BD), and whether it gives a token."""
    position: int = 0
    left_words: int | None = None
    tokens: int = 0


def first_endless_wait(
    configuration: txn.Stream, stream: txn.Stream, *, route_words: int = 512
) -> int | None:
    """The index of the first sync that cannot end. A route buffers `route_words` words.

    Polls, loads, control packets and resets of running channels are an `Error`.
    """
    array = _Array(configuration, route_words)
    for op in stream.ops:
        if not isinstance(op, ops.Sync):
            array.apply(op)
        elif not array.wait(Endpoint(hw.Tile(op.col, op.row), _port(op.direction, op.channel))):
            return op.index
    return None


def _port(direction: int, channel: int) -> str:
    return f"{DIRECTIONS[direction]}{channel}"


class _Array:
    def __init__(self, configuration: txn.Stream, route_words: int) -> None:
        self.route_words = route_words
        self.registers: Counter[int] = Counter()
        self.channels: dict[Endpoint, _Channel] = {}
        self.in_flight: Counter[Endpoint] = Counter()
        self.running: set[hw.Tile] = set()
        self.open_tiles: set[hw.Tile] = set()
        for op in configuration.ops:
            self.apply(op)
        self.routes = trace(self.registers)

    def apply(self, op: ops.Op) -> None:
        if isinstance(op, ops.BlockWrite):
            for index, word in enumerate(op.data):
                self._write(op.addr + 4 * index, word)
        elif isinstance(op, ops.MaskWrite32):
            self._write(op.addr, self.registers[op.addr] & ~op.mask | op.val)
        elif isinstance(op, ops.Write32):
            self._write(op.addr, op.val)
        elif not isinstance(op, ops.AddressPatch):
            raise Error(f"the reference does not run {op.name}")

    def _write(self, address: int, word: int) -> None:
        self.registers[address] = word
        tile, offset = hw.Tile.split(address)
        if tile.kind is hw.CORE and offset == cores.CONTROL_OFFSET and word & cores.ENABLE:
            self.running.add(tile)
            seen = (hw.Tile(tile.col + x, tile.row + y) for x, y in cores.DATA_WINDOWS.values())
            self.open_tiles.update(each for each in seen if each.row > 1)
        for direction, queues in enumerate(tile.kind.queue_offsets):
            if offset in queues:
                self._push(Endpoint(tile, _port(direction, queues.index(offset))), word)
            elif offset in (controls := tile.kind.control_offsets[direction]):
                end = Endpoint(tile, _port(direction, controls.index(offset)))
                if word & CHANNEL_RESET and end in self.channels:
                    raise Error("the reference does not reset a running channel")

    def _push(self, end: Endpoint, word: int) -> None:
        task = {name: each.of(word) for name, each in end.tile.kind.queue_fields.items()}
        bds: list[Bd] = []
        following: int | None = task["bd"]
        while following is not None and following not in (ids := [bd.id for bd in bds]):
            if (read := self._bd(end.tile, following)) is None:
                break
            bds.append(read[0])
            following = read[1]
        again = None if following is None else ids.index(following) if following in ids else -1
        runs = task["repeat"] + 1 if again is None else 1
        queue = self.channels.setdefault(end, _Channel()).tasks
        queue.extend((bds, again, task["token"] == 1 and run == runs - 1) for run in range(runs))

    def _bd(self, tile: hw.Tile, id: int) -> tuple[Bd, int | None] | None:
        if id >= len(tile.kind.bd_offsets):
            return None
        base = tile.address(tile.kind.bd_offsets[id])
        bd = {n: f.of(self.registers[base + 4 * f.word]) for n, f in tile.kind.bd_fields.items()}

        def lock(role: str, used: int) -> LockUse | None:
            window, number = divmod(bd[f"{role}_id"], len(tile.kind.lock_offsets))
            owner = hw.Tile(tile.col + window - tile.kind.windows // 2, tile.row)
            return LockUse(owner, number, signed_lock_value(bd[f"{role}_value"])) if used else None

        locks = lock("acquire", bd["acquire"]), lock("release", bd["release_value"])
        made = Bd(id, 4 * bd["length"], *locks, bd["packet_id"] if bd["packet"] else None)
        return (made, bd["next"] if bd["use_next"] else None) if bd["valid"] else None

    def wait(self, end: Endpoint) -> bool:
        """Run until a token comes, and take it, or until a state comes round again."""
        awaited, seen = self.channels.setdefault(end, _Channel()), set()
        group = self._coupled(end)
        locks = sorted({at for each in group for at in self._locks_of(each)})
        while not awaited.tokens:
            state = (
                tuple(
                    (len(c.tasks), c.position, c.left_words)
                    for c in map(self.channels.get, group)
                    if c
                ),
                tuple(self.in_flight[each] for each in group),
                tuple(self.registers[at] for at in locks),
            )
            if state in seen:
                return False
            seen.add(state)
            for each in group:
                self._step(each)
        awaited.tokens -= 1
        return True

    def _locks_of(self, end: Endpoint) -> set[int]:
        tasks = self.channels[end].tasks if end in self.channels else ()
        uses = {use for bds, _, _ in tasks for bd in bds for use in (bd.acquire, bd.release) if use}
        return {_lock_address(use) for use in uses if use.tile not in self.open_tiles}

    def _coupled(self, end: Endpoint) -> list[Endpoint]:
        """The channels that share a route or a lock with `end`, directly or not."""
        group, locks = [end], {each: self._locks_of(each) for each in self.channels}
        for member in group:
            near = [other for other in locks if locks[other] & locks.get(member, set())]
            near += (each for r in self.routes if member in r[:2] for each in (r.source, r.sink))
            group += (each for each in dict.fromkeys(near) if each not in group)
        return group

    def _step(self, end: Endpoint) -> None:
        if not (channel := self.channels.get(end)) or not channel.tasks:
            return
        bds, again, token = channel.tasks[0]
        if channel.position == len(bds):
            return
        bd = bds[channel.position]
        routes = [
            route
            for route in self.routes
            if route.source == end
            and (route.packet_ids is None or bd.packet_id in route.packet_ids)
        ]
        if any(route.sink.port == "TileControl0" for route in routes):
            raise Error("the reference does not run control packets")
        if channel.left_words is None:
            if bd.acquire and bd.acquire.value < 0 and not self._add(bd.acquire):
                return
            channel.left_words = bd.size_bytes // 4
            for route in routes:
                self.in_flight[route.sink] += bd.packet_id is not None and route.keeps_header
        move = self._receive if end.port.startswith("S2MM") else self._send
        channel.left_words -= move(end, routes, channel.left_words)
        if channel.left_words:
            return
        if bd.release:
            self._add(bd.release)
        channel.left_words, channel.position = None, channel.position + 1
        if channel.position == len(bds) and again != -1:
            channel.position = again or 0
            if again is None:
                channel.tasks.popleft()
                channel.tokens += token

    def _add(self, use: LockUse) -> bool:
        if use.tile in self.open_tiles:
            return True
        value = self.registers[_lock_address(use)] + use.value
        if value >= 0:
            self.registers[_lock_address(use)] = min(value, MAX_LOCK_VALUE)
        return value >= 0

    def _is_ready(self, end: Endpoint) -> bool:
        """Whether it is a port that gives or takes any number of words."""
        if end.port == "Core0":
            return end.tile in self.running
        return not end.port.startswith(DIRECTIONS)

    def _receive(self, end: Endpoint, _: list[Route], words: int) -> int:
        if not any(r.sink == end and self._is_ready(r.source) for r in self.routes):
            words = min(words, self.in_flight[end])
        self.in_flight[end] = max(self.in_flight[end] - words, 0)
        return words

    def _send(self, end: Endpoint, routes: list[Route], words: int) -> int:
        sinks = (
            [route.sink for route in routes if not self._is_ready(route.sink)] if routes else [end]
        )
        words = max(min([words, *(self.route_words - self.in_flight[sink] for sink in sinks)]), 0)
        for sink in sinks:
            self.in_flight[sink] += words
        return words


def _lock_address(use: LockUse) -> int:
    return use.tile.address(use.tile.kind.lock_offsets[use.id])
