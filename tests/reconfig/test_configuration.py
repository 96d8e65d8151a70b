"""A device's register writes. Expected words are worked out from the register reference."""

import pytest

from aiekit import Error, driver, files, hw
from aiekit.hw.register_names import manual_spelling
from reconfig.builders import configuration, device, elf, load, sequence, writes

ON, PACKET = 1 << 31, 1 << 30


def at(col, row, offset):
    return col << 25 | row << 20 | offset


def dma(row, bd, *, type="1024xi32", start="MM2S, 0", after="", around="{}", more="", address=1024):
    """A tile of column 1 whose DMA runs one BD over %b; `more` declares other things."""
    op, buffer = [("shim_dma", "external_buffer"), ("memtile_dma", "buffer(%t)")][row > 0]
    place = "" if address is None else f"{{address = {address} : {'i32' if row else 'i64'}}}"
    direction, _, repeat = start.partition(";")
    return f"""%t = aie.tile(1, {row})
      %b = aie.{buffer} {place} : memref<{type}>
      {more}
      aie.{"mem" if row > 1 else op}(%t) {{
        %one = arith.constant 1 : i32
        %big = arith.constant 64 : i32
        aie.dma_start({direction}, ^bd, ^end{repeat}) {after}
      ^bd:
        {around.replace("{}", f"aie.dma_bd(%b : memref<{type}> {bd}")}
        aie.next_bd ^end
      ^end:
        aie.end
      }}"""


def switch(body, col=1, row=2):
    return f"%t = aie.tile({col}, {row})\naie.switchbox(%t) {{\n%a = aie.amsel<2> (1)\n{body}\n}}"


ID = ") {bd_id = 0 : i32}"
LOCKS = "%l = aie.lock(%t, 3)\n%m = aie.lock(%t, 4)"
LOCKED = "aie.use_lock(%l, AcquireGreaterEqual, %one)\n{}\naie.use_lock(%m, Release, %one)"


def test_core_tile_bd():
    bd = """offset = 8 len = 64 sizes = [2, 4, 8] strides = [64, 16, 1]) {bd_id = 2 : i32,
        next_bd_id = 5 : i32, packet = #aie.packet_info<pkt_type = 1, pkt_id = 9>,
        iteration = #aie.bd_iteration<size = 3, stride = 128, current = 1>}"""
    body = dma(2, bd, type="512xi16", start="S2MM, 1;, repeat_count = 7", around=LOCKED, more=LOCKS)
    assert configuration(body) == [
        (
            at(1, 2, 0x1D040),
            [
                (1024 + 16) // 4 << 14 | 32,
                1 << 30 | 9 << 19 | 1 << 16,
                7 << 13 | 0,
                4 << 21 | 4 << 13 | 31,
                1 << 19 | 2 << 13 | 63,
                5 << 27 | 1 << 26 | 1 << 25 | 1 << 18 | 4 << 13 | 1 << 12 | 0x7F << 5 | 3,
            ],
        ),
        (at(1, 2, 0x1DE0C), 7 << 16 | 2),
        (at(1, 2, 0x1DE08), 1),
    ]


def test_mem_tile_bd_with_padding_and_its_neighbours_locks():
    more = "%w = aie.tile(0, 1)\n%e = aie.tile(2, 1)\n%l = aie.lock(%w, 3)\n%m = aie.lock(%e, 4)"
    bd = """len = 256 sizes = [4, 8] strides = [32, 1] pad [<const_pad_before = 1,
        const_pad_after = 3>, <const_pad_before = 4, const_pad_after = 20>]) {bd_id = 24 : i32}"""
    pad = "{pad_value = -2 : i32}"
    body = dma(1, bd, type="512xi8", start="MM2S, 1", after=pad, around=LOCKED, more=more)
    assert configuration(body) == [
        (
            at(1, 1, 0xA0300),
            [
                64,
                1 << 26 | (0x80000 + 1024) // 4,
                2 << 17,
                1 << 27 | 4 << 17 | 7,
                0,
                3 << 23 | 5 << 17,
                0,
                ON | 1 << 24 | (128 + 4) << 16 | 1 << 15 | 0x7F << 8 | 3,
            ],
        ),
        (at(1, 1, 0xA06E4), 0xFFFF_FFFE),
        (at(1, 1, 0xA063C), 24),
        (at(1, 1, 0xA0638), 1),
    ]


