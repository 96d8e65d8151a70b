"""TXN streams (`insts.bin`): build them, read them, and find out what they do."""

from aiekit._native.txn import BdPool
from aiekit.txn import ops
from aiekit.txn.builder import Builder
from aiekit.txn.containers import assemble, load, load_packets
from aiekit.txn.differences import Difference
from aiekit.txn.errors import DecodeError, EncodeError
from aiekit.txn.findings import Finding
from aiekit.txn.header import DeviceInfo
from aiekit.txn.packets import ControlPacket, ControlPackets
from aiekit.txn.patching import Patcher
from aiekit.txn.stream import Stream
from aiekit.txn.transfer_builder import Ticket, TransferBuilder
from aiekit.txn.transfers import Transfer

__all__ = [
    "BdPool",
    "Builder",
    "ControlPacket",
    "ControlPackets",
    "DecodeError",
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
