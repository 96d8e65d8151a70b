"""`--aie-assign-pdi-ids`: the numbering that aiecc does after the expansion."""

from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr, i32

from aiekit.ir.declare.op import Op
from aiekit.ir.dialects.aie import aie
from aiekit.ir.dialects.aie.reconfig import PDI_ID_KEY, LoadPdi
from aiekit.ir.dialects.mlir.builtin import Module
from aiekit.ir.nesting import children, descendants
from aiekit.ir.session import Session
from aiekit.passes.base import Pass


@dataclass(frozen=True)
class AssignPdiIds(Pass):
    """Number the devices from 1, and give each load_pdi its device's number as id."""

    anchor = Module.name

    def apply(self, root: Op, session: Session) -> None:
        ids: dict[str | None, int] = {}
        for number, device in enumerate(children(root, aie.Device), start=1):
            ids[device.sym_name] = number
            device.attributes[PDI_ID_KEY] = IntegerAttr(number, i32)
        for load in descendants(root, LoadPdi):
            if load.device_ref in ids:
                load.id = ids[load.device_ref]