@pytest.mark.parametrize(
    ("kind", "attribute", "burst"),
    [("npu1", "", 2), ("npu2", "", 3), ("npu2", ", burst_length = 128 : i32", 1)],
)
def test_shim_bd(kind, attribute, burst):
    bd = f"offset = 4) {{bd_id = 1 : i32{attribute}}}"
    around = "aie.dma_bd_packet(2, 6)\n{}"
    body = dma(0, bd, start="S2MM, 0", around=around, address=0x12_0000_0100)
    assert configuration(body, kind) == [
        (
            at(1, 0, 0x1D020),
            [1024, 0x110, 1 << 30 | 6 << 19 | 2 << 16 | 0x12, 0, burst << 30, 0, 0, 1 << 25],
        ),
        (at(1, 0, 0x1D204), ON | 1),
        (at(1, 0, 0x1D200), 1),
    ]


@pytest.mark.parametrize(
    ("around", "word"),
    [
        ("aie.use_lock(%l, Acquire, %one)\n{}", 3 << 13 | 1 << 12 | 1 << 5 | 3),
        ("{}\naie.use_lock(%m, Release, %one)", 1 << 18 | 4 << 13 | 4),
        ("aie.use_lock(%l, AcquireGreaterEqual, %big) {acq_en = false}\n{}", 3 << 13 | 64 << 5 | 3),
        ("aie.use_lock(%l, Acquire, 2)\n{}\naie.use_lock(%m, Release)", 0x49043),
    ],
)
def test_lock_fields(around, word):
    assert configuration(dma(2, ID, around=around, more=LOCKS))[0][1][5] == 1 << 25 | word


@pytest.mark.parametrize(
    ("type", "words"),
    [("16xbf16", 8), ("16xi64", 32), ("4xvector<8xi8>", 8), ('8x!aiex.bfp<"v8bfp16ebs8">', 18)],
)
def test_lengths_count_words(type, words):
    assert configuration(dma(1, ID, type=type))[0][1][0] == words


def test_both_spellings_of_a_bd_agree():
    old = dma(2, ", 4, 32, [<size = 4, stride = 16>, <size = 8, stride = 1>]" + ID)
    new = dma(2, "offset = 4 len = 32 sizes = [4, 8] strides = [16, 1]" + ID)
    assert configuration(old) == configuration(new)


def test_a_size_one_past_its_field_is_fine_where_it_need_not_wrap():
    assert configuration(dma(2, "sizes = [4, 256] strides = [256, 1]" + ID))[0][1][3] == 4 << 21


def test_full_width_bds_join_and_aie_dma_starts_its_first():
    bds = ", ".join(
        f"{{ aie.dma_bd(%b : memref<8xi32>) {{bd_id = {n} : i32}} }}" for n in (0, 1, 3)
    )
    body = f"""%t = aie.tile(0, 1)
      %b = aie.buffer(%t) {{address = 0 : i32}} : memref<8xi32>
      aie.memtile_dma(%t) {{ %0 = aie.dma(S2MM, 2) [{bds}] aie.end }}"""
    first, second, *start = configuration(body)
    assert [(address, len(words)) for address, words in (first, second)] == [
        (at(0, 1, 0xA0000), 16),
        (at(0, 1, 0xA0060), 8),
    ]
    assert start == [(at(0, 1, 0xA0614), 0), (at(0, 1, 0xA0610), 1)]


def test_switch_writes_connects_then_mastersets_then_rules():
    body = switch("""%b = aie.amsel<2> (3)
      aie.packet_rules(North : 1) { aie.rule(31, 4, %a) aie.rule(24, 8, %b) }
      aie.packet_rules(North : 2) { }
      aie.masterset(DMA : 1, %a, %b)
      aie.masterset(East : 0, %a)
      aie.connect<West : 2, Core : 0>""")
    assert configuration(body) == [
        (at(1, 2, 0x3F000), ON | 13),
        (at(1, 2, 0x3F134), ON),
        (at(1, 2, 0x3F008), ON | PACKET | 1 << 7 | 0b1010 << 3 | 2),
        (at(1, 2, 0x3F04C), ON | PACKET | 0b0010 << 3 | 2),
        (at(1, 2, 0x3F140), ON | PACKET),
        (at(1, 2, 0x3F300), 4 << 24 | 31 << 16 | 1 << 8 | 1 << 4 | 2),
        (at(1, 2, 0x3F140), ON | PACKET),
        (at(1, 2, 0x3F304), 8 << 24 | 24 << 16 | 1 << 8 | 3 << 4 | 2),
    ]


