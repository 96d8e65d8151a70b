"""Small designs and streams to link."""

from aiekit import hw, txn
from aiekit.containers import Pdi, Xclbin

KERNEL = "main:sequence"
CORE_MEMORY = hw.Tile(0, 2).address(0x400)
SHIM_BD = hw.Tile(0, 0).address(hw.SHIM.bd_offsets[0])


def design(number):
    """A PDI of its own for each number."""
    builder = txn.Builder("npu2")
    builder.blockwrite(CORE_MEMORY, [number, 1, 2, 3])
    builder.write32(CORE_MEMORY + 16, number)
    return Pdi.from_writes(builder.finish())


def mover(*moves, device="npu2_1col", flow="elf"):
    """A stream of transfers in words, one after another: ("fill" or "drain", argument, options)."""
    builder = txn.TransferBuilder(device, flow=flow)
    for kind, arg, options in moves:
        builder.wait(getattr(builder, kind)(arg=arg, col=0, channel=0, dtype="u32", **options))
    return builder.finish()


def copy(read_bytes=256, written_bytes=None, *, args=(0, 1), **options):
    """Reads the first of two arguments and writes the second."""
    sizes = [{"sizes": [size // 4]} for size in (read_bytes, written_bytes or read_bytes)]
    return mover(("fill", args[0], sizes[0]), ("drain", args[1], sizes[1]), **options)


def stream_of(*parts, device="npu2_1col"):
    """Ops and streams, joined."""
    builder = txn.Builder(device)
    for part in parts:
        for op in part.ops if isinstance(part, txn.Stream) else [part]:
            builder.append(op)
    return builder.finish()


def loads(stream):
    return [op.id for op in stream.ops if isinstance(op, txn.ops.LoadPdi)]


def write_builds(folder, device="npu2_1col"):
    """What two builds leave: `gemm` with three arguments, and `gelu` with two."""
    whole = {"sizes": [1024]}
    gemm = mover(("fill", 0, whole), ("fill", 1, whole), ("drain", 2, whole), device=device)
    for number, (name, stream) in enumerate(
        {"gemm": gemm, "gelu": copy(4096, device=device)}.items()
    ):
        (folder / name).mkdir()
        Xclbin.from_pdi(design(number), device=device).save(folder / name / "final.xclbin")
        stream.save(folder / name / "insts.bin")
