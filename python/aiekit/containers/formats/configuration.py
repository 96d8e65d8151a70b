"""CDOs and PDIs: the writes that configure the array."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self

from aiekit._native import containers as _native
from aiekit.containers.formats.base import Container, instance_of, list_of
from aiekit.txn import DeviceInfo, EncodeError, Stream
from aiekit.txn.header import device_info


class Configuration(Container):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._facts = _native.read_configuration(self.data, isinstance(self, Pdi))

    @property
    def commands(self) -> Mapping[str, int]:
        """How many there are of each kind. One that AMD's loader lacks goes by its code."""
        return dict(self._facts["commands"])

    @property
    def word_writes(self) -> int:
        """How many words it writes, alone or in blocks."""
        return self._facts["word_writes"]

    @property
    def columns(self) -> tuple[int, ...]:
        """Those that it writes to, counted from the partition's start."""
        return tuple(self._facts["columns"])

    @cached_property
    def sha256(self) -> str:
        """The hash of `data`, in hex."""
        return hashlib.sha256(self.data).hexdigest()

    def writes(self, device: str | DeviceInfo | None = None) -> Stream:
        """One op for each write, to look at. What a cut PDI lacks reads as zeros.

        No field names the device, so the stream's header says `device`, by default npu2.
        """
        return Stream(_native.writes(self.data, device_info("npu2" if device is None else device)))

    def expand(self, device: str | DeviceInfo) -> Stream:
        """The ops that mlir-aie puts in place of a load of this configuration."""
        if missing := self._facts["missing_bytes"]:
            raise EncodeError(
                f"this transformed PDI lacks its last {missing} bytes, so its writes are not all "
                "known; load it whole instead of expanding it"
            )
        return self.writes(device)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.word_writes} word writes, {len(self.data)} bytes>"


class Cdo(Configuration):
    """A list of commands, such as each of the three that mlir-aie writes for a device."""

    @classmethod
    def from_writes(cls, stream: Stream) -> Self:
        """The CDO for a stream of nothing but writes, mask writes and block writes."""
        return cls(_native.cdo_from_writes(instance_of("the writes", stream, Stream)))


class Pdi(Configuration):
    """A configuration as the firmware loads it."""

    @classmethod
    def from_cdos(cls, cdos: Iterable[Cdo]) -> Self:
        """What bootgen makes of these CDOs, in this order."""
        return cls(_native.pdi_from_cdos([cdo.data for cdo in list_of("the CDOs", cdos, Cdo)]))

    @classmethod
    def from_writes(cls, stream: Stream) -> Self:
        """A PDI that makes the writes of a stream that only writes."""
        return cls.from_cdos([Cdo.from_writes(stream)])

    @classmethod
    def empty(cls) -> Self:
        """The PDI of a device with nothing in it. Loading it only resets the array."""
        return cls(_native.empty_pdi())

    @property
    def cdo(self) -> Cdo | None:
        """The one CDO inside, which a transformed PDI no longer has."""
        span = self._facts["cdo"]
        return Cdo(self.data[span[0] : span[1]]) if span else None

    @property
    def transformed(self) -> bool:
        """Whether xclbinutil has sorted it into a zone of commands and one of data."""
        return self._facts["transformed"]

    @property
    def missing_bytes(self) -> int:
        """How much of its end an old transform cut off."""
        return self._facts["missing_bytes"]

    @property
    def warning(self) -> str | None:
        """What to tell a user who looks at a cut PDI."""
        return self._facts["warning"]
