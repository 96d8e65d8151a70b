"""Type constraints and derivations that several dialects share."""

from collections.abc import Callable

from xdsl.dialects.builtin import (
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute

from aiekit.ir.declare.fields import Constraint


def element(type: Attribute) -> Attribute:
    """The element type of a shaped type; a scalar is its own."""
    shaped = VectorType | TensorType | MemRefType | UnrankedTensorType | UnrankedMemRefType
    return type.element_type if isinstance(type, shaped) else type


def shape(type: Attribute) -> tuple[int, ...]:
    """The sizes of a ranked type; none for anything else."""
    return type.get_shape() if isinstance(type, VectorType | TensorType | MemRefType) else ()


def mask(type: Attribute) -> Attribute:
    """`i1`, in the shape of `type`."""
    if isinstance(type, VectorType):
        return VectorType(i1, type.shape, type.scalable_dims)
    if isinstance(type, TensorType):
        return TensorType(i1, type.shape, type.encoding)
    return UnrankedTensorType(i1) if isinstance(type, UnrankedTensorType) else i1


def tensor_of(memref: Attribute) -> Attribute:
    """The type of a constant that fills a memref."""
    return TensorType(element(memref), shape(memref))


def _of(*classes: type) -> Callable[[Attribute], bool]:
    return lambda type: isinstance(type, classes)


def _elementwise(allows: Callable[[Attribute], bool]) -> Callable[[Attribute], bool]:
    return lambda type: allows(type) or (not MEMREF.allows(type) and allows(element(type)))


VECTOR = Constraint("a vector", _of(VectorType))
MEMREF = Constraint("a memref", _of(MemRefType, UnrankedMemRefType))
RANKED_MEMREF = Constraint("a ranked memref", _of(MemRefType))
RANKED = Constraint("a ranked memref or tensor", _of(MemRefType, TensorType))
INTEGER = Constraint("an integer or index", _of(IntegerType, IndexType))
INTEGER_LIKE = Constraint("integer-like", _elementwise(INTEGER.allows))
FLOAT_LIKE = Constraint("floating-point-like", _elementwise(lambda t: isinstance(t, AnyFloat)))
