"""The facts of an inspection, as lines for people."""

from collections.abc import Iterable, Iterator

from aiekit.containers.formats.elf import Relocation
from aiekit.containers.reports.inspection import Facts
from aiekit.quoting import printable
from aiekit.txn.reports.summaries import summary_lines
from aiekit.txn.reports.wording import counted

_WIDTH = 100
_KINDS = {
    "xclbin": "xclbin",
    "pdi": "PDI",
    "cdo": "CDO",
    "instruction_elf": "instruction ELF",
    "full_elf": "full ELF",
    "txn": "TXN stream",
    "control_packets": "control packets",
}
_PATCHED = {3: "masked word", 4: "control packet", 5: "shim BD", 8: "op"}


def report(facts: Facts, relocations: Iterable[Relocation] = ()) -> Iterator[str]:
    """Names from the file stay text, and on their own line. `relocations` are listed one by one."""
    return (printable(line).replace("\n", "\\n") for line in _lines(facts, relocations))


def _lines(facts: Facts, relocations: Iterable[Relocation]) -> Iterator[str]:
    yield _heading(facts)
    if facts["kind"] == "xclbin":
        yield from _listed("sections: ", (section["kind"] for section in facts["sections"]))
    for kernel in facts["kernels"]:
        yield from _kernel(kernel)
    for part in facts["pdis"] or filter(None, [facts.get("configuration")]):
        yield from _configuration(part)
    counts: dict[str, list[Facts]] = {}
    for count in facts.get("relocations", ()):
        counts.setdefault(count["section"], []).append(count)
    for stream in facts["streams"]:
        yield from _stream(stream)
        yield from _relocations(counts.pop(stream.get("section", ""), []))
    for section in facts.get("sections", ()):
        if section.get("role") in ("packets", "other"):
            yield ""
            what = "control packets" if section["role"] == "packets" else "other content"
            yield f"{section['name']}: {what}, {section['size']} bytes"
            yield from _relocations(counts.pop(section["name"], []))
    for index, (section, offset, symbol, kind, addend, _) in enumerate(relocations):
        yield from [""] if index == 0 else []
        yield f"{section}+{offset:#x}: {_patched(kind)} = {_symbol(symbol)} + {addend:#x}"


def _heading(facts: Facts) -> str:
    words = [_KINDS[facts["kind"]], f"{facts['bytes']} bytes"]
    if "packets" in facts:
        words.append(f"{counted(facts['packets'], 'packet')}, {facts['framing']}")
    if facts.get("columns") is not None:
        words.append(counted(facts["columns"], "column"))
    elif facts["kind"] == "xclbin":
        words.append("not for an NPU")
    if "abi_version" in facts:
        words.append(f"ABI version {facts['abi_version']:#x}")
    words += [f"{key.upper()} {facts[key]}" for key in ("uuid", "uid") if facts.get(key)]
    return ", ".join(words)


def _kernel(kernel: Facts) -> Iterator[str]:
    names = ", ".join(f"{kernel['name']}:{each}" for each in kernel["instances"]) or kernel["name"]
    if "buffers" in kernel:
        takes = (
            "not only buffers"
            if kernel["buffers"] is None
            else counted(kernel["buffers"], "buffer")
        )
        yield f"kernel {names}: {takes}"
    elif kernel["pdi"] is None:
        yield f"kernel {names}: no PDI, so it does not run on the NPU"
    else:
        yield f"kernel {names}: id {kernel['id']:#x}, {kernel['pdi']}"
        arguments = kernel["arguments"]
        yield from _listed("  arguments: ", ("*" * a["is_buffer"] + a["name"] for a in arguments))


def _configuration(part: Facts) -> Iterator[str]:
    yield ""
    yield from _origin(part) if "sha256" in part else ["configuration:"]
    yield from _listed("  tiles: ", part.get("tiles", ()))
    programs = part.get("programs", {})
    yield from _listed("  programs: ", (f"{tile} {size} bytes" for tile, size in programs.items()))
    if routes := part.get("routes"):
        yield "  routes:"
        yield from (f"    {route}" for route in routes)


def _origin(part: Facts) -> Iterator[str]:
    words = [counted(part["word_writes"], "word write"), f"{part['bytes']} bytes"]
    words += ["transformed"] if part.get("transformed") else []
    owner = f" ({', '.join(part['kernels'])})" if part["kernels"] else ""
    yield f"{part['name'] or 'configuration'}{owner}: {', '.join(words)}"
    yield f"  sha256: {part['sha256']}"
    yield from _listed("  commands: ", (f"{n} {name}" for name, n in part["commands"].items()))


def _stream(figures: Facts) -> Iterator[str]:
    yield ""
    owner = f" ({figures['name']})" if figures.get("name") else ""
    device = figures["device"] or f"generation {figures['dev_gen']}"
    yield (
        f"{figures.get('section', 'stream')}{owner}: TXN {figures['version']} for {device}, "
        f"{counted(figures['cols'], 'column')}, {counted(figures['ops'], 'op')}, "
        f"{figures['bytes']} bytes"
    )
    yield from (f"  {line}" for line in summary_lines(figures))


def _relocations(counts: Iterable[Facts]) -> Iterator[str]:
    for count in counts:
        places = counted(count["relocations"], _patched(count["type"]))
        yield f"  XRT puts {_symbol(count['symbol'])} into {places}"


def _patched(kind: int) -> str:
    return _PATCHED.get(kind, f"type {kind} relocation")


def _symbol(name: str) -> str:
    return f"kernel argument {name}" if name.isdecimal() else name


def _listed(label: str, items: Iterable[str]) -> Iterator[str]:
    """Nothing for no items. A long list goes on under its first item."""
    line = ""
    for item in items:
        if line and len(line) + len(item) + len(", ,") > _WIDTH:
            yield line + ","
            line = " " * len(label) + item
        else:
            line = f"{line}, {item}" if line else label + item
    if line:
        yield line