@pytest.mark.parametrize(
    ("row", "port", "attribute", "dropped"),
    [
        (0, "South : 2", "", True),
        (0, "North : 2", "", False),
        (1, "South : 2", "", False),
        (1, "DMA : 0", "{keep_pkt_header = true}", False),
        (2, "North : 0", "{keep_pkt_header = false}", True),
    ],
)
def test_headers_are_dropped_on_the_way_into_a_dma(row, port, attribute, dropped):
    ((_, value),) = configuration(switch(f"aie.masterset({port}, %a) {attribute}", row=row))
    assert bool(value & 1 << 7) == dropped


def test_shim_mux_and_cascade():
    body = """%s = aie.tile(0, 0)
      %c = aie.tile(0, 3)
      aie.configure_cascade(%c, West, South)
      aie.shim_mux(%s) { aie.connect<DMA : 1, North : 7> aie.connect<North : 2, DMA : 0> }"""
    assert configuration(body) == [
        (0x1F000, 1 << 14, 3 << 14),
        (0x1F004, 1 << 4, 3 << 4),
        (at(0, 3, 0x36060), 1),
    ]


def test_initial_values_keep_the_bytes_around_them():
    body = """%t = aie.tile(0, 1)
      %l = aie.lock(%t, 63) {init = 63 : i32}
      %a = aie.buffer(%t) {address = 3 : i32} : memref<7xi8> = dense<[1, 2, 3, 4, 5, 6, 7]>
      %b = aie.buffer(%t) {address = 17 : i32} : memref<1xi16> = dense<-2>
      %c = aie.buffer(%t) {address = 32 : i32} : memref<4xbf16> = dense<1.0>"""
    assert configuration(body) == [
        (at(0, 1, 0xC03F0), 63),
        (at(0, 1, 0), 0x0100_0000, 0xFF00_0000),
        (at(0, 1, 4), [0x0504_0302]),
        (at(0, 1, 8), 0x0706, 0xFFFF),
        (at(0, 1, 16), 0xFF_FE00, 0xFF_FF00),
        (at(0, 1, 32), [0x3F80_3F80] * 2),
    ]


def test_write_order():
    body = dma(2, ID) + "\naie.switchbox(%t) { aie.connect<DMA : 0, South : 0> }"
    default = configuration(body)
    assert [write[0] & 0xFF000 for write in default] == [0x3F000] * 2 + [0x1D000] * 3
    assert configuration(body, options="write-order=dmas-first") == default[2:] + default[:2]


@pytest.mark.parametrize("kind", hw.DEVICES)
def test_every_device_reaches_its_last_column_and_no_further(kind):
    cols = hw.DEVICES[kind].cols
    lock = "%t = aie.tile({}, 5)\naie.lock(%t, 1) {{init = 2 : i32}}"
    assert configuration(lock.format(cols - 1), kind) == [(at(cols - 1, 5, 0x1F010), 2)]
    with pytest.raises(driver.MlirError, match=f"is not on {kind}"):
        configuration(lock.format(cols), kind)


def test_teardown():
    body = dma(2, ID) + "\naie.core(%t) { aie.end }\n" + switch("").partition("\n")[2][:-1]
    body += "aie.connect<DMA : 0, South : 0>\naie.packet_rules(South : 0) { aie.rule(1, 1, %a) } }"
    text = device(body, "a") + device(
        sequence("aiex.npu.write_config @a\naiex.npu.write_teardown @a")
    )
    assert writes(driver.translate(text))[len(configuration(body)) :] == [
        *((at(1, 2, offset), 0) for offset in (0x3F014, 0x3F104, 0x3F114, 0x3F250)),
        (at(1, 2, 0x32000), 0, 1),
        (at(1, 2, 0x1DE10), 2, 2),
        (at(1, 2, 0x1DE10), 0, 2),
    ]


