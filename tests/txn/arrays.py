"""Small routed designs, as the bodies of devices."""

from aiekit import driver, txn
from reconfig.builders import device


def ring(direction, first_id, buffer, acquire, release, then):
    """A channel that runs two BDs in turn, for ever."""
    blocks = "".join(
        f"""^{direction}{index}:
          aie.use_lock({acquire}, AcquireGreaterEqual, 1)
          aie.dma_bd({buffer} : memref<1024xi32>)
              {{bd_id = {first_id + index} : i32, next_bd_id = {first_id + 1 - index} : i32}}
          aie.use_lock({release}, Release, 1)
          aie.next_bd ^{direction}{1 - index}
        """
        for index in (0, 1)
    )
    return f"aie.dma_start({direction}, 0, ^{direction}0, ^{then})\n{blocks}^{then}:\n"


SHIM_LOOP = """%shim = aie.tile(0, 0)
%mem = aie.tile(0, 1)
aie.shim_mux(%shim) { aie.connect<DMA : 0, North : 3> aie.connect<North : 2, DMA : 0> }
aie.switchbox(%shim) { aie.connect<South : 3, North : 0> aie.connect<North : 0, South : 2> }
"""

RELAY = f"""{SHIM_LOOP}
aie.switchbox(%mem) {{ aie.connect<South : 0, DMA : 0> aie.connect<DMA : 0, South : 0> }}
%b = aie.buffer(%mem) {{address = 0 : i32}} : memref<1024xi32>
%empty = aie.lock(%mem, 0) {{init = 2 : i32}}
%full = aie.lock(%mem, 1) {{init = 0 : i32}}
aie.memtile_dma(%mem) {{
  {ring("S2MM", 0, "%b", "%empty", "%full", "out")}
  {ring("MM2S", 2, "%b", "%full", "%empty", "end")}
  aie.end
}}
"""
"""From the host to a mem tile and back, through two buffers of 4,096 bytes."""

THROUGH_CORE = f"""{SHIM_LOOP}
%tile = aie.tile(0, 2)
aie.switchbox(%mem) {{ aie.connect<South : 0, North : 0> aie.connect<North : 0, South : 0> }}
aie.switchbox(%tile) {{ aie.connect<South : 0, DMA : 0> aie.connect<DMA : 0, South : 0> }}
%b = aie.buffer(%tile) {{address = 0 : i32}} : memref<1024xi32>
%in_empty = aie.lock(%tile, 0) {{init = 2 : i32}}
%in_full = aie.lock(%tile, 1) {{init = 0 : i32}}
%out_empty = aie.lock(%tile, 2) {{init = 2 : i32}}
%out_full = aie.lock(%tile, 3) {{init = 0 : i32}}
aie.core(%tile) {{ aie.end }}
aie.mem(%tile) {{
  {ring("S2MM", 0, "%b", "%in_empty", "%in_full", "out")}
  {ring("MM2S", 2, "%b", "%out_full", "%out_empty", "end")}
  aie.end
}}
"""
"""From the host to a core and back."""


def writes_of(body):
    return driver.translate(driver.opt(device(body), ["--convert-aie-to-transaction"]))


def design_of(body, **options):
    return txn.Design(writes_of(body), **options)
