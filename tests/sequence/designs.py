"""Small placed designs, for the tests of the lowering."""

import pytest

from aiekit import driver, txn

BIG = "memref<1073741824xi32>"
ARGUMENTS = f"%a: {BIG}, %b: {BIG}"
TILES = """
%shim = aie.tile(0, 0) {controller_id = #aie.packet_info<pkt_type = 0, pkt_id = 15>}
%mem = aie.tile(0, 1)
%east = aie.tile(1, 1)
%core = aie.tile(0, 2)
%m = aie.buffer(%mem) {address = 1024 : i32, sym_name = "m"} : memref<65536xi32>
%c = aie.buffer(%core) {address = 2048 : i32, sym_name = "c"} : memref<8192xi32>
%rtp = aie.buffer(%core) {address = 1024 : i32, sym_name = "rtp"} : memref<4xi32>
%full = aie.lock(%shim, 2) {sym_name = "full"}
%empty = aie.lock(%shim, 3) {sym_name = "empty"}
aie.shim_dma_allocation @in(%shim, MM2S, 0)
aie.shim_dma_allocation @in1(%shim, MM2S, 1)
aie.shim_dma_allocation @out(%shim, S2MM, 0)
"""


def design(body, arguments=ARGUMENTS, *, extra="", name="main", kind="npu2"):
    return (
        f"aie.device({kind}) @{name} {{{TILES}{extra}\n"
        f"aie.runtime_sequence({arguments}) {{\n{body}\n}}\n}}\n"
    )


def bd(layout="offset = 0 len = 64", buffer=f"%a : {BIG}", attributes=""):
    return f"aie.dma_bd({buffer} {layout}) {attributes}\n"


def task(name, body=None, *, on="_for @in", attributes="issue_token = true", start=True):
    """`on` is `_for @allocation` or `(%tile, direction, channel)`."""
    text = f"%{name} = aiex.dma_configure_task{on} {{\n{body or bd()}aie.end\n}} {{{attributes}}}\n"
    return text + f"aiex.dma_start_task(%{name})\n" * start


def wait(name):
    return f"aiex.dma_await_task(%{name})\n"


def free(name):
    return f"aiex.dma_free_task(%{name})\n"


def memcpy(
    sizes, strides, *, offsets=(0, 0, 0, 0), id=0, to="in", buffer=f"%a : {BIG}", token=True
):
    name, type = buffer.split(" : ")
    attributes = f"id = {id} : i64, metadata = @{to}, issue_token = {str(token).lower()}"
    pattern = "".join(str(list(numbers)) for numbers in (offsets, sizes, strides))
    return f"aiex.npu.dma_memcpy_nd({name}{pattern}) {{{attributes}}} : {type}\n"


def rtp(value):
    return f"aiex.npu.rtp_write(@rtp, 0, {value}) : i32\n"


def constants(type="index", **values):
    return "".join(f"%{name} = arith.constant {value} : {type}\n" for name, value in values.items())


def compiled(text, **options):
    """The stream, with the first lines of its warnings as `said`."""
    said = []
    stream = driver.compile(text, on_warning=said.append, **{"expand": False} | options)
    stream.said = [each.partition("\n")[0] for each in said if ": warning: " in each]
    return stream


def refusal(text, **options):
    """The first line of the error, and the line of the input that it is at."""
    with pytest.raises(driver.MlirError) as raised:
        compiled(text, **options)
    return str(raised.value).partition("\n")[0], text.splitlines()[raised.value.line - 1]


def written(stream):
    """The values of a stream's single writes."""
    return [op.val for op in stream.ops if isinstance(op, txn.ops.Write32)]
