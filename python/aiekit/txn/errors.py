"""The exceptions of `aiekit.txn`."""

from aiekit.errors import Error


class DecodeError(Error):
    """Input that is no well-formed stream.

    `offset` is the byte of the stream where that shows and `op` the index of the op being read;
    `line` is for text. Each is None where it does not apply.
    """

    def __init__(
        self,
        message: str,
        offset: int | None = None,
        op: int | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(message)
        self.offset, self.op, self.line = offset, op, line

    def within(self, place: object) -> "DecodeError":
        """The same error, after the name of its file or section."""
        return DecodeError(f"{place}: {self}", self.offset, self.op, self.line)


class EncodeError(Error):
    """A call that a builder, a pool or a patch refuses. It has changed nothing."""
