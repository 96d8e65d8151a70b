"""Reading, checking and writing ptr ops, with real MLIR as the judge."""

import re

import pytest

from aiekit.driver import MlirError, opt

EVERY_OP = """
  %base = ptr.to_ptr %m {tag} : !m -> <#ptr.generic_space>
  %long = ptr.to_ptr %m : !m -> !ptr.ptr<#ptr.generic_space>
  %data = ptr.get_metadata %m : !m
  %view = ptr.from_ptr %p metadata %data {tag} : <#ptr.generic_space> -> !m
  %bare = ptr.from_ptr %p : !p -> memref<*xf32, #ptr.generic_space>
  %sum = ptr.ptr_add %p, %i : !p, index
  %safe = ptr.ptr_add inbounds %p, %i {tag} : !p, index
  %spread = ptr.ptr_add nuw %p, %x : !p, vector<4xi32>
  %moved = ptr.ptr_add none %v, %i : !v, index
  %gap = ptr.ptr_diff nsw | nuw %p, %sum : !p -> index
  %gaps = ptr.ptr_diff %v, %v : !v -> vector<4xi64>
  %null = ptr.constant {tag} #ptr.null : !p
  %fixed = ptr.constant #ptr.address<4096> : !p
  %size = ptr.type_offset f32 : index
  %plain = ptr.load %p : !p -> i32
  %full = ptr.load volatile %p atomic syncscope("core") acquire alignment = 4 invariant
      invariant_group nontemporal : !p -> i32
  ptr.store %plain, %p : i32, !p
  ptr.store volatile %plain, %p atomic release alignment = 4 nontemporal {tag} : i32, !p
  %many = ptr.gather %v, %k, %x alignment = 8 : !v -> vector<4xi32>
  ptr.scatter %x, %v, %k : vector<4xi32>, !v
  %some = ptr.masked_load %p, %k, %x : !p -> vector<4xi32>
  ptr.masked_store %x, %p, %k alignment = 4 : vector<4xi32>, !p
"""


def around(lines):
    return f"""
!p = !ptr.ptr<#ptr.generic_space>
!v = vector<4x!p>
!m = memref<4xi32, #ptr.generic_space>
func.func @f(%p: !p, %v: !v, %m: !m, %plain_m: memref<4xi32>, %i: index, %k: vector<4xi1>,
    %x: vector<4xi32>, %y: vector<2xi32>, %far: !ptr.ptr<#llvm.address_space<1>>) {{
{lines}
  return
}}"""


def test_every_op_prints_as_in_mlir(real_mlir_opt):
    text = around(EVERY_OP)
    custom, generic = real_mlir_opt(text), real_mlir_opt(text, "--mlir-print-op-generic")
    for form in (text, custom, generic):
        assert opt(form) == custom
        assert opt(form, generic=True) == generic


WRONG = [
    ("%r = ptr.to_ptr %plain_m : memref<4xi32> -> !p", "the same memory space"),
    ("%r = ptr.from_ptr %p : !p -> memref<4xi32>", "the same memory space"),
    ("%r = ptr.to_ptr %m : !m -> !m", "must be a pointer"),
    ("%r = ptr.get_metadata %i : index", "must be a memref"),
    ("%r = ptr.ptr_add %i, %i : index, index", "must be a pointer"),
    ("%r = ptr.ptr_add %v, %y : !v, vector<2xi32>", "shapes of base and offset must match"),
    ('%r = "ptr.ptr_add"(%p, %i) : (!p, index) -> !v', "result type does not follow"),
    ("%r = ptr.ptr_diff %v, %v : !v -> index", "the same shape"),
    ("%r = ptr.constant 0 : i64", "expected a #ptr.null"),
    ("%r = ptr.load %p alignment = 3 : !p -> i32", "power of two"),
    ("ptr.store %i, %p invariant : index, !p", "expected ':'"),
    ("%r = ptr.masked_load %p, %k, %y : !p -> vector<2xi32>", "expects different type"),
]


@pytest.mark.parametrize(("line", "message"), WRONG)
def test_wrong_ops_are_refused(line, message):
    with pytest.raises(MlirError, match=re.escape(message)):
        opt(around(line))


def test_mlir_refuses_the_same_ops(real_mlir_opt):
    for line, _ in WRONG:
        with pytest.raises(AssertionError, match="error: "):
            real_mlir_opt(around(line))
