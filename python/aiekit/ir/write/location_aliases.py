"""The `#loc` aliases of `--mlir-print-debuginfo`, numbered and placed as MLIR does."""

from dataclasses import dataclass

from xdsl.dialects.builtin import LocationAttr

from aiekit.ir.values.locations import children


@dataclass
class Alias:
    location: LocationAttr
    depth: int = 1
    leading: bool = False
    """Defined above the module, as an argument's location must be."""
    name: str = ""


class LocationAliases:
    """Collects locations while the ops are printed, and names them afterwards."""

    def __init__(self) -> None:
        self._by_value: dict[LocationAttr, Alias] = {}
        self._by_id: dict[int, Alias] = {}

    def add(self, location: LocationAttr, leading: bool = False) -> Alias:
        alias = self._by_id.get(id(location))
        if alias is not None and (alias.leading or not leading):
            return alias
        alias = self._by_id[id(location)] = self._by_value.setdefault(location, Alias(location))
        alias.leading |= leading
        for child in children(location):
            alias.depth = max(alias.depth, self.add(child, leading).depth + 1)
        return alias

    def named(self) -> list[Alias]:
        """Every alias, each after those that it refers to."""
        aliases = sorted(self._by_value.values(), key=lambda alias: alias.depth)
        for number, alias in enumerate(aliases):
            alias.name = f"#loc{number or ''}"
        return aliases
