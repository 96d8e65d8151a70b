"""`aiekit txn`: read, check, compare and assemble instruction streams."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from aiekit.cli import txn_options as options
from aiekit.cli import txn_patch
from aiekit.cli.clashes import refuse_clashes
from aiekit.errors import Error
from aiekit.txn.decoded import DecodedStream
from aiekit.txn.design.settings import Choices, DesignSource
from aiekit.txn.errors import DecodeError
from aiekit.txn.files import containers, locations
from aiekit.txn.reports import findings, listing, summaries, wording
from aiekit.txn.reports.driver_logs import driver_report
from aiekit.txn.stream import Stream, assemble
from aiekit.txn.transfers import Flow, transfers


@click.group()
def command() -> None:
    """Read, check, compare, assemble and patch TXN streams (insts.bin).

    A FILE is a binary, hex or assembler text, or an ELF; `-` is stdin. A configuration (an
    xclbin, a PDI or a CDO) is taken as the writes that it makes.

    \b
    Example:
      aiekit txn lint build/insts.bin --flow xclbin
    """


command.add_command(txn_patch.command)


@command.command()
@click.argument("file")
@options.reading
@options.packets
@options.flow
@options.as_json
def info(
    file: str,
    name: str | None,
    device: str | None,
    packets: str | None,
    patch_info: str | None,
    flow: Flow | None,
    as_json: bool,
) -> None:
    """Show the device, op counts, tiles, endpoints and buffer sizes.

    \b
    Example:
      aiekit txn info insts.bin --json
    """
    read = _read(file, device, name, packets, patch_info)
    described = []
    for entry in read.named(name):
        content = entry.content()
        figures = summaries.summary(content, flow or read.flow)
        described.append({"section": entry.section, "sequence": entry.sequence} | figures)
        if not as_json:
            _print([_heading(read, entry), *summaries.summary_lines(figures)])
    if as_json:
        _print([json.dumps({"container": read.container, "streams": described}, indent=2)])


@command.command()
@click.argument("file")
@options.reading
@options.packets
@options.flow
@click.option("--raw", is_flag=True, help="Write the lossless text that asm reads.")
@click.option("--transfers", "only_transfers", is_flag=True, help="List only what moves.")
def dump(
    file: str,
    name: str | None,
    device: str | None,
    packets: str | None,
    patch_info: str | None,
    flow: Flow | None,
    raw: bool,
    only_transfers: bool,
) -> None:
    """List the ops with their registers and fields, and the transfers that they start.

    \b
    Example:
      aiekit txn dump design.elf --name sequence
    """
    if raw and only_transfers:
        raise click.UsageError("--raw and --transfers exclude each other")
    read = _read(file, device, name, packets, patch_info)
    if raw:
        only_packets = all(entry.holds_packets for entry in read.named(name))
        read.choose(name, packets=only_packets).content()._write_text(sys.stdout.write)
        return
    for entry in read.named(name):
        content = entry.content()
        _print([_heading(read, entry)])
        if not isinstance(content, DecodedStream):
            _print([] if only_transfers else listing.packet_lines(content))
        elif only_transfers:
            found = transfers(content, flow or read.flow)
            _print(f"transfer {each.index} (op {each.op}): {each}" for each in found)
            _print(summaries.incompleteness(content))
        else:
            _print(listing.stream_lines(content, flow or read.flow))


@command.command()
@click.argument("text")
@click.option("-o", "--output", required=True, help="The file to write; `-` is stdout.")
@click.option("--hex", "as_hex", is_flag=True, help="Write hex text, one word a line.")
def asm(text: str, output: str, as_hex: bool) -> None:
    """Assemble the text that `dump --raw` writes.

    \b
    Example:
      aiekit txn dump insts.bin --raw > insts.txn
      aiekit txn asm insts.txn -o edited.bin
    """
    refuse_clashes(text, output)
    name, data = containers.read_bytes(_source(text))
    try:
        content = assemble(data)
    except DecodeError as error:
        raise error.within(name) from None
    content.save(sys.stdout.buffer if output == "-" else output, hex=as_hex)


@command.command()
@click.argument("file")
@options.reading
@options.packets
@options.flow
@options.arg_bytes
@options.design
@options.as_json
def lint(
    file: str,
    name: str | None,
    device: str | None,
    packets: str | None,
    patch_info: str | None,
    flow: Flow | None,
    arg_bytes: dict[int, int],
    design: str | None,
    kernel: str | None,
    as_json: bool,
) -> None:
    """Find mistakes in a stream, and what it cannot do on its design. Exits with 1 only on errors.

    \b
    Example:
      aiekit txn lint insts.bin --flow xclbin --arg-bytes 16384,4096
      aiekit txn lint insts.bin --design final.xclbin
    """
    given = _design(file, design, kernel)
    results: list[tuple[containers.Entry | None, Sequence[findings.Finding]]] = []
    try:
        read = _read(file, device, name, packets, patch_info)
    except DecodeError as error:
        results.append((None, [findings.malformed(error)]))
    else:
        results += ((e, _lint(e, flow or read.flow, arg_bytes, given)) for e in read.named(name))
    levels = Counter(finding.severity for _, found in results for finding in found)
    if as_json:
        objects = [_as_object(each, entry) for entry, found in results for each in found]
        _print([json.dumps(objects, indent=2)])
    else:
        for entry, found in results:
            _print([f"{entry.name}:"] if entry and entry.name and found else [])
            _print(findings.report(found))
        counts = [wording.counted(count, level) for level, count in levels.items()]
        _print([", ".join(counts) or "no findings"])
    click.get_current_context().exit(1 if levels["error"] else 0)


@command.command()
@click.argument("a")
@click.argument("b")
@options.reading
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    default=50,
    show_default=True,
    help="Show at most this many differences.",
)
def diff(a: str, b: str, name: str | None, device: str | None, limit: int) -> None:
    """Compare two streams by their effect. Exits with 1 if they differ.

    \b
    Example:
      aiekit txn diff good/insts.bin bad/insts.bin
    """
    if a == b == "-":
        raise click.UsageError("only one stream can come from stdin")
    files = [_read(file, device) for file in (a, b)]
    # A name chooses within an ELF, which may be compared with a bare stream.
    first, second = (Stream(each.stream(name if each.entries[0].name else None)) for each in files)
    found = first.diff(second, limit=limit + 2)
    if any(each.is_configuration for each in files):
        # Only the difference of the devices has no op, and a configuration names no device.
        found = [each for each in found if each.ops != (None, None)]
    _print(map(str, found[:limit]) if found else ["the streams have the same effect"])
    if len(found) > limit:
        _print(["there are more differences; --limit shows them"])
    click.get_current_context().exit(1 if found else 0)


@command.command()
@click.argument("file")
@click.option("--op", type=options.number, help="The op's index. Default: from the log.")
@click.option("--log", metavar="FILE", help="What dmesg, XRT or xrt-smi reports. Default: stdin.")
@options.reading
@options.packets
@options.flow
@options.arg_bytes
@click.option("--locmap", help=f"The location map. Default: FILE{locations.SUFFIX}, if it exists.")
@options.design
@click.option("--svg", metavar="FILE", help="Draw the array, with the chain from the wait marked.")
def explain(
    file: str,
    op: int | None,
    log: str | None,
    name: str | None,
    device: str | None,
    packets: str | None,
    patch_info: str | None,
    flow: Flow | None,
    arg_bytes: dict[int, int],
    locmap: str | None,
    design: str | None,
    kernel: str | None,
    svg: str | None,
) -> None:
    """Explain a hang: what an op waits for, what is pending, and why.

    \b
    Example:
      aiekit txn explain insts.bin --op 0x2a --design final.xclbin --svg hang.svg
      sudo dmesg | aiekit txn explain insts.bin
    """
    log = "-" if op is None and log is None and not sys.stdin.isatty() else log
    if (op is None and log is None) or file == log == "-":
        raise click.UsageError("give --op, or the driver's log with --log or on stdin")
    read = _read(file, device, name, packets, patch_info)
    stream = Stream(read.stream(name))
    if svg == "-":
        raise click.UsageError("--svg needs a file, as the explanation goes to stdout")
    refuse_clashes([file, design, log, locmap, packets, patch_info], svg)
    given = _design("-" if log == "-" else file, design, kernel)
    text = None if log is None else containers.read_bytes(_source(log))[1]
    beside = Path(file + locations.SUFFIX)
    located = locmap or (beside if beside.is_file() else None)
    if read.flow == "elf":
        from aiekit.containers.link.maps import step_of

        _print(step_of(file, stream, driver_report(op, text, len(stream.ops)).op))
    _print(
        [
            stream.explain(
                op,
                log=text,
                flow=flow or read.flow,
                arg_bytes=arg_bytes,
                locations=located,
                design=given,
                svg=svg,
            )
        ]
    )


def _source(file: str) -> containers.Source:
    return sys.stdin.buffer if file == "-" else file


def _read(
    file: str,
    device: str | None,
    name: str | None = None,
    packets: str | None = None,
    patch_info: str | None = None,
) -> containers.File:
    if patch_info and not packets:
        raise click.UsageError("--patch-info needs --packets")
    read = containers.read(_source(file), device=device)
    for warning in read.warnings:
        click.echo(f"warning: {warning}", err=True)
    if not packets:
        return read
    try:
        return read.with_packets(name, _source(packets), patch_info)
    except DecodeError as error:
        # Lint would take this kind of error for a fault of the stream.
        raise Error(f"--packets: {error}") from None


def _design(other: str, design: str | None, kernel: str | None) -> DesignSource:
    if kernel is not None and design is None:
        raise click.UsageError("--kernel needs --design")
    if design == other == "-":
        raise click.UsageError("only one file can come from stdin")
    return None if design is None else Choices.read(_source(design), kernel)


def _heading(read: containers.File, entry: containers.Entry) -> str:
    heading = summaries.heading(entry.content(), is_configuration=read.is_configuration)
    return f"{entry.name}: {heading}" if entry.name else heading


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _lint(
    entry: containers.Entry, flow: Flow | None, arg_bytes: dict[int, int], design: DesignSource
) -> list[findings.Finding]:
    try:
        content = entry.content()
    except DecodeError as error:
        return [findings.malformed(error)]
    return (
        findings.findings(content, flow, arg_bytes, None, design)
        if isinstance(content, DecodedStream)
        else []
    )


def _as_object(finding: findings.Finding, entry: containers.Entry | None) -> dict[str, object]:
    return vars(finding) | {"section": entry and entry.section}
