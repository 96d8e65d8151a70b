"""The exceptions. Each area derives its own from `Error`."""


class Error(Exception):
    """Anything that bad input can cause."""


class ShuffleError(Error):
    """A gather, a plan or a planning option is not valid."""


class KernelError(Error):
    """A layout job, a kernel or an option for planning one is not valid."""


class MlirError(Error):
    """Bad MLIR, or a pass that failed: `file:line:col: error: ...` and the source line."""

    def __init__(
        self, text: str, file: str | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(text)
        self.file = file
        self.line = line
        self.column = column
