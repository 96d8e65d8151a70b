"""The empty devices and overlay copies that an expansion loads, each made on first use."""

from collections.abc import Container
from itertools import chain, count, islice

from xdsl.ir import Block, Region

from aiekit.dispatch.preloads import Mode, Pdi, Scheme
from aiekit.ir.declare.op import Op
from aiekit.ir.declare.symbols import Symbols
from aiekit.ir.diagnostics import error_at
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import OVERLAY_NAME
from aiekit.ir.editing import insert_at_start
from aiekit.ir.nesting import children
from aiekit.ir.values.locations import fuse


class PreloadDevices:
    """`alternate` takes whatever has upstream's names. `safe` needs PDIs that nothing else loads.

    aiecc builds a PDI for every device whose name starts with `empty_`, whichever was asked for.
    """

    def __init__(self, module: Op, scheme: Scheme, loaded: Container[str | None]) -> None:
        self._body = module.regions[0].block
        self._symbols = dict(Symbols().table(module))
        self._given = frozenset(self._symbols)
        self._safe = scheme == "safe"
        self._loaded = loaded if self._safe else ()
        self._users: dict[aie.Device, list[Op]] = {}

    def get(self, pdi: Pdi, user: Op) -> aie.Device:
        if pdi.kind is Mode.CTRLPKT:
            return self._overlay(pdi.number, user)
        name = self._empty_name(pdi)
        device = self._existing(name)
        if device is None:
            body = Region(Block([aie.End()]))
            device = self._symbols[name] = aie.Device(
                device=pdi.device_type, sym_name=name, body=body
            )
            insert_at_start(self._body, device)
        self._users.setdefault(device, []).append(user)
        return device

    def gather_locations(self) -> None:
        """Give each empty device, and its terminator, the locations of all its users."""
        for device, users in self._users.items():
            device.location = fuse(op.location for op in (device, *users))
            for end in children(device, aie.End):
                end.location = device.location

    def _existing(self, name: str) -> aie.Device | None:
        found = self._symbols.get(name)
        if found is not None and not isinstance(found, aie.Device):
            raise found.error(f"is named '{name}', which aie-expand-load-pdi needs for a device")
        return found

    def _empty_name(self, pdi: Pdi) -> str:
        if not self._safe:
            return f"empty_{pdi.number}"
        stem = f"empty_{pdi.device_type}_{pdi.number}"
        names = chain([stem], (f"{stem}_{suffix}" for suffix in count(1)))
        return next(name for name in names if name not in self._given)

    def _overlay(self, number: int, user: Op) -> aie.Device:
        copy = f"{OVERLAY_NAME}_copy"
        names = chain([OVERLAY_NAME, copy], (f"{copy}_{suffix}" for suffix in count(2)))
        name = next(islice((name for name in names if name not in self._loaded), number, None))
        if device := self._existing(name):
            return device
        original = self._existing(OVERLAY_NAME)
        if original is None:
            raise error_at(user, f"ctrl-pkt mode requires a `@{OVERLAY_NAME}` device in the module")
        device = self._symbols[name] = original.clone()
        device.sym_name = name
        self._body.insert_op_after(device, original)
        return device
