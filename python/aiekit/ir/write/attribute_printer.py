"""Writing types and attributes as MLIR does."""

from collections.abc import Callable, Iterable, Mapping

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    CallSiteLoc,
    ComplexType,
    DenseArrayBase,
    DictionaryAttr,
    FileLineColLoc,
    FloatAttr,
    FunctionType,
    FusedLoc,
    IndexType,
    IntAttr,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    NameLoc,
    NoneAttr,
    NoneType,
    Signedness,
    StridedLayoutAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    TupleType,
    UnitAttr,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, OpaqueSyntaxAttribute, ParametrizedAttribute, TypeAttribute

from aiekit.ir.values.affine_maps import map_text
from aiekit.ir.values.attributes import OpaqueAttr, SelfPrinting, TypedLiteral
from aiekit.ir.values.dense import Dense, float_text
from aiekit.ir.values.locations import children
from aiekit.ir.values.strings import bare_or_quoted, quote

_SIGNS = {Signedness.SIGNLESS: "", Signedness.SIGNED: "s", Signedness.UNSIGNED: "u"}


def _sizes(shape: Iterable[int]) -> str:
    return "".join("?x" if size == DYNAMIC_INDEX else f"{size}x" for size in shape)


def _step(step: Attribute) -> str:
    return str(step.data) if isinstance(step, IntAttr) else "?"


