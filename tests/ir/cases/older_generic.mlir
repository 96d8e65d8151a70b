// A task from before it had optional operands, which only its generic form shows.
aie.device(npu2) {
  %shim = aie.tile(0, 0)
  aie.runtime_sequence(%a: memref<4xi32>) {
    %task = "aiex.dma_configure_task"(%shim) <{channel = 0 : i32, direction = 1 : i32}> ({
      aie.dma_bd(%a : memref<4xi32>, 0, 4)
      aie.end
    }) : (index) -> index
  }
}