TILE = "%t = aie.tile(1, 2)\n"
OTHER = "%o = aie.tile(3, 1)\n"
BAD = [
    (dma(2, ")"), "dma_bd", "--aie-assign-bd-ids"),
    (dma(2, ID, address=None), "buffer", "--aie-assign-buffer-addresses"),
    (dma(2, ID, around=LOCKED, more=LOCKS.replace(", 3", "")), "lock", "--aie-assign-lock-ids"),
    (dma(2, ") {bd_id = 16 : i32}"), "dma_bd", "has BDs 0 to 15"),
    (dma(1, ") {bd_id = 0 : i32, next_bd_id = 48 : i32}"), "dma_bd", "has BDs 0 to 47"),
    (dma(1, ID, start="MM2S, 1"), "dma_bd", "runs BDs 24 to 47"),
    (dma(2, ID, start="MM2S, 2"), "dma_start", "has channels 0 to 1"),
    (dma(2, ID, start="MM2S, 0;, repeat_count = 256"), "dma_start", "holds 0 to 255"),
    (dma(2, ID, after="{pad_value = 1 : i32}"), "dma_start", "only MM2S channels of npu2's mem"),
    (dma(2, ID, after="{out_of_order}"), "dma_start", "does not know"),
    (dma(2, ID, around=""), "dma_start", "needs an 'aie.dma_bd'"),
    (dma(2, ID, around="{}\n{}"), "dma_bd", "second BD"),
    (dma(2, "len = 16384" + ID), "dma_bd", "range of 0 to 16383"),
    (dma(2, "len = -4" + ID), "dma_bd", "BD is -4"),
    (dma(2, "offset = 16384" + ID), "dma_bd", "sees memory up to 0x10000"),
    (dma(2, "len = 3" + ID, type="8xi8"), "dma_bd", "3, not a multiple of 4"),
    (dma(2, "offset = 1" + ID, type="8xi8"), "dma_bd", "not a word boundary"),
    (
        dma(2, "sizes = [2, 4] strides = [6, 1]" + ID, type="64xi8"),
        "dma_bd",
        "dimension 0 is 6, not",
    ),
    (
        dma(2, "sizes = [4] strides = [2]" + ID, type="64xi8"),
        "dma_bd",
        "stride is 2, but must be 1",
    ),
    (dma(2, "sizes = [2, 256] strides = [512, 1]" + ID), "dma_bd", "range of 0 to 255"),
    (dma(2, "sizes = [2, 2] strides = [8193, 1]" + ID), "dma_bd", "range of 0 to 8192"),
    (dma(2, "sizes = [1, 1, 1, 1] strides = [1, 1, 1, 1]" + ID), "dma_bd", "4 dimensions"),
    (dma(2, ") {bd_id = 0 : i32, burst_length = 64 : i32}"), "dma_bd", "`burst`"),
    (dma(0, ") {bd_id = 0 : i32, burst_length = 32 : i32}"), "dma_bd", "64, 128, 256, 512"),
    (dma(0, ID, address=1 << 48), "dma_bd", "address_high"),
    (dma(0, ID, type="?xi32"), "dma_bd", "static shape"),
    (dma(2, ID, around="aie.dma_bd_packet(0, 32)\n{}"), "dma_bd", "holds 0 to 31"),
    (dma(2, "len = 0" + ID, around="aie.dma_bd_packet(0, 1)\n{}"), "dma_bd", "length 0"),
    (dma(2, ID, around="{}\naie.use_lock(%l, Release, %big)", more=LOCKS), "use_lock", "-64 to 63"),
    (dma(2, ID, around=LOCKED.replace("Release", "Acquire"), more=LOCKS), "use_lock", "second"),
    (dma(1, ID, around=LOCKED, more=OTHER + LOCKS.replace("%t", "%o")), "use_lock", "cannot reach"),
    (dma(2, ID).replace("aie.mem", "aie.memtile_dma"), "memtile_dma", "needs a mem tile"),
    (switch("aie.connect<South : 6, DMA : 0>"), "connect", "its last is South : 5"),
    (switch("aie.connect<DMA : 0, West : 0>", row=1), "connect", "it has none there"),
    (switch("aie.connect<DMA : 0, West : 0>", col=0), "connect", "the edge of npu2"),
    (switch("aie.connect<DMA : 0, North : 0>", row=5), "connect", "the edge of npu2"),
    (switch("aie.connect<North : 0, South : 1>", row=1), "connect", "cannot do"),
    (switch("aie.connect<Trace : 0, North : 0>"), "connect", "cannot do"),
    (switch("%b = aie.amsel<3> (0)\naie.masterset(DMA : 0, %a, %b)"), "masterset", "one arbiter"),
    (switch("%b = aie.amsel<0> (4)\naie.masterset(DMA : 0, %b)"), "amsel", "msel from 0 to 3"),
    (switch("aie.packet_rules(DMA : 0) { aie.rule(32, 0, %a) }"), "rule", "holds 0 to 31"),
    (switch(f"aie.packet_rules(DMA : 0) {{{' aie.rule(1, 0, %a)' * 5}}}"), "packet_rules", "5"),
    ("%s = aie.tile(0, 0)\naie.shim_mux(%s) { aie.connect<DMA : 0, North : 2> }", "connect", ": 7"),
    (TILE + "aie.configure_cascade(%t, South, South)", "configure_cascade", "North or West"),
    (TILE + "aie.lock(%t, 16) {init = 0 : i32}", "lock", "locks 0 to 15"),
    (TILE + "aie.lock(%t, 0) {init = 64 : i32}", "lock", "holds 0 to 63"),
    (TILE + "aie.buffer(%t) : memref<1xi32> = dense<1>", "buffer", "--aie-assign-buffer"),
    (
        TILE + "aie.buffer(%t) {address = 0 : i32} : memref<99999999999xi32> = dense<1>",
        "buffer",
        "ends at 0x10000",
    ),
    (TILE + "aie.core(%t) { aie.end }\n" * 2, "core", "second core"),
    (OTHER + "aie.core(%o) { aie.end }", "core", "needs a core tile"),
    ("%t = aie.logical_tile<CoreTile>(?, ?)\naie.core(%t) { aie.end }", "core", "place-tiles"),
    ("aie.tile(0, 6)", "tile", "rows 0 to 5"),
]


