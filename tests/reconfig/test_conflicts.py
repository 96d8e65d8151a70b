"""Designs that can be encoded, but whose writes would not do what they say."""

import pytest

from aiekit import Error, driver
from reconfig.builders import configuration, device, load, sequence

TILE = "%t = aie.tile(0, 2)\n"


def switch(routes):
    return TILE + f"aie.switchbox(%t) {{\n%a = aie.amsel<0> (0)\n{routes}\n}}"


def chain(first="bd_id = 0 : i32, next_bd_id = 1 : i32", second="bd_id = 1 : i32", pattern=""):
    return f"""{TILE}%b = aie.buffer(%t) {{address = 1024 : i32}} : memref<16xi32>
    aie.mem(%t) {{
      aie.dma_start(MM2S, 0, ^first, ^end)
    ^first:
      aie.dma_bd(%b : memref<16xi32> len = 16 {pattern}) {{{first}}}
      aie.next_bd ^second
    ^second:
      aie.dma_bd(%b : memref<16xi32>) {{{second}}}
      aie.next_bd ^end
    ^end:
      aie.end
    }}"""


def compiled(body):
    return driver.compile(device(body, "loaded") + device(sequence(load("loaded"))))


TO_DMA = "aie.connect<South : 0, DMA : 0>\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (switch(TO_DMA + "aie.connect<South : 1, DMA : 0>"), "MASTER_CONFIG_DMA0 of core"),
        (switch(TO_DMA + "aie.masterset(DMA : 0, %a)"), "MASTER_CONFIG_DMA0 of core"),
        (
            switch(TO_DMA + "aie.packet_rules(South : 0) {\naie.rule(31, 1, %a)\n}"),
            "SLAVE_CONFIG_SOUTH_0 of core",
        ),
        (
            TILE + "aie.lock(%t, 3) {init = 1 : i32}\naie.lock(%t, 3) {init = 2 : i32}",
            "LOCK3_VALUE of core",
        ),
        (chain(first="bd_id = 1 : i32, next_bd_id = 1 : i32"), "bd_id 1, as has an earlier BD"),
        (chain(first="bd_id = 0 : i32"), "no next_bd_id, but .* leads to BD 1"),
        (chain(first="bd_id = 0 : i32, next_bd_id = 0 : i32"), "next_bd_id 0, but .* to BD 1"),
        (chain(pattern="sizes = [4, 4] strides = [0, 1]"), "stride of 0"),
        (chain(pattern="sizes = [2, 8] strides = [9, 1]"), "element 16 of a buffer of 16"),
    ],
)
def test_a_conflict_warns_and_stops_compile(body, message):
    with pytest.warns(UserWarning, match=message):
        assert configuration(body)
    with pytest.raises(Error, match=message):
        compiled(body)


@pytest.mark.parametrize(
    "body",
    [
        switch(TO_DMA + "aie.connect<South : 0, DMA : 1>"),
        chain(pattern="sizes = [1, 2, 8] strides = [0, 8, 1]"),
    ],
)
def test_broadcasts_and_patterns_that_just_fit_are_no_conflict(body):
    assert len(compiled(body).ops) > 2


def test_two_declarations_of_a_tile_share_its_one_core():
    body = TILE + "%u = aie.tile(0, 2)\naie.core(%t) { aie.end }\naie.core(%u) { aie.end }"
    with pytest.raises(Error, match="is the second core of core"):
        configuration(body)
