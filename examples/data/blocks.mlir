// Cuts 32x32 words into blocks of 8x8. It is transpose.mlir with another pattern on the way out.
aie.device(npu2_1col) {
  %shim = aie.tile(0, 0) {controller_id = #aie.packet_info<pkt_type = 0, pkt_id = 15>}
  %mem = aie.tile(0, 1)

  aie.shim_mux(%shim) {
    aie.connect<DMA : 0, North : 3>
    aie.connect<North : 2, DMA : 0>
  }
  aie.switchbox(%shim) {
    aie.connect<South : 3, North : 0>
    aie.connect<North : 0, South : 2>
    // The way of the shim's tokens to the firmware.
    %tokens = aie.amsel<5> (3)
    aie.masterset(South : 0, %tokens) {keep_pkt_header = true}
    aie.packet_rules(TileControl : 0) { aie.rule(31, 15, %tokens) }
  }
  aie.switchbox(%mem) {
    aie.connect<South : 0, DMA : 0>
    aie.connect<DMA : 0, South : 0>
  }

  %tile = aie.buffer(%mem) {address = 0 : i32} : memref<1024xi32>
  %empty = aie.lock(%mem, 0) {init = 1 : i32}
  %full = aie.lock(%mem, 1) {init = 0 : i32}
  aie.memtile_dma(%mem) {
    %receive = aie.dma(S2MM, 0) [{
      aie.use_lock(%empty, AcquireGreaterEqual, 1)
      aie.dma_bd(%tile : memref<1024xi32>) {bd_id = 0 : i32, next_bd_id = 0 : i32}
      aie.use_lock(%full, Release, 1)
    }]
    %send = aie.dma(MM2S, 0) [{
      aie.use_lock(%full, AcquireGreaterEqual, 1)
      aie.dma_bd(%tile : memref<1024xi32> offset = 0 len = 1024
                 sizes = [4, 4, 8, 8] strides = [256, 8, 32, 1])
          {bd_id = 1 : i32, next_bd_id = 1 : i32}
      aie.use_lock(%empty, Release, 1)
    }]
    aie.end
  }

  aie.shim_dma_allocation @in(%shim, MM2S, 0)
  aie.shim_dma_allocation @out(%shim, S2MM, 0)
  aie.runtime_sequence(%x: memref<1024xi32>, %y: memref<1024xi32>) {
    %fill = aiex.dma_configure_task_for @in {
      aie.dma_bd(%x : memref<1024xi32> offset = 0 len = 1024)
      aie.end
    }
    %drain = aiex.dma_configure_task_for @out {
      aie.dma_bd(%y : memref<1024xi32> offset = 0 len = 1024)
      aie.end
    } {issue_token = true}
    aiex.dma_start_task(%fill)
    aiex.dma_start_task(%drain)
    aiex.dma_await_task(%drain)
    aiex.dma_free_task(%fill)
  }
}
