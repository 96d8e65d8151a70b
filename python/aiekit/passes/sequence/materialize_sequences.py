"""`--aie-materialize-runtime-sequences`: `configure` becomes a load, and `run` its callee's ops."""

from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Block, SSAValue

from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.aiex_tasks import Configure, Run
from aiekit.ir.dialects.aie.reconfig import LoadPdi, device_named
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.editing import erase, insert_at_start, insert_before, remove
from aiekit.ir.nesting import children, descendants, enclosing
from aiekit.ir.rewrite.cloning import Cloner, captured, placed_like
from aiekit.ir.rewrite.folding import MOST_OPS, simplify
from aiekit.ir.session import Session
from aiekit.passes.base import Pass
from aiekit.passes.sequence.canonicalize import drop_repeated_loads

_OF_THE_MODULE = ("device_ref", "offset_parameter")
"""The properties that name no symbol of the device."""


@dataclass(frozen=True)
class MaterializeSequences(Pass):
    """Inline each aiex.run, and turn each aiex.configure into a load_pdi and its body."""

    anchor = Module.name

    def apply(self, root: Op, session: Session) -> None:
        materialize(root)


def materialize(module: Op) -> list[Op]:
    """Returns the copies of callees' locks, buffers and other symbols that callers have got."""
    calls = _Calls(module)
    importers: dict[aie.Device, _Importer] = {}
    for sequence in calls.sizes:
        configures = descendants(sequence, Configure)
        if not configures:
            continue
        device = _device_of(sequence)
        if device not in importers:
            importers[device] = _Importer(device)
        # Last first, as upstream, which decides who keeps a name that several have.
        for run, callee in reversed(calls.callees[sequence]):
            importers[device].inline(run, callee)
        _keep_one_scratchpad(sequence)
        for configure in configures:
            _start_with_load(configure)
        simplify(sequence)
        drop_repeated_loads(sequence)
        for configure in configures:
            for op in children(configure, Op):
                remove(op)
                insert_before(configure, op)
            erase(configure)
    return [op for importer in importers.values() for op in importer.imported]


def _device_of(sequence: aie.RuntimeSequence) -> aie.Device:
    return cast(aie.Device, sequence.parent_op())


class _Calls:
    """Who runs whom. `sizes` lists each sequence after its callees, with its ops once inlined."""

    def __init__(self, module: Op) -> None:
        self._symbols = Symbols()
        self._inlined = 0
        self.callees: dict[aie.RuntimeSequence, list[tuple[Run, aie.RuntimeSequence]]] = {}
        self.sizes: dict[aie.RuntimeSequence, int] = {}
        for device in children(module, aie.Device):
            for sequence in children(device, aie.RuntimeSequence):
                self._visit(sequence, sequence)

    def _visit(self, sequence: aie.RuntimeSequence, top: aie.RuntimeSequence) -> None:
        if sequence in self.sizes:
            return
        if sequence in self.callees:
            raise top.error(f"would never end: @{sequence.sym_name} comes to run itself")
        inside = descendants(sequence, Op)
        for configure in (op for op in inside if isinstance(op, Configure)):
            ours, theirs = _device_of(sequence).device, self._configured(configure).device
            if ours != theirs:
                raise configure.error(f"is on an {ours}, but @{configure.symbol} is an {theirs}")
        self.callees[sequence] = [(op, self._callee(op)) for op in inside if isinstance(op, Run)]
        added = 0
        for run, callee in self.callees[sequence]:
            self._visit(callee, top)
            added += self.sizes[callee]
            self._inlined += self.sizes[callee]
            if self._inlined > MOST_OPS:
                raise run.error(f"inlines more than the limit of {MOST_OPS:,} ops in a module")
        self.sizes[sequence] = len(inside) + added

    def _configured(self, configure: Configure) -> aie.Device:
        return device_named(configure, configure.symbol, self._symbols)

    def _callee(self, run: Run) -> aie.RuntimeSequence:
        configure = enclosing(run, Configure)
        if configure is None:
            raise run.error("must be inside the 'aiex.configure' of the device that it runs on")
        device = self._configured(configure)
        callee = self._symbols.lookup(device, run.symbol)
        if not isinstance(callee, aie.RuntimeSequence):
            raise run.error(f"names @{run.symbol}, which is no sequence of @{device.sym_name}")
        callee.check_call(run, run.args)
        return callee


