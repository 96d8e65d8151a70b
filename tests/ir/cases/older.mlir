// Spellings from earlier releases of mlir-aie and MLIR, as we print them.

module {
  aie.device(npu1_1col) {
    %mem_tile_0_1 = aie.tile(0, 1)
    %buffer_0_1 = aie.buffer(%mem_tile_0_1) : memref<16xi32>
    %lock_0_1 = aie.lock(%mem_tile_0_1, 0)
    aie.shim_dma_allocation @in(MM2S, 1, 0)
    %memtile_dma_0_1 = aie.memtile_dma(%mem_tile_0_1) {
      aie.use_lock(%lock_0_1, AcquireGreaterEqual, 2)
      aie.dma_bd(%buffer_0_1 : memref<16xi32>, 4, 8, [<size = 2, stride = 4>, <size = 4, stride = 1>], [<const_pad_before = 0, const_pad_after = 1>]) {bd_id = 3 : i32}
      aie.use_lock(%lock_0_1, Release)
      aie.end
    }
    aiex.runtime_sequence(%arg0: memref<16xi32>) {
      aiex.npu.write32 {address = 119300 : ui32, column = 0 : i32, row = 2 : i32, value = 2147483649 : ui32}
      aiex.npu.maskwrite32 {address = 4 : ui32, mask = 255 : ui32, value = 1 : ui32}
      aiex.npu.address_patch {addr = 118788 : ui32, arg_idx = 1 : i32, arg_plus = 64 : i32}
      aiex.npu.sync {channel = 1 : i32, column = 0 : i32, column_num = 1 : i32, direction = 0 : i32, row = 0 : i32, row_num = 1 : i32}
      aiex.npu.rtp_write(@rtp, 0, 50)
      aiex.npu.push_queue(0, 0, S2MM : 1) {bd_id = 2 : i32, issue_token = true, repeat_count = 0 : i32}
    }
  }
  func.func @f(%arg0: vector<4xf32>, %arg1: f32, %arg2: i32) {
    %0 = vector.splat %arg1 : vector<4xf32>
    %1 = vector.extractelement %arg0[%arg2 : i32] : vector<4xf32>
    %2 = vector.insertelement %1, %0[%arg2 : i32] : vector<4xf32>
    return
  }
}
