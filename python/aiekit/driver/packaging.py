"""What XRT loads, made of a compiled sequence and its devices: an ELF, and an xclbin."""

from collections.abc import Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Block

from aiekit import txn
from aiekit.config.device.design import target_of
from aiekit.config.device.writes import to_stream
from aiekit.config.emit.inlining import host_of
from aiekit.containers import Elf, Pdi, Program, Xclbin
from aiekit.driver.compilation import Compilation
from aiekit.ir.declare.op import Op
from aiekit.ir.diagnostics import IRError
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import LoadPdi
from aiekit.ir.editing import insert_at_start
from aiekit.ir.nesting import children, descendants
from aiekit.txn.reports.summaries import summary
from aiekit.txn.transfers import Flow

_LOADING = (LoadPdi.name, "aiex.configure")


def load_own_device(sequence: aie.RuntimeSequence) -> None:
    """Nothing but its stream configures the array for a full ELF, so that must load something."""
    if not any(op.name in _LOADING for op in descendants(sequence, Op)):
        load = LoadPdi(device_ref=host_of(sequence).sym_name)
        load.location = sequence.location
        if not sequence.body.blocks:
            sequence.body.add_block(Block())
        insert_at_start(sequence.body.blocks[0], load)


def elf_flow(flow: Flow | None, *, loads: bool) -> Flow:
    """XRT patches every ELF, so its stream is never folded, even beside an xclbin."""
    return "elf" if flow == "elf" or (loads and flow is None) else "instruction-elf"


def elf_of(
    compilation: Compilation, sequence: aie.RuntimeSequence, stream: txn.Stream, flow: Flow
) -> Elf:
    """For the flow `elf` a full ELF with the PDIs that it loads, else an instruction ELF."""
    count, packet_argument = _buffers(compilation, sequence, stream)
    packets = patch_info = None
    if packet_argument is not None:
        packets = compilation.packets[sequence].output
        patch_info = {"ctrl_pkt_patch_info": [], "ctrl_pkt_xrt_arg_idx": packet_argument}
    program = Program(stream, buffers=count, packets=packets, patch_info=patch_info)
    if flow != "elf":
        with _refusing(sequence, "an instruction ELF"):
            return Elf.from_stream(program, flow="elf")
    devices = children(compilation.module, aie.Device)
    by_name = {device.sym_name: device for device in devices}
    loaded = {}
    for load in compilation.loads(sequence):
        if load.device_ref is None:
            raise load.error(f"names no device, so PDI {load.id} cannot be put into the ELF")
        loaded[load.id] = by_name[load.device_ref]
    pdis = {number: _pdi(compilation, device) for number, device in loaded.items()}
    name = f"{host_of(sequence).sym_name}:{sequence.sym_name}"
    with _refusing(sequence, "a full ELF"):
        return Elf.from_kernels({name: program}, pdis, flow="elf")


def xclbin_of(
    compilation: Compilation, sequence: aie.RuntimeSequence, stream: txn.Stream
) -> Xclbin:
    """The configuration of the sequence's own device, for a kernel that takes its buffers."""
    host = host_of(sequence)
    count, packet_argument = _buffers(compilation, sequence, stream)
    count = count if packet_argument is None else max(count, packet_argument + 1)
    pdi = _pdi(compilation, host)
    with _refusing(host, "an xclbin"):
        return Xclbin.from_pdi(pdi, device=target_of(host).name, buffers=count)


def _pdi(compilation: Compilation, device: aie.Device) -> Pdi:
    try:
        writes = compilation.configs.setup(device)
    except IRError as error:
        raise error.note(
            device,
            f"a PDI takes all of @{device.sym_name}, routed and with its cores compiled, as in a "
            "build's physical_with_elfs.mlir; a bare stream needs neither",
        ) from None
    with _refusing(device, "a PDI"):
        return Pdi.from_writes(to_stream(writes, target_of(device))) if writes else Pdi.empty()


def _buffers(
    compilation: Compilation, sequence: aie.RuntimeSequence, stream: txn.Stream
) -> tuple[int, int | None]:
    """How many the host passes, and the argument that holds any control packets.

    A trace's buffer is patched without being declared.
    """
    packets = len(sequence.arguments) - 1 if sequence in compilation.packets else None
    used = {argument["arg"] for argument in summary(stream, "elf")["arguments"]}
    for value in sequence.arguments:
        if isinstance(value.type, MemRefType | UnrankedMemRefType):
            used.add(value.index)
    return max(used - {packets}, default=-1) + 1, packets


@contextmanager
def _refusing(op: Op, container: str) -> Iterator[None]:
    try:
        yield
    except txn.EncodeError as error:
        raise op.error(f"cannot be put into {container}: {error}") from None
