"""Small designs and ELF files for the tests."""

import struct

from aiekit import driver, txn


def elf(*segments):
    """An ELF32 file. A segment is (address, content), or (address, content, size in memory)."""
    header_bytes, entry_bytes = 52, 32
    offset = header_bytes + entry_bytes * len(segments)
    table = body = b""
    for address, content, *size in segments:
        sizes = len(content), size[0] if size else len(content)
        table += struct.pack("<8I", 1, offset + len(body), address, address, *sizes, 7, 1)
        body += content
    fields = 2, 264, 1, 0, header_bytes, 0, 0, header_bytes, entry_bytes, len(segments), 40, 0, 0
    return struct.pack("<16s2H5I6H", b"\x7fELF\1\1\1", *fields) + table + body


def device(body, name="main", kind="npu2"):
    return f"aie.device({kind}) @{name} {{\n{body}\n}}\n"


def sequence(body, name="sequence"):
    return f"aie.runtime_sequence @{name}(%n: index, %flag: i1, %word: i32) {{\n{body}\n}}\n"


def load(name, extra=""):
    return f"aiex.npu.load_pdi {{device_ref = @{name}{extra}}}\n"


def writes(stream):
    """A stream's ops as (address, value), (address, value, mask) or (address, [words])."""
    return [
        (op.addr, list(op.data))
        if isinstance(op, txn.ops.BlockWrite)
        else (op.addr, op.val, op.mask)
        if isinstance(op, txn.ops.MaskWrite32)
        else (op.addr, op.val)
        for op in stream.ops
    ]


def configuration(body, kind="npu2", options="", folder="."):
    """The writes of a device with this body."""
    flag = f"--convert-aie-to-transaction={options}"
    text = driver.opt(device(body, kind=kind), [flag], filename=f"{folder}/design.mlir")
    return writes(driver.translate(text))


ROUTED = """%t = aie.tile(0, 2)
aie.switchbox(%t) {
  aie.connect<South : 0, DMA : 0>
}"""
OVERLAY = """%t = aie.tile(0, 2)
aie.switchbox(%t) {
  %a = aie.amsel<5> (3)
  aie.masterset(TileControl : 0, %a) {is_ctrl_pkt_overlay}
}"""
_WORDS = {
    "W": load("a"),
    "X": load("other_type"),
    "C": load("a", ", expand_mode = 2 : i32"),
    "N": load("b", ", expand_mode = 0 : i32"),
    "O": load("ctrl_pkt_overlay", ", expand_mode = 0 : i32"),
    "U": "aiex.npu.load_pdi {id = 99 : i32}\n",
    "for{": "scf.for %iNUMBER = %n to %n step %n {\n",
    "if{": "scf.if %flag {\n",
    "}else{": "} else {\n",
    "while{": "scf.while : () -> () {\n",
    "}do{": "scf.condition(%flag)\n} do {\n",
    "yield}": "scf.yield\n}\n",
    "}": "}\n",
}


def program(text):
    """A module from the notation of docs/reconfiguration.md; `|` starts another device."""
    module = device(ROUTED, "a") + device(ROUTED, "b") + device(OVERLAY, "ctrl_pkt_overlay")
    module += device(ROUTED, "other_type", "npu1") * ("X" in text)
    for number, host in enumerate(text.split("|")):
        bodies = (
            "".join(_WORDS[word].replace("NUMBER", str(n)) for n, word in enumerate(words.split()))
            for words in host.split(";")
        )
        sequences = "".join(sequence(body, f"s{n}") for n, body in enumerate(bodies))
        module += device(sequences, f"host{number}" if number else "main")
    return module
