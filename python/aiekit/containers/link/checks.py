"""What a full ELF cannot hold, and what it can hold but may not run as meant."""

from collections.abc import Iterable, Iterator

from aiekit.containers.formats.configuration import Pdi
from aiekit.containers.link.errors import at, mistake
from aiekit.containers.link.inputs import NO_PACKETS, InputDesign
from aiekit.containers.link.kernels import MAX_OFFSET, Kernel, Step
from aiekit.containers.link.layout import Layout
from aiekit.containers.link.streams import InputStream, writes
from aiekit.errors import Error
from aiekit.txn import Design, ops
from aiekit.txn.transfers import endpoint

_CONTROL_PORT = "TileControl"


class StepChecker:
    """Looks once at each stream, and once at each pair of a design and a stream."""

    def __init__(self) -> None:
        self._streams: set[InputStream] = set()
        self._pairs: set[tuple[InputDesign, InputStream]] = set()
        self._control_routes: dict[Pdi, dict[str, set[int | None]]] = {}

    def check(self, kernel: Kernel, layout: Layout) -> Iterator[str]:
        """Raises for the first step that is refused, and yields the warnings."""
        scratchpad = None
        for number, step in enumerate(kernel.steps, 1):
            stream = step.stream
            if stream not in self._streams:
                self._streams.add(stream)
                with at(number, "stream"):
                    _refuse_stream(stream)
                yield from (str(mistake(number, "stream", text)) for text in _doubts(stream))
            if (step.design, stream) not in self._pairs:
                self._pairs.add((step.design, stream))
                with at(number, "design"):
                    pdis = _pdis_of(step)
                with at(number, "stream"):
                    self._refuse_packets(stream, pdis)
            if ops.CreateScratchpad.name in stream.op_counts:
                if scratchpad is not None:
                    reason = (
                        f"creates a scratchpad, as step {scratchpad} does; a kernel has only one"
                    )
                    raise mistake(number, "stream", reason)
                scratchpad = number
            for index, given in step.bound():
                if (last := layout.resolve(given)[1] + stream.last_offsets[index]) > MAX_OFFSET:
                    reason = f"{given} puts a transfer at offset {last:#x}, and the limit is 4 GiB"
                    raise mistake(number, f"args[{index}]", reason)

    def _refuse_packets(self, stream: InputStream, pdis: Iterable[Pdi]) -> None:
        """A bare stream does not say that a buffer holds control packets, but the routes do."""
        for pdi in pdis:
            if pdi not in self._control_routes:
                self._control_routes[pdi] = _control_routes(pdi)
            if not (routes := self._control_routes[pdi]):
                continue
            sent = stream.packet_ids()
            for transfer in stream.transfers():
                ids = None if writes(transfer) else routes.get(endpoint(transfer))
                # Where the BD adds no header, the data brings its own.
                if ids and sent[transfer.op, transfer.bd] in {None, *ids}:
                    where = f"op {transfer.op} sends argument {transfer.arg} to a control port"
                    raise Error(f"{where}: {NO_PACKETS}")


def _refuse_stream(stream: InputStream) -> None:
    if stream.has_packets:
        raise Error(f"its ELF holds control packets: {NO_PACKETS}")
    _ = stream.last_offsets


def _doubts(stream: InputStream) -> Iterator[str]:
    if reason := stream.unfinished():
        yield f"may not have finished when the next step starts: {reason}"
    for finding in stream.stream.lint(flow="elf"):
        if finding.severity == "error":
            yield f"op {finding.op}: {finding.message} [{finding.code}]"


def _pdis_of(step: Step) -> set[Pdi]:
    """Those that the step runs on."""
    design, ids = step.design, step.stream.pdi_ids
    if not ids:
        if design.pdi is None:
            raise Error("the stream loads no PDI, so the design must be one PDI, which this is not")
        return {design.pdi}
    if design.by_id:
        for missing in sorted(set(ids) - design.by_id.keys()):
            raise Error(f"has no PDI {missing}, which the stream loads")
        return {design.by_id[number] for number in ids}
    assert design.pdi is not None
    table = 'give its full ELF, or a table of PDIs by id such as { 1 = "a.pdi", 2 = "b.pdi" }'
    if design.pdi.word_writes:
        if len(set(ids)) > 1:
            raise Error(f"is one PDI, but the stream loads {len(set(ids))}; {table}")
        if Design(design.pdi.writes()).programs.keys() & Design(step.stream.stream).programs.keys():
            raise Error(
                f"the stream loads PDI {ids[0]} and then writes the cores' programs, so it is "
                f"expanded, and that PDI is an empty one; link the unexpanded stream, or {table}"
            )
    return {design.pdi}


def _control_routes(pdi: Pdi) -> dict[str, set[int | None]]:
    """The packet ids that lead from each DMA channel to a tile's control port."""
    design = Design(pdi.writes())
    routes: dict[str, set[int | None]] = {}
    if any("MM2S" in text and _CONTROL_PORT in text for text in design.route_texts()):
        for source, sink, ids, *_ in design.routes:
            if sink.port.startswith(_CONTROL_PORT):
                routes.setdefault(str(source), set()).update(ids or [None])
    return routes