@pytest.mark.parametrize(("body", "op", "reason"), BAD, ids=[f"{op}-{why}" for _, op, why in BAD])
def test_what_the_hardware_cannot_do_is_an_error_at_the_op(body, op, reason):
    with pytest.raises(driver.MlirError) as caught:
        configuration(body)
    message, source_line, *_ = str(caught.value).splitlines()
    assert f"error: 'aie.{op}' op" in message
    assert reason in message
    assert f"aie.{op}" in source_line


def test_only_npus_are_configured():
    with pytest.raises(driver.MlirError, match="only npu1 and npu2"):
        configuration("", "xcvc1902")


@pytest.mark.parametrize(
    ("body", "step"),
    [
        (TILE + "aie.core(%t) { %0 = arith.constant 0 : i32 aie.end }", "aiecc"),
        (TILE + OTHER + "aie.flow(%t, DMA : 0, %o, DMA : 0)", "--aie-create-pathfinder-flows"),
        (TILE + OTHER + "aie.cascade_flow(%t, %o)", "--aie-lower-cascade-flows"),
        (
            TILE + OTHER + "aie.objectfifo @f(%t, {%o}, 2 : i32) : !aie.objectfifo<memref<4xi32>>",
            "--aie-objectFifo-stateful-transform",
        ),
        (TILE + "aie.lock(%t) {init = 1 : i32}", "--aie-assign-lock-ids"),
    ],
)
def test_what_would_be_left_out_warns_and_stops_compile(body, step):
    with pytest.warns(UserWarning, match=step):
        configuration(body)
    with pytest.raises(driver.MlirError, match=step):
        driver.compile(device(body, "a") + device(sequence(load("a"))))


CORE = '%t = aie.tile(1, 3)\naie.core(%t) { aie.end } {elf_file = "core.elf"}'


def loaded(tmp_path, image, body=CORE):
    """The writes of the ELF alone."""
    (tmp_path / "core.elf").write_bytes(image)
    return configuration(body, folder=tmp_path)[5:-23]


def test_a_core_is_stopped_loaded_reset_and_started(tmp_path):
    (tmp_path / "core.elf").write_bytes(elf((16, b"\1\0\0\0")))
    core = at(1, 3, 0x32000)
    channels = [at(1, 3, offset) for offset in (0x1DE10, 0x1DE18, 0x1DE00, 0x1DE08)]
    assert configuration(CORE, folder=tmp_path) == [
        (core, 0, 1),
        *((channel, 2, 2) for channel in channels),
        (at(1, 3, 0x20010), [1]),
        *((channel, 0, 2) for channel in channels),
        (core, 2, 2),
        (core, 0, 2),
        *((at(1, 3, 0x1F000 + 16 * lock), 0) for lock in range(16)),
        (core, 1, 1),
    ]


