"""What a full ELF cannot hold, and what it can hold but may not run as meant."""

from collections.abc import Iterator, Mapping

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

    def check(self, kernel: Kernel, layout: Layout) -> Iterator[str]:
        """Raises for the first step that is refused, and yields the warnings."""
        scratchpad = None
        for number, step in enumerate(kernel.steps, 1):
            stream = step.stream
            if stream not in self._streams:
                self._streams.add(stream)
                with at(number, "stream"):
                    _refuse_stream(stream)
                if reason := stream.unfinished():
                    doubt = f"may not have finished when the next step starts: {reason}"
                    yield str(mistake(number, "stream", doubt))
            if (step.design, stream) not in self._pairs:
                self._pairs.add((step.design, stream))
                yield from _check_pair(number, step)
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


def _check_pair(number: int, step: Step) -> Iterator[str]:
    with at(number, "design"):
        designs = {id: Design(pdi.writes()) for id, pdi in _pdis_of(step).items()}
    with at(number, "stream"):
        for design in designs.values():
            _refuse_packets(step.stream, design)
    yield from lint_step(number, step, designs)


def lint_step(number: int, step: Step, designs: Mapping[int | None, Design]) -> Iterator[str]:
    """Lint's errors in the step's stream, on the designs that `_pdis_of` names."""
    # Against a design with no route at all, every transfer would be a finding.
    routed = any(design.route_texts() for design in designs.values())
    by_id = {id: design for id, design in designs.items() if id is not None}
    given = (by_id or designs[None]) if routed else None
    for finding in step.stream.stream.lint(flow="elf", design=given):
        if finding.severity == "error":
            doubt = f"op {finding.op}: {finding.message} [{finding.code}]"
            yield str(mistake(number, "stream", doubt))


def _refuse_packets(stream: InputStream, design: Design) -> None:
    """A bare stream does not say that a buffer holds control packets, but the routes do."""
    if not (routes := _control_routes(design)):
        return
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


def _pdis_of(step: Step) -> dict[int | None, Pdi]:
    """Those that the step runs on, by the id that its stream loads; None if it loads nothing."""
    design, ids = step.design, step.stream.pdi_ids
    if not ids:
        if design.pdi is None:
            raise Error("the stream loads no PDI, so the design must be one PDI, which this is not")
        return {None: design.pdi}
    if design.by_id:
        for missing in sorted(set(ids) - design.by_id.keys()):
            raise Error(f"has no PDI {missing}, which the stream loads")
        return {number: design.by_id[number] for number in ids}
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
    return dict.fromkeys(ids, design.pdi)


def _control_routes(design: Design) -> dict[str, set[int | None]]:
    """The packet ids that lead from each DMA channel to a tile's control port."""
    routes: dict[str, set[int | None]] = {}
    if any("MM2S" in text and _CONTROL_PORT in text for text in design.route_texts()):
        for source, sink, ids, *_ in design.routes:
            if sink.port.startswith(_CONTROL_PORT):
                routes.setdefault(str(source), set()).update(ids or [None])
    return routes
