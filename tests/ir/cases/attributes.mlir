// Types, attributes and constants, on many of which xDSL and MLIR differ.

#unroll = #llvm.loop_unroll<disable = true>
#loop = #llvm.loop_annotation<unroll = #unroll>
#four = 4 : i8
!row = memref<16 x i32>

func.func private @types(!row, memref<?x4xf32, strided<[?, 1], offset: ?>, 2>, memref<*xi8, 1 : i32>,
    memref<4xi8, affine_map<(d0) -> (d0)>, 0>, memref<0x4xi8>, memref<i32>, vector<[4]x2xbf16>, vector<f32>,
    tensor<?x2xcomplex<f32>>, tuple<si8, none>, (i1) -> ((i2) -> ui48), !other.type<"a>b", [x]>)

func.func @constants() attributes {
    annotation = #loop, alias = #four, "needs quotes" = @"a b"::@c, text = "tab\t\"q\" \C3\A9 \FF \\",
    list = [1, 2 : i32, 2.5, 1.0 : f32, true, unit, {b, a = 1}], flags = #arith<fastmath<fast>>,
    arrays = [array<i1: true, false>, array<i8: -1, 255>, array<f32: 1.5>, array<i64>],
    map = affine_map<(i, j)[n] -> (i * 4 + j - 1, i * n, (i + j) floordiv 2, i - j * 3, -i, j mod 8)>,
    place = loc("a.py":1:2), other = #other.attr<{a = [1]}>, typed = #other.attr : i32} {
  %0 = arith.constant 0xFFFFFFFF : i32
  %1 = arith.constant -128 : i8
  %2 = arith.constant 170141183460469231731687303715884105727 : i128
  %3 = arith.constant false
  %4 = arith.constant 0 : index
  %5 = arith.constant 0 : index
  %6 = arith.constant 0.1 : f32
  %7 = arith.constant 3.14159274 : f32
  %8 = arith.constant -0.0 : f64
  %9 = arith.constant 0xFF80 : bf16
  %10 = arith.constant 0x7FC1 : bf16
  %11 = arith.constant 0x7FC00001 : f32
  %12 = arith.constant 1.0e39 : f32
  %13 = arith.constant dense<[[1, -2], [0x3, 255]]> : vector<2x2xi8>
  %14 = arith.constant dense<[7, 7]> : vector<2xi24>
  %15 = arith.constant dense<[1, -1]> : vector<2xi128>
  %16 = arith.constant dense<[true, false, true]> : vector<3xi1>
  %17 = arith.constant dense<"0x0100000002000000"> : tensor<2xi32>
  %18 = arith.constant dense<[0xFF80, 1.5, 0x7FC1]> : vector<3xbf16>
  %19 = arith.constant dense<0> : tensor<1000000x1000000xi32>
  %20 = arith.constant dense<> : tensor<0x2xi32>
  %21 = arith.constant dense<[5]> : vector<1xindex>
  %22 = arith.constant dense<(1.000000e+00,2.000000e+00)> : tensor<2xcomplex<f32>>
  %23 = arith.constant sparse<[[0], [2]], [1, 5]> : tensor<4xi32>
  %24 = ub.poison : vector<4xi32>
  %25 = llvm.mlir.undef : vector<8xi48>
  %26 = llvm.mlir.poison : i32
  %27 = llvm.mlir.zero : i32
  %28 = llvm.mlir.constant(3 : i32) : i32
  %29 = llvm.bitcast %28 : i32 to f32
  %30:2 = builtin.unrealized_conversion_cast %0, %1 : i32, i8 to ui32, ui8
  ub.unreachable
}
