"""Finding the op that a symbol names."""

from collections.abc import Iterable

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from aiekit.ir.declare.shape import ShapedOp
from aiekit.ir.diagnostics import error_at


class Symbols:
    """Indexes a symbol table on first use, so `forget` it after adding or renaming symbols."""

    def __init__(self) -> None:
        self._tables: dict[Operation, dict[str, ShapedOp]] = {}

    def table(self, owner: Operation) -> dict[str, ShapedOp]:
        """The named ops directly inside `owner`."""
        if owner not in self._tables:
            self._tables[owner] = _index(owner)
        return self._tables[owner]

    def forget(self, owners: Iterable[Operation]) -> None:
        """Index these again when next asked, since they may have changed."""
        for owner in owners:
            self._tables.pop(owner, None)

    def lookup(self, owner: Operation, name: str) -> ShapedOp | None:
        return self.table(owner).get(name)

    def nearest(self, op: Operation, name: str) -> ShapedOp | None:
        """Look in the closest symbol table around `op`, as MLIR does."""
        owner = op.parent_op()
        while owner is not None and not (isinstance(owner, ShapedOp) and owner.symbol_table):
            owner = owner.parent_op()
        return None if owner is None else self.lookup(owner, name)


def _index(owner: Operation) -> dict[str, ShapedOp]:
    table: dict[str, ShapedOp] = {}
    for op in (op for region in owner.regions for block in region.blocks for op in block.ops):
        name = op.get_attr_or_prop("sym_name")
        if name is not None and isinstance(name, StringAttr) and isinstance(op, ShapedOp):
            first = table.setdefault(name.data, op)
            if first is not op:
                error = error_at(op, f"redefinition of symbol named '{name.data}'")
                raise error.note(first, "see existing symbol definition here")
    return table
