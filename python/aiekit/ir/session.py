"""One run over one input."""

import gc
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Self

from xdsl.ir import Operation

from aiekit.errors import MlirError
from aiekit.ir.diagnostics import Diagnostic, IRError
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.parsing import parse_module
from aiekit.ir.read.source import Source
from aiekit.ir.read.token_parser import MAX_DEPTH
from aiekit.ir.verify.verifier import verify
from aiekit.ir.xdsl_version import require_supported_xdsl

# Regions and attributes may each nest to the limit, at up to 14 calls a level.
_RECURSION_LIMIT = 30 * MAX_DEPTH


class Session:
    """Inside `with`, deep IR has stack enough, and an `IRError` leaves as an `MlirError`."""

    def __init__(
        self, source: Source, on_warning: Callable[[str], object] | None = warnings.warn
    ) -> None:
        require_supported_xdsl()
        self.source = source
        self.directory = Path(source.name).parent
        self.warnings: list[Diagnostic] = []
        self._on_warning = on_warning
        self._collecting = False

    def __enter__(self) -> Self:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        # IR is all cycles and little of it dies, so collecting during a run only costs time.
        self._collecting = gc.isenabled()
        gc.disable()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._collecting:
            gc.enable()
        if isinstance(error, RecursionError):
            error = IRError(Diagnostic("error", "the input is nested too deeply", None))
        if isinstance(error, IRError):
            text = "\n".join(diagnostic.render(self.source) for diagnostic in error.diagnostics)
            raise MlirError(text, *(error.diagnostics[0].position or ())) from None

    def read(self) -> Module:
        """Parse and verify the source."""
        module = parse_module(self.source)
        verify(module)
        return module

    def warn(self, op: Operation, message: str) -> None:
        self.warnings.append(Diagnostic.at(op, "warning", message))
        if self._on_warning:
            self._on_warning(self.warnings[-1].render(self.source))
