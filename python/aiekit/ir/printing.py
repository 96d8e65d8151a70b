"""Writing ops and whole files: the printer of `write`, tied to the ops that are declared."""

from xdsl.ir import Operation

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.values.strings import quote
from aiekit.ir.write.printer import Printer
from aiekit.ir.xdsl_internals import operands_of, successors_of


def print_module(module: Module, *, generic: bool = False, debuginfo: bool = False) -> str:
    """The text of a verified module."""
    return print_alone(module, generic=generic, debuginfo=debuginfo) + module.resources


def print_alone(op: Op, *, generic: bool = False, debuginfo: bool = False) -> str:
    """The text of a verified op or, if it shares values with others, of the least op around it."""
    while (op.operands or op.results or not op.isolated) and isinstance(
        outer := op.parent_op(), Op
    ):
        op = outer
    return _FilePrinter(op, generic=generic, debuginfo=debuginfo).file()


class _FilePrinter(Printer):
    def __init__(self, root: Op, *, generic: bool, debuginfo: bool) -> None:
        super().__init__(root, generic=generic, debuginfo=debuginfo)
        self._root = root
        self._generic = generic
        self._default_dialect = "builtin"

    def file(self) -> str:
        head: list[str] = []
        tail: list[str] = []
        if self._debuginfo:
            # An alias's number depends on all the others, so a first printing only finds them.
            self.print_op(self._root)
            self.pieces.clear()
            for alias in self._aliases.named():
                line = f"{alias.name} = {self._aliased(alias.location)}\n"
                (head if alias.leading else tail).append(line)
        self.print_op(self._root)
        return "".join([*head, *self.pieces, "\n", *tail])

    def print_op(self, op: Operation) -> None:
        assert isinstance(op, Op)
        alias = self._aliases.add(op.location) if self._debuginfo else None
        if op.results:
            self.write(self._names.definitions[id(op)] + " = ")
        outer, self._default_dialect = self._default_dialect, op.default_dialect
        if self._generic or not (op.has_syntax() and op.fits_syntax()):
            self._generic_op(op)
        else:
            dialect, _, short = op.name.partition(".")
            self.write(short if dialect == outer and "." not in short else op.name)
            op.print(self)
        self._default_dialect = outer
        if alias:
            self.write(f" loc({alias.name})")

    def _generic_op(self, op: Op) -> None:
        self.write(f"{quote(op.name)}({self.values(operands_of(op))})")
        if successors := successors_of(op):
            self.write(f"[{', '.join(map(self.label, successors))}]")
        if op.properties:
            self.write(f" <{self.dictionary(op.properties)}>")
        for index, region in enumerate(op.regions):
            self.write(", " if index else " (")
            self.region(region, empty_entry=True)
        if op.regions:
            self.write(")")
        self.attributes(op.attributes)
        self.write(" : " + self.signature(op.operand_types, op.result_types))
