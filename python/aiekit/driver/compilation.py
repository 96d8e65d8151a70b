"""A module on its way to streams: what `compile` does, a step at a time."""

from typing import Literal

from aiekit import txn
from aiekit.config.configuration import Configurations
from aiekit.config.emit.encoding import Encoded, encode_stream, is_encodable
from aiekit.config.emit.inlining import host_of, inline_device_writes
from aiekit.config.emit.packet_encoding import encode_packets
from aiekit.config.emit.sequences import missing_step
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import IRError
from aiekit.ir.dialects.aie import aie, aiex
from aiekit.ir.dialects.aie.reconfig import ControlPacket, LoadPdi, WriteConfig, device_named
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.nesting import children, descendants
from aiekit.ir.printing import print_module
from aiekit.ir.rewrite.folding import simplify
from aiekit.passes.reconfig.assign_pdi_ids import AssignPdiIds
from aiekit.passes.reconfig.expand_load_pdi import ExpandLoadPdi
from aiekit.passes.reconfig.legalize_ctrl_packet import LegalizeControlPackets
from aiekit.passes.reconfig.verify_dispatch import VerifyDispatch
from aiekit.passes.sequence import scalars
from aiekit.passes.sequence.canonicalize import drop_repeated_loads, drop_unused_tiles
from aiekit.passes.sequence.controller_ids import add_controller_ids
from aiekit.passes.sequence.ctrl_packet_to_dma import ControlPacketsToDma
from aiekit.passes.sequence.host import Host
from aiekit.passes.sequence.lowering import lower_to_writes, straighten
from aiekit.passes.sequence.materialize_sequences import materialize
from aiekit.txn.transfers import Flow

Expansion = Literal["none", "writes", "packets"]
"""What a load of a device becomes, unless it says so itself."""

BUILD_FILE = "input_with_addresses.mlir"
_NOT_PLACED = ("aie.objectfifo", "aie.logical_tile")


class Compilation:
    """Making one runs the steps that concern the whole module. Use it inside its `Session`."""

    def __init__(self, module: Module, configs: Configurations, expansion: Expansion) -> None:
        self.module = module
        self.configs = configs
        self.session = session = configs.session
        self.packets: dict[aie.RuntimeSequence, Encoded[txn.ControlPackets]] = {}
        """For a sequence that sends control packets, the contents of its last argument."""
        self._hosts: dict[aie.Device, Host] = {}
        self._lowered: set[aie.RuntimeSequence] = set()
        self._expansion = expansion
        self._symbols = Symbols()
        for copy in materialize(module):
            # It only names a place. The caller's own configuration must not set that.
            if isinstance(copy, aie.Lock):
                copy.init = None
            elif isinstance(copy, aie.Buffer):
                copy.initial_value = None
        if expansion != "none":
            ExpandLoadPdi(
                ctrl_pkt=expansion == "packets",
                pdi_scheme="safe",
                write_order=configs.write_order,
                elf_dir=str(configs.elf_dir),
            ).apply(module, session)
        AssignPdiIds().apply(module, session)
        VerifyDispatch().apply(module, session)
        for sequence in self.sequences():
            if children(sequence, ControlPacket):
                LegalizeControlPackets().apply(sequence, session)
                self.packets[sequence] = encode_packets(sequence)

    def sequences(self) -> list[aie.RuntimeSequence]:
        devices = children(self.module, aie.Device)
        return [op for device in devices for op in children(device, aie.RuntimeSequence)]

    def _host(self, sequence: aie.RuntimeSequence) -> Host:
        device = host_of(sequence)
        if device not in self._hosts:
            _refuse_unplaced(device)
            add_controller_ids(device)
            drop_unused_tiles(device)
            self._hosts[device] = Host(device, self.session, strict=True)
        return self._hosts[device]

    def lower(
        self, sequence: aie.RuntimeSequence, values: scalars.Values, *, required: bool = True
    ) -> None:
        """Unless it is `required`, a sequence that depends on an argument is only simplified."""
        if sequence in self._lowered:
            return
        self._lowered.add(sequence)
        scalars.set_scalars(sequence, values)
        if _is_lowered(sequence):
            if self._expansion == "none":
                simplify(sequence)
                drop_repeated_loads(sequence)
            return
        host = self._host(sequence)
        ControlPacketsToDma().lower(sequence, host)
        straighten(sequence, host)
        if not required and scalars.first_unknown(sequence):
            return
        scalars.refuse_unknown(sequence)
        lower_to_writes(sequence, host)

    def encode(self, sequence: aie.RuntimeSequence, flow: Flow) -> Encoded[txn.Stream]:
        """The stream of a sequence that has been lowered."""
        for write in children(sequence, WriteConfig):
            try:
                self.configs.setup(device_named(write, write.device_ref, self._symbols))
            except IRError as error:
                raise error.note(
                    write,
                    f"expanding this load takes all of @{write.device_ref}, routed and with its "
                    "cores compiled; --no-expand leaves it a load",
                ) from None
        encoded = encode_stream(sequence, self.configs, fold=flow == "xclbin")
        for op in encoded.skipped:
            raise op.error(f"cannot be encoded: {missing_step(op)}")
        return encoded

    def loads(self, sequence: aie.RuntimeSequence) -> list[LoadPdi]:
        return children(sequence, LoadPdi)

    def for_packager(self) -> str:
        """aiecc of August 2026 has no `write_config`, and opens only absolute `elf_file` paths."""
        for sequence in self.sequences():
            self.lower(sequence, {}, required=False)
        inline_device_writes(self.module, self.configs)
        for core in descendants(self.module, aie.Core):
            if core.elf_file is not None:
                core.elf_file = str((self.configs.elf_dir / core.elf_file).absolute())
        return print_module(self.module)


def _refuse_unplaced(device: aie.Device) -> None:
    for op in children(device, Op):
        if op.name in _NOT_PLACED:
            raise op.error(
                f"shows that this design is not yet placed and allocated; give the {BUILD_FILE} of "
                "its build, or the folder that holds it. IRON leaves one in its cache, and aiecc "
                "with --get-input-with-addresses"
            )


def _is_lowered(sequence: aie.RuntimeSequence) -> bool:
    """Whether it can be encoded as it stands."""
    return all(
        op.name in ("arith.constant", "memref.get_global")
        or (
            is_encodable(op)
            and not (isinstance(op, aiex.Placed) and op.buffer)
            and all(isinstance(value.owner, Op) for value in op.operands)
        )
        for op in children(sequence, Op)
    )
