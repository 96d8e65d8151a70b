"""Writing types and attributes as MLIR does. xDSL writes the ones on which the two agree."""

from collections.abc import Callable, Iterable, Mapping
from io import StringIO

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    CallSiteLoc,
    DenseArrayBase,
    DictionaryAttr,
    FileLineColLoc,
    FloatAttr,
    FunctionType,
    FusedLoc,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    NameLoc,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    UnrankedMemRefType,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Data, ParametrizedAttribute
from xdsl.printer import Printer as XdslPrinter

from aiekit.ir.read.lexer import bare_or_quoted, quote
from aiekit.ir.values.affine_maps import map_text
from aiekit.ir.values.attributes import OpaqueAttr, TypedLiteral
from aiekit.ir.values.dense import Dense, float_text
from aiekit.ir.values.locations import children


class AttributePrinter(XdslPrinter):
    """Gives the text of an attribute, and works it out once for each object."""

    def __init__(self) -> None:
        super().__init__(StringIO())
        self.pieces: list[str] = []
        self.write = self.pieces.append
        # An entry keeps its attribute's id in use.
        self._texts: dict[int, tuple[str, Attribute]] = {}

    def _write(self, content: str) -> None:
        self.write(content)

    def print_attribute(self, attribute: Attribute) -> None:
        self.write(self.text(attribute))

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
            case MemRefType() | UnrankedMemRefType() if isinstance(
                attribute.memory_space, IntegerAttr
            ):
                space = attribute.memory_space
                return (
                    self._stock_text(attribute).removesuffix(f"{self.text(space)}>")
                    + f"{self._array_item(space)}>"
                )
            case AffineMapAttr():
                return map_text(attribute.data)
            case _ if isinstance(attribute, LocationAttr):
                return f"loc({self.location(attribute)})"
        return self._stock_text(attribute)

    def _stock_text(self, attribute: Attribute) -> str:
        start = len(self.pieces)
        super().print_attribute(attribute)
        return self._cut(start)

    def _cut(self, start: int) -> str:
        text = "".join(self.pieces[start:])
        del self.pieces[start:]
        return text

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
        start = len(self.pieces)
        if isinstance(attribute, ParametrizedAttribute):
            attribute.print_parameters(self)
        elif isinstance(attribute, Data):
            attribute.print_parameter(self)
        return self._cut(start)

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