class _Importer:
    """Inlines sequences into a device, with copies of the values and symbols that they use."""

    def __init__(self, device: aie.Device) -> None:
        self.device = device
        self.symbols = Symbols()
        self.names = set(self.symbols.table(device))
        self.imported: list[Op] = []
        self.suffixes: dict[str, int] = {}
        self.first_sequence = children(device, aie.RuntimeSequence)[0]
        self.tiles: dict[tuple[int, int], aie.Tile] = {}
        early = True
        for op in children(device, Op):
            early = early and op is not self.first_sequence
            if isinstance(op, aie.Tile):
                self.tiles[op.col, op.row] = op
                if not early:  # copies of locks and buffers will need it there
                    remove(op)
                    insert_before(self.first_sequence, op)

    def inline(self, run: Run, callee: aie.RuntimeSequence) -> None:
        if len(callee.body.blocks) > 1:
            raise run.error(f"cannot inline @{callee.sym_name}, which has several blocks")
        cloner = Cloner(dict(zip(callee.arguments, run.args, strict=True)))
        source = _device_of(callee)
        copies: dict[Op, Op] = {}
        for value in captured(callee):
            self._import_value(value, run, cloner, copies)
        for op in children(callee, Op):
            if op.is_terminator:
                continue
            copy = cloner.op(op)
            insert_before(run, copy)
            for user in (copy, *descendants(copy, Op)):
                self._import_symbols(user, source, cloner, copies)
        erase(run)

    def _import_value(
        self, value: SSAValue, user: Op, cloner: Cloner, copies: dict[Op, Op]
    ) -> None:
        owner = value.owner
        assert isinstance(owner, Op)  # a device has no arguments, and hides what is outside it
        if not isinstance(owner, aie.Tile):
            self._import(owner, user, cloner, copies)
            return
        ours = self.tiles.get((owner.col, owner.row))
        if ours is None:
            ours = self.tiles[owner.col, owner.row] = cloner.op(owner)
            insert_before(self.first_sequence, ours)
        elif (ours.attributes, ours.properties) != (owner.attributes, owner.properties):
            error = user.error(f"needs tile ({owner.col}, {owner.row}) with other attributes")
            raise error.note(ours, "than it has here")
        cloner.values[value] = ours.result

    def _import(self, op: Op, user: Op, cloner: Cloner, copies: dict[Op, Op]) -> Op:
        if op not in copies:
            for value in (*op.operands, *captured(op)):
                self._import_value(value, user, cloner, copies)
            copy = copies[op] = cloner.op(op)
            for entries in (copy.properties, copy.attributes):
                if isinstance(name := entries.get("sym_name"), StringAttr):
                    entries["sym_name"] = StringAttr(self._fresh(name.data))
            insert_before(self.first_sequence, copy)
            self.imported.append(copy)
        return copies[op]

    def _import_symbols(
        self, user: Op, source: aie.Device, cloner: Cloner, copies: dict[Op, Op]
    ) -> None:
        for key, reference in list(user.properties.items()):
            if not isinstance(reference, SymbolRefAttr) or key in _OF_THE_MODULE:
                continue
            name = reference.root_reference.data
            found = self.symbols.lookup(source, name)
            if not isinstance(found, Op):
                raise user.error(f"names @{name}, which @{source.sym_name} does not define")
            if isinstance(found, aie.Buffer) and found.address is None:
                raise user.error(f"names @{name}, which has no address yet")
            renamed = self._import(found, user, cloner, copies).get_attr_or_prop("sym_name")
            user.properties[key] = SymbolRefAttr(cast(StringAttr, renamed))

    def _fresh(self, wanted: str) -> str:
        name = wanted
        while name in self.names:
            suffix = self.suffixes[wanted] = self.suffixes.get(wanted, -1) + 1
            name = f"{wanted}_{suffix}"
        self.names.add(name)
        return name


def _keep_one_scratchpad(sequence: aie.RuntimeSequence) -> None:
    """The firmware makes one for a whole stream, so those of the callees go to the head."""
    if not (scratchpads := descendants(sequence, aiex.CreateScratchpad)):
        return
    first, *others = scratchpads
    for other in others:
        if other.size != first.size:
            error = other.error(f"has size {other.size}, but one stream has one scratchpad")
            raise error.note(first, f"this one has size {first.size}")
        erase(other)
    if others or first.parent_op() is not sequence:
        remove(first)
        insert_at_start(sequence.body.blocks[0], first)


def _start_with_load(configure: Configure) -> None:
    if configure.body.first_block is None:
        configure.body.add_block(Block())
    load = LoadPdi(device_ref=configure.symbol, expand_mode=configure.expand_mode)
    insert_at_start(configure.body.blocks[0], placed_like(configure, load))
