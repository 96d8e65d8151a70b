"""Writing values, blocks and regions as MLIR lays them out. `aiekit.ir.printing` adds the ops."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from xdsl.dialects.builtin import DYNAMIC_INDEX, LocationAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue

from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.ir.write.location_aliases import LocationAliases
from aiekit.ir.write.naming import Names


class Printer(AttributePrinter):
    """What an op's `print` works with: `write` adds text, and the other methods supply it."""

    def __init__(self, root: Operation, *, generic: bool, debuginfo: bool) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.write = self.pieces.append
        self._indent = 0
        self._debuginfo = debuginfo
        self._names = Names(root, generic)
        self._aliases = LocationAliases()

    def _aliased(self, location: LocationAttr) -> str:
        return f"loc({self.location(location, lambda inner: self._aliases.add(inner).name)})"

    def value(self, value: SSAValue) -> str:
        return self._names.values[id(value)]

    def values(self, values: Iterable[SSAValue]) -> str:
        names = self._names.values
        return ", ".join([names[id(value)] for value in values])

    def mixed_list(self, numbers: Iterable[int], values: Iterable[SSAValue]) -> str:
        """`1, %a`: the numbers, with the values in their gaps."""
        names = map(self.value, values)
        return ", ".join(next(names) if n == DYNAMIC_INDEX else str(n) for n in numbers)

    def types(self, values: Iterable[SSAValue]) -> str:
        return ", ".join([self.text(value.type) for value in values])

    def label(self, block: Block) -> str:
        return self._names.blocks[id(block)]

    def argument(
        self, argument: BlockArgument, attributes: Mapping[str, Attribute] | None = None
    ) -> str:
        """`%name: type {attributes} loc(...)`."""
        text = f"{self.value(argument)}: {self.text(argument.type)}"
        if attributes:
            text += " " + self.dictionary(attributes)
        if self._debuginfo:
            self._aliases.add(argument.location, leading=True)
            text += " " + self._aliased(argument.location)
        return text

    def attributes(self, entries: Mapping[str, Attribute], *, keyword: bool = False) -> None:
        """Write ` {...}` or ` attributes {...}`, unless there are no entries."""
        if entries:
            self.write((" attributes " if keyword else " ") + self.dictionary(entries))

    @contextmanager
    def indented(self) -> Iterator[None]:
        self._indent += 1
        yield
        self._indent -= 1

    def break_line(self) -> None:
        self.write("\n" + "  " * self._indent)

    def region(
        self,
        region: Region,
        *,
        arguments: bool = True,
        ends_with: str | None = None,
        empty_entry: bool = False,
    ) -> None:
        """Write `{ ... }`. Pass `arguments=False` if the op's syntax has shown them.

        `empty_entry` labels an empty first block, which would otherwise read back as no block.
        """
        self.write("{")
        for block in region.blocks:
            entry = block is region.first_block
            if not entry or (arguments if block.args else empty_entry and block.is_empty):
                self._block_header(block)
            hidden = block.last_op if _is_implicit(block.last_op, ends_with) else None
            self._indent += 1
            margin = "\n" + "  " * self._indent
            for op in block.ops:
                if op is not hidden:
                    self.write(margin)
                    self.print_op(op)
            self._indent -= 1
        self.break_line()
        self.write("}")

    def _block_header(self, block: Block) -> None:
        self.break_line()
        arguments = f"({', '.join(map(self.argument, block.args))})" if block.args else ""
        self.write(f"{self.label(block)}{arguments}:")
        labels = sorted(map(self.label, block.predecessors()), key=lambda label: int(label[3:]))
        if labels:
            count = f"{len(labels)} preds" if len(labels) > 1 else "pred"
            self.write(f"  // {count}: {', '.join(labels)}")
        elif block.prev_block is not None:
            self.write("  // no predecessors")

    def print_op(self, op: Operation) -> None:
        raise NotImplementedError


def _is_implicit(op: Operation | None, name: str | None) -> bool:
    return (
        op is not None and op.name == name and not (op.attributes or op.properties or op.operands)
    )
