"""`translate`: a runtime sequence as the bytes that the firmware or a tile reads."""

import json
import warnings
from collections.abc import Callable, Sequence
from typing import Literal, Self

from aiekit import txn
from aiekit.config.configuration import Configurations, WriteOrder
from aiekit.config.device.design import target_of
from aiekit.config.emit.encoding import encode_stream
from aiekit.config.emit.inlining import host_of
from aiekit.config.emit.location_map import Entry, format_location_map
from aiekit.config.emit.packet_encoding import encode_packets
from aiekit.config.emit.sequences import missing_step, select_sequence
from aiekit.driver.arguments import check_callback, check_choice, check_names, source_of
from aiekit.errors import Error
from aiekit.files import StrPath, path_text
from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import LoadPdi
from aiekit.ir.nesting import children
from aiekit.ir.session import Session
from aiekit.txn.arguments import flag

Translation = Literal["npu-to-binary", "ctrlpkt-to-bin"]


class LocationMap:
    """Formats the map only when it is asked for. A copy holds the text, and none of the module."""

    def __init__(self, entries: Sequence[Entry], family: str, device: str) -> None:
        self._parts = entries, family, device

    def __call__(self, binary: str) -> str:
        return format_location_map(*self._parts, binary)

    def __reduce__(self) -> tuple[object, ...]:
        try:
            return _FormattedMap, (self(""),)
        except Error as error:
            return _FormattedMap, (error,)


class _FormattedMap:
    def __init__(self, text: str | Error) -> None:
        self._text = text

    def __call__(self, binary: str) -> str:
        if isinstance(self._text, Error):
            raise self._text
        return self._text.replace('"binary": ""', f'"binary": {json.dumps(binary)}', 1)


class _Mapped:
    _format_map: Callable[[str], str]

    def location_map(self, binary: StrPath = "") -> str:
        """Upstream's JSON that gives each op's source. `binary` is the file name to record."""
        return self._format_map(path_text("binary", binary))


class MappedStream(txn.Stream, _Mapped):
    """A stream that knows where each of its ops came from."""

    def __new__(cls, stream: txn.Stream, format_map: Callable[[str], str]) -> Self:
        self = super().__new__(cls, stream)
        self._format_map = format_map
        return self


class MappedPackets(txn.ControlPackets, _Mapped):
    """Control packets that know where each came from."""

    def __init__(self, packets: txn.ControlPackets, format_map: Callable[[str], str]) -> None:
        super().__init__(packets._native)
        self._format_map = format_map


def translate(
    text: str,
    translation: Translation = "npu-to-binary",
    *,
    device: str | None = None,
    sequence: str | None = None,
    fold: bool = True,
    write_order: WriteOrder = "switches-first",
    elf_dir: StrPath | None = None,
    filename: StrPath = "<input>",
    on_warning: Callable[[str], object] = warnings.warn,
) -> MappedStream | MappedPackets:
    """Do what `aiekit translate` does: encode one sequence as it stands.

    The result is a `txn.Stream`, or `txn.ControlPackets` for `"ctrlpkt-to-bin"`, with a method
    `location_map()`. Ops that the translation has no form for are skipped, with a warning. A
    relative `elf_file` is in `elf_dir`, or else beside `filename`. Raises `MlirError`.
    """
    check_choice("translation", translation, Translation)
    check_choice("write_order", write_order, WriteOrder)
    check_names(device=device, sequence=sequence)
    check_callback(on_warning)
    fold = flag("fold", fold)
    elf_dir = None if elf_dir is None else path_text("elf_dir", elf_dir)
    with Session(source_of(text, filename), on_warning) as session:
        chosen = select_sequence(session.read(), device, sequence)
        family = target_of(host_of(chosen)).family
        if translation == "ctrlpkt-to-bin":
            packets, entries, skipped = encode_packets(chosen)
            _warn_of_skipped(session, skipped, lambda _: "only control packets are encoded")
            return MappedPackets(packets, LocationMap(entries, family, device or ""))
        configs = Configurations(session, write_order, elf_dir)
        stream, entries, skipped = encode_stream(chosen, configs, fold=fold)
        _warn_of_skipped(session, skipped, missing_step)
        _warn_of_missing_ids(session, chosen)
        return MappedStream(stream, LocationMap(entries, family, device or ""))


def _warn_of_skipped(session: Session, skipped: list[Op], reason: Callable[[Op], str]) -> None:
    by_name: dict[str, list[Op]] = {}
    for op in skipped:
        by_name.setdefault(op.name, []).append(op)
    for name, (first, *others) in by_name.items():
        rest = f", with {len(others)} more like it" if others else ""
        session.warn(first, f"'{name}' op is skipped{rest}: {reason(first)}")


def _warn_of_missing_ids(session: Session, sequence: aie.RuntimeSequence) -> None:
    for load in children(sequence, LoadPdi):
        if load.device_ref is not None and "id" not in load.properties:
            message = "has no id, so it is encoded as a load of PDI 0; see --aie-assign-pdi-ids"
            session.warn(load, f"'{load.name}' op {message}")
            return
