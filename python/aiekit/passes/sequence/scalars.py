"""The scalar arguments of a sequence: giving them values, and naming those that lack one."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType, UnrankedMemRefType
from xdsl.ir import BlockArgument, SSAValue

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.mlir.arith import Constant
from aiekit.ir.editing import insert_at_start
from aiekit.ir.nesting import descendants
from aiekit.ir.rewrite.cloning import placed_like
from aiekit.ir.rewrite.folding import replace_uses
from aiekit.ir.write.attribute_printer import AttributePrinter
from aiekit.quoting import excerpt

Values = Mapping[str, int] | Mapping[int, int] | Mapping[str | int, int]
"""By an argument's name, or by its position from 0 among all the arguments."""


def _names(sequence: aie.RuntimeSequence) -> Sequence[str]:
    return sequence.written_names or [f"arg{value.index}" for value in sequence.arguments]


def scalars_of(sequence: aie.RuntimeSequence) -> list[BlockArgument]:
    buffers = MemRefType | UnrankedMemRefType
    return [value for value in sequence.arguments if not isinstance(value.type, buffers)]


def set_scalars(sequence: aie.RuntimeSequence, values: Values) -> None:
    """The arguments stay, unused, since address patches number the buffers among them."""
    names, done = _names(sequence), set()
    for key, number in values.items():
        name = str(key).removeprefix("%")
        positions = {str(at): at for at in range(len(names))}
        at = names.index(name) if name in names and name not in positions else positions.get(name)
        if at is None:
            listed = ", ".join(
                f"{names[value.index]} ({value.index})" for value in scalars_of(sequence)
            )
            raise sequence.error(
                f"has no argument {excerpt(key)} to set; "
                + (f"its scalars are {listed}" if listed else "it has no scalars")
            )
        argument, type = sequence.arguments[at], sequence.arguments[at].type
        described = f"%{names[at]}, of type {AttributePrinter().text(type)}"
        if not isinstance(type, IntegerType | IndexType):
            raise sequence.error(f"takes values only for integers, not for {described}")
        if at in done:
            raise sequence.error(f"is given two values for %{names[at]}")
        done.add(at)
        try:
            constant = placed_like(sequence, Constant.of(int(number), type))
        except ValueError:
            raise sequence.error(f"cannot take {excerpt(number)} for {described}") from None
        insert_at_start(argument.block, constant)
        replace_uses(argument, constant.result)


def first_unknown(sequence: aie.RuntimeSequence) -> Op | None:
    """The first op with an effect that depends on a scalar argument, once dead ops are gone."""
    tainted: set[SSAValue] = {value for value in scalars_of(sequence) if value.first_use}
    for op in descendants(sequence, Op) if tainted else ():
        if not tainted.isdisjoint(op.operands):
            if not op.pure:
                return op
            tainted.update(op.results)
    return None


def refuse_unknown(sequence: aie.RuntimeSequence) -> None:
    if op := first_unknown(sequence):
        names = [_names(sequence)[value.index] for value in scalars_of(sequence) if value.first_use]
        flags = " ".join(f"--set {name}=VALUE" for name in names)
        raise op.error(
            f"depends on an argument, but a stream holds only numbers; @{sequence.sym_name} needs "
            f"a value for {', '.join(f'%{name}' for name in names)}: give {flags}"
        )
