"""Small containers for the tests, written from the formats' facts and not with aiekit's tables."""

import struct

from aiekit.containers import Elf, Pdi, Xclbin
from aiekit.txn import ops
from txn.samples import CLEAN, CORE, MEM, build

ENABLED = 1 << 31
NOP, WRITE, MASK_WRITE, DMA_WRITE, MASK_WRITE64, WRITE64 = 0x111, 0x103, 0x102, 0x105, 0x107, 0x108
PDI_DATA_AT = 0x150

# The host's MM2S0 goes through the shim's mux and switch into a mem tile. One core has a program.
WRITES = (
    ops.BlockWrite(CORE | 0x20000, data=tuple(range(1, 9))),
    ops.MaskWrite32(0x1F000, 0x400, 0xC00),
    ops.Write32(0x3F030, ENABLED | 5),
    ops.Write32(0x3F114, ENABLED),
    ops.Write32(MEM | 0xB0000, ENABLED | 7),
    ops.Write32(MEM | 0xB011C, ENABLED),
    ops.MaskWrite32(CORE | 0x32000, 1, 1),
)
ROUTE = "shim(0,0) MM2S0 -> mem(0,1) S2MM0"
KERNEL = b"""<project><platform><device><core>
<kernel name="k">%s</kernel>
</core></device></platform></project>"""


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def sealed(*header):
    return words(*header, ~sum(header) & 0xFFFFFFFF)


def command(code, *payload):
    if len(payload) >= 255:
        return words(255 << 16 | code, len(payload), *payload)
    return words(len(payload) << 16 | code, *payload)


def cdo(*commands):
    body = b"".join(commands)
    return sealed(4, 0x4F4443, 0x200, len(body) // 4) + body


def transformed(commands, data, *, cut=0):
    """A PDI with these two zones, whose other fields are stale as XRT's transform leaves them."""
    size = 4 * len(commands)
    head = put(Pdi.empty().data[: PDI_DATA_AT + 20], 0x140, words(1, size, size << 16 | 0x8966))
    whole = head + words(*commands, *data)
    return whole[: len(whole) - cut]


def put(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


def section(container, name):
    """The offset and the size of an xclbin's or an ELF's section."""
    return next(each[2:] for each in container.sections if each[0] == name)


def with_xml(xclbin, xml):
    """The bytes of the xclbin with this text, appended, as its metadata."""
    index = [each.kind for each in xclbin.sections].index("EMBEDDED_METADATA")
    data = put(xclbin.data, 456 + 40 * index + 24, struct.pack("<2Q", len(xclbin.data), len(xml)))
    return put(data, 304, struct.pack("<Q", len(data) + len(xml))) + xml


PDI = Pdi.from_writes(build(WRITES))
XCLBIN = Xclbin.from_pdi(PDI, device="npu2_4col")
STREAM = build(CLEAN)
LOADING = build([ops.LoadPdi(1), *CLEAN])
INSTRUCTION_ELF = Elf.from_stream(STREAM)
FULL_ELF = Elf.from_kernels({"main:sequence": LOADING}, {1: PDI})