def test_elf_segments(tmp_path):
    image = elf(
        (0x4FFFC, b"ssssww"),
        (0x60001, b"n", 2),
        (0x70400, b"data", 12),
        (0x7040C, b"", 4),
        (0, b"code!"),
    )
    assert loaded(tmp_path, image) == [
        (at(1, 2, 0xFFFC), [0x7373_7373]),
        (at(0, 3, 0), 0x7777, 0xFFFF),
        (at(1, 4, 0), 0x6E00, 0xFF_FF00),
        (at(1, 3, 0x400), [0x6174_6164, 0, 0, 0]),
        (at(1, 3, 0x20000), [0x6564_6F63, 0x21]),
    ]


GOOD = elf((0, b"code"))


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (b"", "not a valid ELF"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not a valid ELF"),
        (GOOD[:60], "not a valid ELF"),
        (GOOD[:-1], "cut short"),
        (GOOD[:4] + b"\2" + GOOD[5:], "32-bit"),
        (b"\x7fELF\2\1\1".ljust(40, b"\0") + b"\x90" * 200, "not a"),
        (elf(), "no loadable segment"),
        (elf((0x3FFC, b"too long")), "overflows the 16384 bytes"),
        (elf((2, b"code")), "not a word boundary"),
        (elf((0x30000, b"data")), "neither program nor data"),
        (elf((0x70000, b"", 0xFFFF_0000)), "neither program nor data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_elf_is_an_error_at_the_core(tmp_path, image, reason):
    with pytest.raises(driver.MlirError, match=rf"'aie.core' op .*core\.elf.*{reason}"):
        loaded(tmp_path, image)


def test_data_for_a_neighbour_that_is_no_core(tmp_path):
    with pytest.raises(driver.MlirError, match=r"tile \(1, 1\), which is no core tile"):
        loaded(tmp_path, elf((0x40000, b"data")), CORE.replace("1, 3", "1, 2"))


def test_no_byte_of_an_elfs_headers_gives_another_exception(tmp_path):
    refused = 0
    for index in range(len(GOOD)):
        for byte in (b"\0", b"\2", b"\xff"):
            try:
                loaded(tmp_path, GOOD[:index] + byte + GOOD[index + 1 :])
            except driver.MlirError:
                refused += 1
    assert refused > 30


def test_where_an_elf_is_looked_for(tmp_path):
    (tmp_path / "elfs").mkdir()
    (tmp_path / "elfs" / "core.elf").write_bytes(GOOD)
    expected = configuration(CORE, folder=tmp_path / "elfs")
    assert configuration(CORE, options=f"elf-dir='{tmp_path / 'elfs'}'") == expected
    absolute = CORE.replace("core.elf", (tmp_path / "elfs" / "core.elf").as_posix())
    assert configuration(absolute, options="elf-dir=elsewhere") == expected
    with pytest.raises(driver.MlirError, match=r"core\.elf', which cannot be read"):
        configuration(CORE, folder=tmp_path)
    with pytest.raises(driver.MlirError, match="not a regular file"):
        configuration(CORE.replace("core.elf", "elfs"), folder=tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "Core_Control",
        "Core_AMHH0_Part1",
        "Combo_event_inputs",
        "DMA_BD10_3",
        "DMA_S2MM_FoT_Count_FIFO_Pop_0",
        "Edge_Detection_event_control",
        "Event_Group_Watchpoint_Enable",
        "Interrupt_controller_1st_level_irq_no_A",
        "Lock12_value",
        "Locks_Overflow",
        "Stream_Switch_Master_Config_AIE_Core0",
        "WatchPoint1",
    ],
)
def test_registers_are_spelled_as_in_the_manual(name):
    assert manual_spelling(name.upper()) == name


def test_an_output_cannot_replace_a_cores_program(tmp_path):
    with files.keeping_inputs():
        loaded(tmp_path, GOOD)
        with (
            pytest.raises(Error, match="one of the inputs"),
            files.replacing(tmp_path / "core.elf"),
        ):
            pass
