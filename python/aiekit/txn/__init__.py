"""TXN streams (`insts.bin`): build them, read them, and find out what they do."""

from aiekit._native.txn import BdPool
from aiekit.txn import ops
from aiekit.txn.build.builder import Builder
from aiekit.txn.build.patching.patcher import Patcher
from aiekit.txn.build.transfer_builder import Ticket, TransferBuilder
from aiekit.txn.design.model import Design
from aiekit.txn.errors import DecodeError, EncodeError
from aiekit.txn.files.containers import load_packets
from aiekit.txn.files.packets import ControlPacket, ControlPackets
from aiekit.txn.header import DeviceInfo
from aiekit.txn.reports.differences import Difference
from aiekit.txn.reports.findings import Finding
from aiekit.txn.stream import Stream, assemble, load
from aiekit.txn.transfers import Transfer

__all__ = [
    "BdPool",
    "Builder",
    "ControlPacket",
    "ControlPackets",
    "DecodeError",
    "Design",
    "DeviceInfo",
    "Difference",
    "EncodeError",
    "Finding",
    "Patcher",
    "Stream",
    "Ticket",
    "Transfer",
    "TransferBuilder",
    "assemble",
    "load",
    "load_packets",
    "ops",
]
