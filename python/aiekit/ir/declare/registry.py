"""The ops, types and attributes that we know, loaded a dialect at a time."""

import importlib
from typing import TypeVar

from xdsl.ir import Attribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition

from aiekit.ir.declare.op import DECLARED, Op

DIALECTS = {
    "affine": ("mlir.affine",),
    "aie": ("aie.aie", "aie.aie_dma", "aie.aie_objectfifo", "aie.aie_trace"),
    "aievec": ("aie.aievec",),
    "aievec_aie1": ("aie.aievec",),
    "aiex": (
        "aie.aiex",
        "aie.aiex_dma",
        "aie.aiex_tasks",
        "aie.aiex_logical",
        "aie.aiex_cert",
        "aie.reconfig",
    ),
    "arith": ("mlir.arith",),
    "builtin": ("mlir.builtin",),
    "cf": ("mlir.cf",),
    "func": ("mlir.func",),
    "handshake": ("circt.handshake", "circt.handshake_memory"),
    "index": ("mlir.index",),
    "linalg": ("mlir.linalg",),
    "llvm": ("mlir.llvm",),
    "math": ("mlir.math",),
    "memref": ("mlir.memref", "mlir.memref_dma"),
    "ptr": ("mlir.ptr",),
    "scf": ("mlir.scf",),
    "tensor": ("mlir.tensor",),
    "ub": ("mlir.ub",),
    "vector": ("mlir.vector", "mlir.vector_memory"),
}
"""The modules in `dialects` to import when a file first names each dialect."""

A = TypeVar("A", bound=type[Attribute])

_attributes: dict[str, type[Attribute]] = {}


def attribute(cls: A) -> A:
    """Class decorator: completes an xDSL type or attribute class and registers it."""
    defined: A = irdl_attr_definition(cls)
    _attributes[("!" if issubclass(cls, TypeAttribute) else "#") + cls.name] = defined
    return defined


def _load(name: str) -> None:
    for module in DIALECTS.get(name.partition(".")[0], ()):
        importlib.import_module(f"aiekit.ir.dialects.{module}")


def spellings(name: str) -> list[type[Op]]:
    """The classes for an op name: today's spelling first, then older ones."""
    _load(name)
    return DECLARED.get(name, [])


def attribute_class(name: str) -> type[Attribute] | None:
    """The class for `#dialect.name` or `!dialect.name`."""
    if name not in _attributes:
        _load(name[1:])
    return _attributes.get(name)