class AttributePrinter:
    """Gives the text of an attribute, and works it out once for each object."""

    def __init__(self) -> None:
        # An entry keeps its attribute's id in use.
        self._texts: dict[int, tuple[str, Attribute]] = {}

    def text(self, attribute: Attribute) -> str:
        known = self._texts.get(id(attribute))
        if known is None:
            known = self._texts[id(attribute)] = (self._new_text(attribute), attribute)
        return known[0]

    def listed(self, attributes: Iterable[Attribute]) -> str:
        return ", ".join(map(self.text, attributes))

    def _new_text(self, attribute: Attribute) -> str:
        match attribute:
            case StringAttr():
                return quote(attribute.data)
            case IntegerAttr() if attribute.type == i1:
                return self.untyped(attribute)
            case IntegerAttr() | FloatAttr() | Dense() | TypedLiteral():
                return f"{self.untyped(attribute)} : {self.text(attribute.type)}"
            case OpaqueAttr():
                return attribute.text()
            case SymbolRefAttr():
                names = (attribute.root_reference, *attribute.nested_references)
                return "::".join("@" + bare_or_quoted(name.data) for name in names)
            case ArrayAttr():
                return f"[{', '.join(map(self._array_item, attribute.data))}]"
            case DictionaryAttr():
                return self.dictionary(attribute.data)
            case DenseArrayBase():
                items = ", ".join(self._array_items(attribute))
                return f"array<{self.text(attribute.elt_type)}{': ' * bool(items)}{items}>"
            case StridedLayoutAttr():
                offset = _step(attribute.offset)
                strides = ", ".join(map(_step, attribute.strides))
                return f"strided<[{strides}]{f', offset: {offset}' * (offset != '0')}>"
            case UnitAttr():
                return "unit"
            case AffineMapAttr():
                return map_text(attribute.data)
            case _ if isinstance(attribute, LocationAttr):
                return f"loc({self.location(attribute)})"
        return self._builtin_type(attribute) or self._dialect_item(attribute)

    def _builtin_type(self, type: Attribute) -> str | None:
        match type:
            case IntegerType():
                return f"{_SIGNS[type.signedness.data]}i{type.bitwidth}"
            case _ if isinstance(type, IndexType | AnyFloat):
                return type.name
            case NoneType():
                return "none"
            case FunctionType():
                return self.signature(type.inputs, type.outputs)
            case VectorType():
                dimensions = zip(type.get_shape(), type.get_scalable_dims(), strict=True)
                sizes = "".join(f"[{n}]x" if scalable else f"{n}x" for n, scalable in dimensions)
                return f"vector<{sizes}{self.text(type.element_type)}>"
            case TensorType():
                rest = self.text(type.element_type) + self._after_comma(type.encoding)
                return f"tensor<{_sizes(type.get_shape())}{rest}>"
            case UnrankedTensorType():
                return f"tensor<*x{self.text(type.element_type)}>"
            case MemRefType():
                rest = self.text(type.element_type) + self._after_comma(type.layout)
                return f"memref<{_sizes(type.get_shape())}{rest}{self._space(type.memory_space)}>"
            case UnrankedMemRefType():
                return f"memref<*x{self.text(type.element_type)}{self._space(type.memory_space)}>"
            case ComplexType():
                return f"complex<{self.text(type.element_type)}>"
            case TupleType():
                return f"tuple<{self.listed(type.types)}>"
        return None

    def _after_comma(self, parameter: Attribute) -> str:
        return "" if isinstance(parameter, NoneAttr) else f", {self.text(parameter)}"

    def _space(self, space: Attribute) -> str:
        if isinstance(space, IntegerAttr):
            return f", {self._array_item(space)}"
        return self._after_comma(space)

    def _dialect_item(self, item: Attribute) -> str:
        sigil = "!" if isinstance(item, TypeAttribute) else "#"
        if isinstance(item, OpaqueSyntaxAttribute):
            return f"{sigil}{item.name.replace('.', '<', 1)}{self.body(item)}>"
        return sigil + item.name + self.body(item)

    def _array_item(self, item: Attribute) -> str:
        if isinstance(item, IntegerAttr | FloatAttr) and item.type in (i64, f64):
            text = self.untyped(item)
            if not text.startswith("0x"):
                return text
        return self.text(item)

    def _array_items(self, array: DenseArrayBase) -> Iterable[str]:
        element, data = array.elt_type, array.data.data
        if element == i1:
            return ("true" if byte else "false" for byte in data)
        if isinstance(element, IntegerType):
            return map(str, element.iter_unpack(data))
        size = element.compile_time_size
        return (float_text(data[at : at + size], element) for at in range(0, len(data), size))

    def untyped(self, attribute: Attribute) -> str:
        """A value without its `: type`."""
        if isinstance(attribute, IntegerAttr):
            value = attribute.value.data
            if self.text(attribute.type) == "i1":
                return "true" if value else "false"
            return str(value)
        if isinstance(attribute, FloatAttr):
            return float_text(attribute.type.pack((attribute.value.data,)), attribute.type)
        if isinstance(attribute, Dense | TypedLiteral):
            return attribute.text()
        return self.text(attribute)

    def body(self, attribute: Attribute) -> str:
        """A registered type or attribute without its `#dialect.name`."""
        if isinstance(attribute, SelfPrinting):
            return attribute.text()
        assert isinstance(attribute, ParametrizedAttribute)
        return f"<{self.listed(attribute.parameters)}>" if attribute.parameters else ""

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        items = []
        for key in sorted(entries):
            value, name = entries[key], bare_or_quoted(key)
            items.append(name if type(value) is UnitAttr else f"{name} = {self.text(value)}")
        return f"{{{', '.join(items)}}}"

    def result_types(self, types: Iterable[Attribute]) -> str:
        """What follows an arrow: one type, or a list in parentheses."""
        types = tuple(types)
        bare = len(types) == 1 and type(types[0]) is not FunctionType
        return self.text(types[0]) if bare else f"({self.listed(types)})"

    def signature(self, inputs: Iterable[Attribute], outputs: Iterable[Attribute]) -> str:
        return f"({self.listed(inputs)}) -> {self.result_types(outputs)}"

    def location(
        self, location: LocationAttr, part: Callable[[LocationAttr], str] | None = None
    ) -> str:
        """What stands inside `loc(...)`. `part` gives the text of the locations within it."""
        if isinstance(location, FileLineColLoc):
            return f"{self.text(location.filename)}:{location.line.data}:{location.column.data}"
        inner = list(map(part or self.location, children(location)))
        if isinstance(location, NameLoc):
            return self.text(location.desc) + "".join(f"({child})" for child in inner)
        if isinstance(location, CallSiteLoc):
            return f"callsite({' at '.join(inner)})"
        if isinstance(location, FusedLoc):
            plain = isinstance(location.metadata, NoneAttr)
            tag = "" if plain else f"<{self.text(location.metadata)}>"
            return f"fused{tag}[{', '.join(inner)}]"
        return "unknown"
