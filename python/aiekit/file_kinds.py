"""Telling our own kinds of file apart, to name the command that reads each."""

import re
from typing import NamedTuple

_HEAD_BYTES = 1 << 16


class Kind(NamedTuple):
    name: str
    pattern: str
    """Found in the start of such a file."""
    use: str


_KINDS = (
    Kind("an ELF", r"\A\x7fELF", "`aiekit inspect` and `aiekit txn dump` read it"),
    Kind("an xclbin", r"\Axclbin2\x00", "`aiekit inspect` reads it"),
    Kind("a PDI", r'\A[\ufffd\udcdd]\x00{3}D3"\x11', "`aiekit inspect` reads it"),
    Kind("a CDO", r"\A\x04\x00{3}CDO\x00", "`aiekit inspect` reads it"),
    Kind(
        "patch info for control packets",
        r'(?s)\A\s*\{.*"(external_buffers|ctrl_pkt_patch_info)"\s*:',
        "`aiekit pack --patch-info` reads it",
    ),
    Kind(
        "a TXN stream",
        r"\A(\x00\x01|\x01\x00)[\x01-\x09][\x01-\x20]|\A\s*(0x)?060[34](0100|0001)\s",
        "`aiekit txn dump` reads it",
    ),
    Kind("assembler text", r"(?m)^[ \t]*aiekit-txn\s+\d", "`aiekit txn asm` makes a stream of it"),
    Kind("a stored plan", r'(?s)\A\s*\{.*"gather"\s*:', "`aiekit.Plan.from_json` reads it"),
    Kind("a stored kernel", r'(?s)\A\s*\{.*"nests"\s*:', "`aiekit kernel --stored` reads it"),
    Kind("a kernel job", r'(?s)\A\s*\{.*"pattern"\s*:', "`aiekit kernel --batch` reads it"),
    Kind("a gather", r'(?s)\A\s*\{.*"elem_bits"\s*:', "`aiekit plan --batch` reads it"),
    Kind("a patch table", r'(?s)\A\s*\{.*"sites"\s*:', "a host reads it to patch its stream"),
    Kind("a link plan", r"(?m)^[ \t]*(\[\[ *step *\]\]|step *= *\[)", "`aiekit link` reads it"),
    Kind(
        "a link map",
        r'\A\s*\{\s*"link_map"\s*:',
        "`aiekit txn explain` reads it when it lies beside its ELF",
    ),
    Kind(
        "a location map",
        r'(?s)\A\s*\{.*"operations"\s*:',
        "`aiekit txn lint` reads it when it lies beside its stream",
    ),
    Kind(
        "MLIR",
        r'(?m)^[ \t]*(module\b|"builtin\.module"|aie\.device\b|func\.func\b|handshake\.func\b)',
        "`aiekit compile` and `aiekit opt` read it",
    ),
    Kind("the driver's log", r"\bamdxdna\b|TXN OP ID:", "`aiekit txn explain --log` reads it"),
)


def advice(content: bytes | str, *, unless: tuple[str, ...] = ()) -> str | None:
    """What the file is and what reads it, if it is of a kind that `unless` does not name.

    Ask only once reading has failed: this looks at how a file starts, and checks nothing.
    """
    head = content[:_HEAD_BYTES]
    text = (head if isinstance(head, str) else head.decode(errors="replace")).removeprefix("\ufeff")
    for kind in _KINDS:
        if re.search(kind.pattern, text):
            return None if kind.name in unless else f"this is {kind.name}: {kind.use}"
    return None
