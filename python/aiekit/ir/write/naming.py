"""The names of values and blocks in printed IR, chosen as MLIR chooses them."""

import re
from collections.abc import Sequence

from xdsl.ir import Operation, Region, SSAValue

_NOT_IN_NAMES = re.compile(rb"[^\w$.-]")


def _sanitized(name: str) -> str:
    data = _NOT_IN_NAMES.sub(
        lambda match: b"_" if match[0] == b" " else b"%02X" % match[0][0],
        name.encode(errors="surrogateescape"),
    )
    return "_" * data[:1].isdigit() + data.decode()


class NameHints:
    """What an op may say about the names of its values."""

    def result_names(self) -> Sequence[str | None]:
        """Names for the printer. A result with None, or past the end, joins the group before."""
        return ()

    def argument_names(self, region: Region) -> Sequence[str]:
        """Names for the arguments of a region's entry block."""
        return ()


class Names:
    """Names by object id. In custom form, sibling regions use the same names again."""

    def __init__(self, root: Operation, generic: bool) -> None:
        self.values: dict[int, str] = {}
        self.blocks: dict[int, str] = {}
        self.definitions: dict[int, str] = {}
        """What stands before an op's `=`."""
        self._generic = generic
        self._taken: set[str] = set()
        self._added: list[str] = []
        self._number = self._argument = self._clash = 0
        for region in root.regions:
            self._region(region)

    def _region(self, region: Region) -> None:
        outer = (self._number, self._argument, self._clash)
        taken_before = len(self._added)
        inner: list[Region] = []
        for index, block in enumerate(region.blocks):
            self.blocks[id(block)] = f"^bb{index}"
            if index == 0:
                self._entry_arguments(region, block.args)
            else:
                self.values.update((id(argument), self._numbered()) for argument in block.args)
            for op in block.ops:
                if op.results:
                    self._results(op)
                inner += op.regions
        for nested in reversed(inner):
            self._region(nested)
        self._taken.difference_update(self._added[taken_before:])
        del self._added[taken_before:]
        if not self._generic:
            self._number, self._argument, self._clash = outer

    def _entry_arguments(self, region: Region, arguments: Sequence[SSAValue]) -> None:
        owner = region.parent
        names: Sequence[str] = ()
        if isinstance(owner, NameHints) and not self._generic:
            names = owner.argument_names(region)
        for index, argument in enumerate(arguments):
            if index < len(names):
                name = names[index]
            else:
                name = f"arg{self._argument}"
                self._argument += 1
            self.values[id(argument)] = self._named(name)

    def _results(self, op: Operation) -> None:
        results = tuple(op.results)
        names = op.result_names() if isinstance(op, NameHints) and not self._generic else ()
        names = names[: len(results)] or [""]
        starts = [index for index, wanted in enumerate(names) if wanted is not None]
        shown = []
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            name, group = self._named(names[start]), results[start:end]
            if len(group) == 1:
                self.values[id(group[0])] = name
                shown.append(name)
            else:
                self.values.update((id(v), f"{name}#{i}") for i, v in enumerate(group))
                shown.append(f"{name}:{len(group)}")
        self.definitions[id(op)] = ", ".join(shown)

    def _numbered(self) -> str:
        self._number += 1
        return f"%{self._number - 1}"

    def _named(self, wanted: str | None) -> str:
        if not wanted:
            return self._numbered()
        name = stem = _sanitized(wanted)
        while name in self._taken:
            name = f"{stem}_{self._clash}"
            self._clash += 1
        self._taken.add(name)
        self._added.append(name)
        return "%" + name
