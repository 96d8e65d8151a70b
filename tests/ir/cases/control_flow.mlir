// The builtin, func, cf, scf and affine dialects.

module @outer attributes {a.tag = 1 : i32} {
  module {
  }
  func.func private @declared(i32 {a.b}, f32) -> (i32 {a.c = 1}, f32) attributes {link_with = "k.o"}

  func.func @calls(%a: i32 {a.b}, %f: f32) -> i32 {
    %x, %y = func.call @declared(%a, %f) : (i32, f32) -> (i32, f32)
    %g = constant @declared : (i32, f32) -> (i32, f32)
    %z:2 = call_indirect %g(%x, %y) : (i32, f32) -> (i32, f32)
    return %z#0 : i32
  }

  func.func @branches(%c: i1, %a: i32) {
    cf.assert %c, "must hold"
    cf.br ^later
  ^early(%x: i32):
    %sum = arith.addi %x, %defined_below : i32
    cf.cond_br %c, ^early(%sum : i32), ^switch
  ^later:
    %defined_below = arith.constant 1 : i32
    cf.br ^early(%a : i32)
  ^switch:
    cf.switch %a : i32, [default: ^end, 4: ^early(%a : i32), -1: ^end]
  ^end:
    return
  }

  func.func @structured(%c: i1, %n: index, %k: i32) {
    scf.for %i = %n to %n step %n {
    } {unroll}
    %a:2 = scf.for unsigned %i = %k to %k step %k iter_args(%p = %n, %q = %k) -> (index, i32) : i32 {
      scf.yield %p, %i : index, i32
    }
    scf.if %c {
    }
    %b = scf.if %c -> i32 {
      scf.yield %k : i32
    } else {
      scf.yield %a#1 : i32
    }
    %w = scf.while (%x = %k) : (i32) -> index {
      scf.condition(%c) %n : index
    } do {
    ^bb0(%y: index):
      scf.yield %k : i32
    }
    scf.index_switch %n
    case 2 {
      scf.yield
    }
    default { }
    %s:2 = scf.index_switch %n -> i32, index
    default {
      scf.yield %k, %n : i32, index
    }
    scf.execute_region {
      scf.yield
    }
    %sum = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%k) -> i32 {
      scf.reduce(%k : i32) {
      ^bb0(%l: i32, %r: i32):
        scf.reduce.return %l : i32
      }
    }
    scf.forall (%i, %j) in (4, %n) {
    }
    scf.forall (%i) = (1) to (%n) step (2) {
    }
    return
  }

  func.func @affine(%m: memref<8x8xf32>, %n: index, %f: f32) {
    affine.for %i = 0 to 8 step 2 {
      %t = affine.for %j = max affine_map<(d0) -> (d0, 1)>(%i) to %n iter_args(%s = %f) -> f32 {
        %x = affine.load %m[%i + 1, %j * 2 + symbol(%n)] : memref<8x8xf32>
        affine.store %x, %m[%j, 0] : memref<8x8xf32>
        %v = affine.vector_load %m[%i, %i] : memref<8x8xf32>, vector<4xf32>
        affine.vector_store %v, %m[%i, %j] : memref<8x8xf32>, vector<4xf32>
        affine.yield %x : f32
      }
      %a = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%i)[%n]
      %b = affine.min affine_map<(d0) -> (d0, 4)>(%i)
      %c = affine.max affine_map<()[s0] -> (s0, 4)>()[%n]
      affine.if affine_set<(d0)[s0] : (d0 - s0 >= 0)>(%i)[%n] {
      } else {
      }
    }
    return
  }
}
