"""The aiex dialect's `cert.*` control code, which we only carry."""

from __future__ import annotations

from typing import Any

from aiekit.ir.declare import kinds
from aiekit.ir.declare.fields import optional_prop, prop, region
from aiekit.ir.declare.op import carry
from aiekit.ir.dialects.aie.aie import End


def _instruction(name: str, **arguments: kinds.Kind[Any]) -> None:
    syntax = f"({', '.join(f'${key}' for key in arguments)}) attr-dict"
    carry(f"aiex.cert.{name}", syntax, **{key: prop(kind) for key, kind in arguments.items()})


def _container(name: str, header: str, **fields: object) -> None:
    carry(f"aiex.cert.{name}", f"{header} $body attr-dict", body=region(End.name), **fields)


_instruction("write32", address=kinds.UI32, value=kinds.UI32)
_instruction("maskwrite32", address=kinds.UI32, mask=kinds.UI32, value=kinds.UI32)
_instruction("apply_offset_57", symbol=kinds.SYMBOL, num_entries=kinds.I16, offset=kinds.I16)
_instruction("wait_tcts", tile_id=kinds.I32, channel_id=kinds.I32, target_tcts=kinds.I32)
_instruction("uc_dma_write_des_sync", symbol=kinds.SYMBOL)
_instruction("local_barrier", local_barrier_id=kinds.I32, num_participants=kinds.I32)
_instruction("remote_barrier", remote_barrier_id=kinds.I32, party_mask=kinds.I32)
_instruction("preempt", id=kinds.I32, save_section=kinds.SYMBOL, restore_section=kinds.SYMBOL)
_instruction("load_pdi", pdi_id=kinds.UI32, symbol=kinds.SYMBOL)
_container("page", "")
_container("job", "($job_id)", job_id=prop(kinds.I32))
_container("attach_to_group", "($group_id)", group_id=prop(kinds.I32))
_container("section", "$sym_name", sym_name=prop(kinds.SYMBOL_NAME))
_container("uc_dma_chain", "` $sym_name`", sym_name=optional_prop(kinds.SYMBOL_NAME))
carry("aiex.cert.nop", "attr-dict")
carry(
    "aiex.cert.uc_dma_bd",
    "$remote_address, $local_address, $length, $next_bd attr-dict",
    remote_address=prop(kinds.SYMBOL),
    local_address=prop(kinds.I32),
    length=prop(kinds.I32),
    next_bd=prop(kinds.BOOL),
)
