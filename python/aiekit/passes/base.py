"""What a pass is."""

from dataclasses import dataclass
from typing import ClassVar

from aiekit.ir.declare.op import Op
from aiekit.ir.session import Session


@dataclass(frozen=True)
class Pass:
    """A subclass's fields are its options: bool, int, str, `str | None` or a `Literal`.

    The first line of its docstring shows in `aiekit opt --help`.
    """

    anchor: ClassVar[str | None] = None
    """The only op that a pipeline may run it on, if there is one."""

    def apply(self, root: Op, session: Session) -> None:
        """Rewrite what is inside `root`: the module, or the op that the pipeline names."""
        raise NotImplementedError
