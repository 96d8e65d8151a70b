"""The `Linker`, which gathers kernels and their steps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self, TypeVar, get_args

from aiekit import hw
from aiekit.containers.link import plans
from aiekit.containers.link.errors import at, mistake, within
from aiekit.containers.link.fusion import Linked, fuse
from aiekit.containers.link.inputs import Given, Inputs, name_of
from aiekit.containers.link.kernels import Argument, Kernel, Step, bind, declare, full_name
from aiekit.containers.link.merging import Merged, merge
from aiekit.containers.link.schedule import Mode
from aiekit.errors import Error
from aiekit.quoting import excerpt
from aiekit.txn.files.containers import Source
from aiekit.txn.transfers import Flow

DEFAULT_KERNEL = "main:sequence"

_Choice = TypeVar("_Choice")


class Linker:
    """Fuses designs that are already built. Its arguments are a link plan's keys.

    `buffers` are the ELF's arguments, in order. `temporaries` are sized and placed by the linker,
    in one further argument. `bytes` states sizes, which are then checked. `device` overrides the
    streams' headers. A call that raises `LinkError` leaves the linker as it was.
    """

    def __init__(
        self,
        buffers: Sequence[str] = (),
        *,
        temporaries: Sequence[str] = (),
        bytes: Mapping[str, int] | None = None,
        kernel: str = DEFAULT_KERNEL,
        mode: Mode = "load",
        device: str | None = None,
    ) -> None:
        self._mode = _choice(None, "mode", mode, get_args(Mode))
        with at(None, "device"):
            self._device = None if device is None else hw.device(device).name
        self._inputs = Inputs(self._device)
        self._source: str | None = None
        self._kernels = [declare(kernel, buffers, temporaries, bytes)]
        self._loaders: list[Kernel] = []

    def __copy__(self) -> Self:
        """A linker that goes its own way from here. Only the latest kernel can still change."""
        twin = object.__new__(type(self))
        *done, last = self._kernels
        last = replace(last, steps=list(last.steps), warnings=list(last.warnings))
        vars(twin).update(vars(self), _kernels=[*done, last], _loaders=list(self._loaders))
        return twin

    @classmethod
    def from_plan(cls, plan: Source) -> Self:
        """The linker for a plan's file, whose paths count from its folder."""
        name, folder, top, steps = plans.read(plan)
        with within(name):
            linker = cls(**top)
            linker._inputs = Inputs(linker._device, folder)
            steps.reverse()
            while steps:  # each table's memory goes to the steps that follow
                linker.add_step(**steps.pop())
        linker._inputs.folder, linker._source = None, name
        return linker

    def add_step(
        self,
        design: Given | Mapping[int, Given],
        stream: Given,
        args: Sequence[Argument],
        *,
        kernel: str | None = None,
        flow: Flow | None = None,
    ) -> None:
        """Append to the latest kernel a run of `stream` on `design`, with these arguments.

        `design` is an xclbin or a PDI; if the stream holds loads, also a full ELF or PDIs by id.
        `kernel` chooses within an xclbin or a full ELF. `flow` says whether the stream is folded.
        """
        target = self._kernels[-1]
        number = len(target.steps) + 1
        _check_kernel_name(number, kernel)
        flow = None if flow is None else _choice(number, "flow", flow, ("xclbin", "elf"))
        with at(number, "design"):
            configuration = self._inputs.design(design, kernel)
        with at(number, "stream"):
            program = self._inputs.stream(stream, kernel, flow)
        slices, warnings = bind(target, number, program, args)
        target.steps.append(Step(configuration, program, slices, name_of(design), name_of(stream)))
        target.warnings += warnings
        target.columns = max(target.columns, configuration.columns)

    def add_kernel(
        self,
        kernel: str,
        buffers: Sequence[str] = (),
        *,
        temporaries: Sequence[str] = (),
        bytes: Mapping[str, int] | None = None,
        loaded_by: str | None = None,
    ) -> None:
        """Start another kernel, which takes the steps from here on.

        With `loaded_by` it loads nothing: the host runs that loader first, and again after any
        kernel with another design. The constructor's kernel is left out if it has no steps.
        """
        added = declare(kernel, buffers, temporaries, bytes)
        if loaded_by is not None:
            with at(None, "loaded_by"):
                name = full_name(loaded_by)
                added.loader = next((each for each in self._loaders if each.name == name), None)
                if added.loader is None:
                    raise Error(f"add_loader has added no {excerpt(loaded_by)}")
        first = self._kernels[0]
        is_unused = not (first.steps or first.buffers or first.temporaries or first.loader)
        kept = [] if is_unused and first.name == DEFAULT_KERNEL else [first]
        kept += self._kernels[1:]
        _refuse_taken(added.name, [*kept, *self._loaders])
        self._kernels = [*kept, added]

    def add_loader(self, name: str, design: Given, *, kernel: str | None = None) -> None:
        """Add a kernel without arguments that only loads `design`, for others to be `loaded_by`."""
        loader = declare(name, (), (), None)
        _refuse_taken(loader.name, [*self._kernels, *self._loaders])
        _check_kernel_name(None, kernel)
        with at(None, "design"):
            configuration = self._inputs.design(design, kernel)
            if configuration.pdi is None:
                raise Error("a loader takes one PDI, which this is not")
        loader.only_loads, loader.columns = configuration.pdi, configuration.columns
        self._loaders.append(loader)

    def link(self, *, mode: Mode | None = None) -> Linked:
        """The full ELF. Mode `load` loads each design's PDI, and `expand` writes it out as ops."""
        mode = self._mode if mode is None else _choice(None, "mode", mode, get_args(Mode))
        with within(self._source):
            return fuse([*self._kernels, *self._loaders], mode)

    def merge(self) -> Merged:
        """For npu1, or wherever full ELFs do not run: one xclbin with a kernel for each design."""
        with within(self._source):
            return merge(self._kernels)

    def __repr__(self) -> str:
        steps = ", ".join(f"{each.name} with {len(each.steps)} steps" for each in self._kernels)
        return f"<Linker of {steps}>"


def _choice(step: int | None, key: str, value: _Choice, choices: Sequence[str]) -> _Choice:
    if not isinstance(value, str) or value not in choices:
        raise mistake(step, key, f"must be {' or '.join(map(repr, choices))}, not {excerpt(value)}")
    return value


def _check_kernel_name(step: int | None, kernel: object) -> None:
    if not isinstance(kernel, str | None):
        raise mistake(step, "kernel", f"must be a name, not {excerpt(kernel)}")


def _refuse_taken(name: str, others: Sequence[Kernel]) -> None:
    if any(other.name == name for other in others):
        raise mistake(None, "kernel", f"there already is a kernel {name}")
