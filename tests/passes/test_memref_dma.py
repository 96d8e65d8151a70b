"""The memref DMA ops, which CIRCT leaves inside the handshake functions that it makes."""

import pytest

from aiekit.driver import MlirError, opt

TYPES = "memref<4x4xf32>, memref<16xf32, 1 : i32>, memref<i32>"


def around(lines):
    arguments = "%a: memref<4x4xf32>, %b: memref<16xf32, 1 : i32>, %t: memref<i32>, %i: index"
    return f"func.func @f({arguments}) {{\n{lines}\nreturn\n}}"


def test_they_print_as_in_mlir(real_mlir_opt):
    text = around(
        f"memref.dma_start %a[%i, %i], %b[%i], %i, %t[] : {TYPES}\n"
        f"memref.dma_start %a[%i, %i], %b[%i], %i, %t[], %i, %i : {TYPES}\n"
        "memref.dma_wait %t[], %i {tag} : memref<i32>"
    )
    custom, generic = real_mlir_opt(text), real_mlir_opt(text, "--mlir-print-op-generic")
    assert opt(text) == opt(generic) == custom
    assert opt(text, generic=True) == generic


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"memref.dma_start %a[%i], %b[%i], %i, %t[] : {TYPES}", "of the rank"),
        (f"memref.dma_start %a[%i, %i], %b[%i], %t[] : {TYPES}", "wrong number or order"),
        ('"memref.dma_wait"(%a, %i) : (memref<4x4xf32>, index) -> ()', "a memref with its indices"),
    ],
)
def test_wrong_ones_are_refused(line, message):
    with pytest.raises(MlirError, match=message):
        opt(around(line))
