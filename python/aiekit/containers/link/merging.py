"""The nearest thing to a link where full ELFs do not run: one xclbin with every design."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.formats.xclbin import Xclbin
from aiekit.containers.link.checks import lint_step
from aiekit.containers.link.dataflow import check_temporaries
from aiekit.containers.link.errors import at, mistake, placed, within
from aiekit.containers.link.kernels import Kernel, place_of
from aiekit.containers.link.layout import lay_out
from aiekit.containers.link.maps import KernelMap, LinkMap
from aiekit.containers.link.partitions import family_of, narrowest
from aiekit.containers.link.streams import InputStream
from aiekit.errors import Error
from aiekit.files import StrPath
from aiekit.txn import Design


@dataclass(frozen=True, repr=False)
class Merged:
    """One xclbin with a kernel for each design. The host dispatches the steps one by one."""

    xclbin: Xclbin
    map: LinkMap
    warnings: Sequence[str]

    def save(self, path: StrPath) -> None:
        """Write the xclbin."""
        self.xclbin.save(path)

    def __repr__(self) -> str:
        return f"<Merged {', '.join(kernel.name for kernel in self.xclbin.kernels)}>"


def merge(kernels: Sequence[Kernel]) -> Merged:
    device = narrowest(family_of(kernels), max(kernel.columns for kernel in kernels))
    names: dict[Pdi, str] = {}
    buffers: dict[Pdi, int] = {}
    linted: set[tuple[Pdi, InputStream]] = set()
    maps, warnings = [], []
    for kernel in kernels:
        with within(place := place_of(kernel, kernels)):
            calls, doubts = [], [*kernel.warnings]
            for number, step in enumerate(kernel.steps, 1):
                if step.stream.pdi_ids:
                    raise mistake(number, "stream", "loads PDIs, which only a full ELF can")
                if (pdi := step.design.pdi) is None:
                    raise mistake(number, "design", "must be one PDI, which this is not")
                calls.append(names.setdefault(pdi, f"design_{len(names) + 1}"))
                buffers[pdi] = max(buffers.get(pdi, 0), len(step.args))
                if (pdi, step.stream) not in linted:
                    linted.add((pdi, step.stream))
                    # The PDI is only passed on, so one whose writes cannot be read will do.
                    with suppress(Error):
                        doubts += lint_step(number, step, {None: Design(pdi.writes(device.name))})
            layout = lay_out(kernel)
            maps.append(KernelMap.of(kernel, layout, calls))
            warnings += placed(place, [*doubts, *check_temporaries(kernel, layout)])
    with at(None, "step"):
        xclbin = Xclbin.merge(
            Xclbin.from_pdi(pdi, device=device.name, kernel=name, buffers=buffers[pdi])
            for pdi, name in names.items()
        )
    return Merged(xclbin, LinkMap(maps), warnings)
