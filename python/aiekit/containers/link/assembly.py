"""Joining the steps' streams under one header."""

from collections.abc import Sequence

from aiekit._native import txn as _native
from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.link.errors import at
from aiekit.containers.link.kernels import Step
from aiekit.containers.link.layout import Layout
from aiekit.containers.link.maps import Spans
from aiekit.containers.link.schedule import Part
from aiekit.containers.link.streams import HEADER_BYTES
from aiekit.txn import DeviceInfo, Stream, ops

_UNUSED = (0, 0)


class Assembler:
    def __init__(self, header: DeviceInfo) -> None:
        self._header = header
        self._expansions: dict[Pdi, Stream] = {}

    def assemble(
        self, parts: Sequence[Part], steps: Sequence[Step], layout: Layout
    ) -> tuple[Stream, Spans]:
        """A kernel's stream, and where each of its ops came from."""
        builder = _native.Builder(self._header)
        spans = Spans()
        for number, load, run in parts:
            if load:
                spans.add(builder.op_count(), number, "load")
                for pdi_id in load.ids:
                    builder.push(ops.LoadPdi.name, (pdi_id, 0, 0), (), False)
            if load and load.writes:
                spans.add(builder.op_count(), number, "configuration")
                with at(number or None, "design"):
                    writes = self._expansion(load.writes)
                    _native.splice(builder, writes, (0, HEADER_BYTES, len(writes.ops)), [])
            if run:
                step = steps[number - 1]
                slices = [layout.resolve(each) if each else _UNUSED for each in step.args]
                first = builder.op_count()
                with at(number, "stream"):
                    noops = _native.splice(builder, step.stream.stream, run, slices)
                spans.add(first, number, "stream", run[0])
                for earlier, noop in enumerate(noops):
                    spans.add(noop, number, "padding")
                    spans.add(noop + 1, number, "stream", run[0] + noop - first - earlier)
        return Stream(builder.finish()), spans

    def _expansion(self, pdi: Pdi) -> Stream:
        if pdi not in self._expansions:
            self._expansions[pdi] = pdi.expand(self._header)
        return self._expansions[pdi]
