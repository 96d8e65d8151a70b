"""A stream in figures, as JSON and as lines for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from aiekit._native import txn as _native
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.files.packets import ControlPackets
from aiekit.txn.reports import wording
from aiekit.txn.transfers import Flow

_INCOMPLETE = "the list of transfers is incomplete: "


def heading(content: DecodedStream | ControlPackets, *, is_configuration: bool = False) -> str:
    if isinstance(content, ControlPackets):
        count = wording.counted(len(content), "control packet")
        return f"{count}, {content.framing}, {len(bytes(content))} bytes"
    if is_configuration:
        count = wording.counted(len(content.ops), "write")
        return f"a configuration of {count}, with the register names of {wording.family(content)}"
    header = content.header
    size = f"{wording.counted(len(content.ops), 'op')}, {content.words.nbytes} bytes"
    return f"TXN {header.major}.{header.minor} for {wording.device(content)}: {size}"


def summary(content: DecodedStream | ControlPackets, flow: Flow | None) -> dict[str, Any]:
    if isinstance(content, ControlPackets):
        return {
            "kind": "control-packets",
            "framing": content.framing,
            "packets": len(content),
            "bytes": len(bytes(content)),
        }
    family, (major, minor, generation, rows, cols, memtile_rows, _) = content._device()
    figures = _native.summarize(content, flow)
    return {
        "kind": "txn",
        "version": f"{major}.{minor}",
        "device": family,
        "dev_gen": generation,
        "cols": cols,
        "rows": rows,
        "memtile_rows": memtile_rows,
        "ops": len(content.ops),
        "bytes": content.words.nbytes,
        **figures,
        "incomplete": _gap(figures),
    }


def incompleteness(stream: DecodedStream) -> Iterator[str]:
    """A line, if the stream is known to cause transfers that it does not show."""
    if gap := _gap(_native.summarize(stream, None)):
        yield _INCOMPLETE + gap


def _gap(figures: "_native.SummaryFacts") -> str | None:
    packets, idle = (
        figures["control_packets"],
        [wording.channel(c) for c in figures["started_elsewhere"]],
    )
    if packets and packets["unplaced_on_shims"]:
        tasks = wording.counted(packets["unplaced_on_shims"], "task")
        return f"its control packets push {tasks} on shims whose column is not known"
    directions = {endpoint["direction"] for endpoint in figures["endpoints"]}
    if packets or not (idle or directions == {"MM2S"}):
        return None
    sign = f"waits on {wording.listed(idle)} without a push" if idle else "pushes no output"
    return (
        f"the stream {sign}, so control packets or the PDI may start more; "
        "give any packets with --packets"
    )


def summary_lines(figures: Mapping[str, Any]) -> Iterator[str]:
    """What `summary` has beyond the heading."""
    if counts := figures.get("op_counts"):
        yield "ops: " + ", ".join(f"{count} {name}" for name, count in counts.items())
    if tiles := figures.get("tiles"):
        yield "tiles: " + " ".join(str(wording.tile(tile)) for tile in tiles)
    if pdis := figures.get("pdis"):
        yield "loads PDIs: " + ", ".join(map(str, pdis))
    for endpoint in figures.get("endpoints", ()):
        args = ", ".join(f"arg{arg}" for arg in endpoint["args"]) or "no known argument"
        yield (
            f"{wording.channel(endpoint)}: {wording.counted(endpoint['transfers'], 'transfer')}, "
            f"{endpoint['moved_bytes']} bytes "
            f"{'from' if endpoint['direction'] == 'MM2S' else 'to'} {args}"
        )
    for argument in figures.get("arguments", ()):
        doubt = "" if argument["exact"] else ", or more: the stream does not tell all"
        yield f"arg{argument['arg']} must hold {argument['bytes']} bytes{doubt}"
    if packets := figures.get("control_packets"):
        rest = f"; the tile of {packets['unplaced']} is not known" if packets["unplaced"] else ""
        yield f"control packets in arg{packets['arg']}: {packets['replayed']} replayed{rest}"
    if gap := figures.get("incomplete"):
        yield _INCOMPLETE + gap
