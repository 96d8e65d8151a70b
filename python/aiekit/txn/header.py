"""What a stream's header says."""

from dataclasses import dataclass

from aiekit import hw
from aiekit._native.txn import DEFAULT_INFO


@dataclass(frozen=True)
class DeviceInfo:
    """The version and the array. The defaults are the reference encoder's: 0.1, npu1, 5 columns."""

    major: int = DEFAULT_INFO[0]
    minor: int = DEFAULT_INFO[1]
    dev_gen: int = DEFAULT_INFO[2]
    """3 is npu1 and 4 is npu2."""
    num_rows: int = DEFAULT_INFO[3]
    num_cols: int = DEFAULT_INFO[4]
    num_memtile_rows: int = DEFAULT_INFO[5]
    padding: int = 0
    """Bytes 6 and 7, which mean nothing."""


def device_info(device: str | DeviceInfo) -> DeviceInfo:
    """The header for a device such as `"npu2"` or `"npu1_2col"`."""
    if isinstance(device, DeviceInfo):
        return device
    facts = hw.device(device)
    return DeviceInfo(
        dev_gen=facts.generation,
        num_rows=facts.rows,
        num_cols=facts.cols,
        num_memtile_rows=facts.memtile_rows,
    )
