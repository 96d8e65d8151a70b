// The aievec dialects, as we print them.

module {
  func.func @f(%arg0: vector<16xi32>, %arg1: vector<32xi16>, %arg2: vector<32xi32>, %arg3: i32, %arg4: ui32, %arg5: memref<64xi32>, %arg6: index, %arg7: vector<16xf32>, %arg8: vector<8x8xi8>, %arg9: vector<8x8xi32>) {
    %0 = aievec.shuffle %arg0, %arg0 [t32_16x2_lo] : vector<16xi32>
    %1 = aievec.shuffle %arg0 [t32_4x4] : vector<16xi32>
    %2 = aievec.shift %arg0, %arg0, %arg3 {isAcc = false} : vector<16xi32>, vector<16xi32>, i32, vector<16xi32>
    %3 = aievec.sel %arg0, %arg0, %arg4 : vector<16xi32>, vector<16xi32>, ui32, vector<16xi32>
    %4 = aievec.broadcast %arg0 {idx = 2 : i8} : vector<16xi32>, vector<16xi32>
    %5 = aievec.broadcast_scalar %arg3 : i32, vector<16xi32>
    %6 = aievec.concat %arg0, %arg0 : vector<16xi32>, vector<32xi32>
    %7 = aievec.ups %arg1 {shift = 0 : i8} : vector<32xi16>, vector<32xi32>
    %8 = aievec.cast %arg0 {isResAcc = true} : vector<16xi32>, vector<16xi32>
    %9 = aievec.ext %arg2 {index = 1 : i8} : vector<32xi32>, vector<16xi32>
    %10 = aievec.legacyshuffle %arg0 {mode = 0 : i32} : vector<16xi32>, vector<16xi32>
    %11 = aievec.pack %arg1 : vector<32xi16>, vector<32xi8>
    %12 = aievec.unpack %arg1 : vector<32xi16>, vector<32xi32>
    %13 = aievec.srs %arg2, %arg3 : vector<32xi32>, i32, vector<32xi16>
    %14 = aievec.upd %arg5[%arg6], %arg0 {index = 1 : i8, offset = 0 : i32} : memref<64xi32>, vector<16xi32>
    %15 = aievec.ext_elem %arg0, %arg3 : vector<16xi32>, i32, i32
    %16 = aievec.neg %arg0 : vector<16xi32>
    %17 = aievec.bneg %arg0 : vector<16xi32>
    %18 = aievec.exp %arg7 : vector<16xf32>
    %19 = aievec.tanh %arg7 : vector<16xf32>
    %20 = aievec.inv %arg7 : vector<16xf32>
    %21 = aievec.add_elem %arg0, %arg0 : vector<16xi32>
    %22 = aievec.sub_elem %arg0, %arg0 : vector<16xi32>
    %23 = aievec.min %arg0, %arg0 : vector<16xi32>
    %24 = aievec.max %arg0, %arg0 : vector<16xi32>
    %25 = aievec.matmul %arg8, %arg8, %arg9 : vector<8x8xi8>, vector<8x8xi8> into vector<8x8xi32>
    %26 = aievec.matmul_aie2p %arg8, %arg8, %arg9 : vector<8x8xi8>, vector<8x8xi8> into vector<8x8xi32>
    %27 = aievec.band %arg0, %arg0 : vector<16xi32>, vector<16xi32>, vector<16xi32>
    %28 = aievec.bor %arg0, %arg0 : vector<16xi32>, vector<16xi32>, vector<16xi32>
    %29 = aievec.bxor %arg0, %arg0 : vector<16xi32>, vector<16xi32>, vector<16xi32>
    %30 = aievec.mul_elem %arg1, %arg1 : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %31 = aievec.cmp %arg0, %arg0 {pred = "sgt"} : vector<16xi32>, vector<16xi32>, ui32
    %32 = aievec.mul_conv %arg1, %arg1 {M = 16 : i32, N = 4 : i32} : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %33 = aievec.mac_elem %arg1, %arg1, %arg2 {fmsub = true} : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %34 = aievec.fma_conv %arg1, %arg1, %arg2 {M = 16 : i32, N = 4 : i32} : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %35 = aievec_aie1.add %arg1, %arg1 {xstart = "1"} : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %36 = aievec_aie1.sub %arg1, %arg1 {xstart = "1"} : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %37 = aievec_aie1.mul %arg1, %arg1 {xstart = "1"} : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %38 = aievec_aie1.mac %arg1, %arg1, %arg2 : vector<32xi16>, vector<32xi16>, vector<32xi32>
    %39 = aievec_aie1.ext %arg2 {index = 0 : i8} : vector<32xi32>, vector<16xi32>
    %40 = aievec_aie1.select %arg1, %arg1 {select = "0xcccc"} : vector<32xi16>, vector<32xi16>, vector<32xi16>
    return
  }
}
