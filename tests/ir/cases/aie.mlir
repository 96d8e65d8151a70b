// The aie and aiex dialects, as we print them. The design is not meant to work.

module {
  aiex.scratchpad_parameter @gain : bf16 {kind = 0 : i32, state_table_idx = 1 : ui8}
  aie.device(npu2) @physical {
    %shim_noc_tile_0_0 = aie.tile(0, 0) {controller_id = #aie.packet_info<pkt_type = 0, pkt_id = 15>}
    %mem_tile_0_1 = aie.tile(0, 1)
    %tile_0_2 = aie.tile(0, 2)
    %tile_1_2 = aie.tile(1, 2)
    %in_put = aie.buffer(%tile_0_2) {address = 1024 : i32, sym_name = "in put"} : memref<4xi32> = dense<[1, 2, 3, -4]>
    %buffer_0_1 = aie.buffer(%mem_tile_0_1) : memref<64xi16>
    %ddr = aie.external_buffer {sym_name = "ddr"} : memref<64xi16>
    %lock_0_2 = aie.lock(%tile_0_2, 1) {init = 2 : i32}
    %lock_0_1 = aie.lock(%mem_tile_0_1)
    aie.flow(%shim_noc_tile_0_0, DMA : 0, %tile_0_2, Core : 0)
    aie.cascade_flow(%tile_0_2, %tile_1_2)
    aie.configure_cascade(%tile_0_2, North, East)
    aie.packet_flow(-1) {
      aie.packet_source<%shim_noc_tile_0_0, DMA : 1>
      aie.packet_dest<%mem_tile_0_1, DMA : 2>
    } {keep_pkt_header = true}
    %switchbox_0_2 = aie.switchbox(%tile_0_2) {
      aie.connect<South : 1, DMA : 0>
      %2 = aie.amsel<5> (3)
      %3 = aie.masterset(North : 2, %2) {keep_pkt_header = false}
      aie.packet_rules(West : 0) {
        aie.rule(31, 2, %2)
      }
    }
    %shim_mux_0_0 = aie.shim_mux(%shim_noc_tile_0_0) {
      aie.connect<DMA : 0, North : 3>
    }
    %0 = aie.shim_switchbox(1) {
    }
    %1 = aie.plio(0)
    aie.wire(%shim_mux_0_0 : North, %switchbox_0_2 : South)
    %mem_0_2 = aie.mem(%tile_0_2) {
      %c1_i32 = arith.constant 1 : i32
      %c2_i64 = arith.constant 2 : i64
      %2 = aie.dma_start(S2MM, 0, ^bb1, ^bb2, repeat_count = 3)
    ^bb1:  // 2 preds: ^bb0, ^bb1
      aie.use_lock(%lock_0_2, AcquireGreaterEqual, %c1_i32, NonBlocking) {acq_en = false}
      aie.dma_bd_packet(0, 7)
      aie.dma_bd(%in_put : memref<4xi32> offset = %c1_i32 len = 2 sizes = [%c2_i64, 1] strides = [1, 1]) {bd_id = 0 : i32, iteration = #aie.bd_iteration<size = 2, stride = 1, current = 0>}
      aie.next_bd ^bb1
    ^bb2:  // pred: ^bb0
      aie.end
    }
    %memtile_dma_0_1 = aie.memtile_dma(%mem_tile_0_1) {
      %2 = aie.dma(MM2S, 1) {loop = false} [{
        aie.dma_bd(%buffer_0_1 : memref<64xi16> sizes = [8] strides = [1] pad [<const_pad_before = 2, const_pad_after = 4>])
      }, {
        aie.dma_bd(%buffer_0_1 : memref<64xi16>)
      }]
      aie.end
    }
    %shim_dma_0_0 = aie.shim_dma(%shim_noc_tile_0_0) {
      aie.end
    }
    aie.shim_dma_allocation @to_array(%shim_noc_tile_0_0, MM2S, 0, <pkt_type = 0, pkt_id = 3>)
    %core_0_2 = aie.core(%tile_0_2) {
      %c0_i32 = arith.constant 0 : i32
      %2 = aie.get_stream(%c0_i32 : i32) : f32
      aie.put_stream(%c0_i32 : i32, %2 : f32)
      %3 = aie.get_cascade() : vector<16xi32>
      aie.put_cascade(%3 : vector<16xi32>)
      aie.debug(%2 : f32)
      aie.event(1)
      %4 = aiex.read_scratchpad_parameter @gain : bf16
      aie.end
    } {elf_file = "core.elf", stack_size = 2048 : i32}
    memref.global "private" constant @words : memref<2xi32> = dense<[5, 6]>
    aie.runtime_sequence @lowered(%arg0: memref<64xi32>) {
      %c4_i32 = arith.constant 4 : i32
      %c4294967296_i64 = arith.constant 4294967296 : i64
      aiex.npu.write32(%c4_i32, %c4_i32) {column = 0 : i32, row = 2 : i32} : i32, i32
      aiex.npu.maskwrite32(%c4_i32, %c4_i32, %c4_i32) : i32, i32, i32
      aiex.npu.maskpoll(%c4_i32, %c4_i32, %c4_i32) : i32, i32, i32
      %2 = memref.get_global @words : memref<2xi32>
      aiex.npu.blockwrite(%2) {address = 4294967292 : ui32} : memref<2xi32>
      aiex.npu.blockwrite_values(%c4_i32 : i32) values %c4_i32, %c4_i32 : i32, i32
      aiex.npu.address_patch(%c4294967296_i64 : i64) {addr = 118788 : ui32, arg_idx = 0 : i32}
      aiex.npu.address_patch(%c4_i32 : i32) buffer %arg0 : memref<64xi32> {addr = 118788 : ui32}
      aiex.npu.sync(%c4_i32, %c4_i32, %c4_i32, %c4_i32, %c4_i32, %c4_i32) : i32, i32, i32, i32, i32, i32
      aiex.npu.preempt {level = 2 : ui8}
      aiex.npu.create_scratchpad {size = 8 : ui32}
      aiex.npu.update_from_scratchpad<mul> {address = 0 : ui32, func_arg = 3 : ui32, state_table_idx = 0 : ui8}
      aiex.npu.rtp_write(@rtp, 1, %c4_i32) : i32
      aiex.npu.push_queue(0, 0, MM2S : 1) bd_id %c4_i32 repeat %c4_i32 {issue_token = true} : i32, i32
      aiex.npu.writebd {bd_id = 1 : i32, buffer_length = 4 : i32, column = 0 : i32}
      aiex.npu.assert_bd_field(%c4_i32) {max = 7 : i32} : i32
      aiex.npu.assert_bd_divisible(%c4_i32) {allow_unit, divisor = 4 : i32} : i32
      aiex.npu.dma_memcpy_nd(%arg0[0, 0, 0, %c4294967296_i64][1, 1, 1, 64][0, 0, 0, 1], packet = <pkt_type = 1, pkt_id = 2>) {id = 0 : i64, issue_token = false, metadata = @to_array} : memref<64xi32>
      aiex.npu.dma_wait {symbol = @to_array}
      aiex.control_packet {address = 2228224 : ui32, data = array<i32: -1, 2>, opcode = 0 : i32, stream_id = 0 : i32}
    }
  }
  aie.device(npu2) @blank {
  }
  aie.device(npu2) @other {
  }
  aie.device(npu2) @loader {
    aie.runtime_sequence() {
      aiex.npu.load_pdi {device_ref = @blank, id = 0 : i32}
      aiex.npu.write_config @other
      aiex.npu.write_teardown @other
    }
  }
  aie.device(npu1) {
    %shim_noc_tile_0_0 = aie.tile(0, 0)
    %logical_core = aie.logical_tile<CoreTile>(?, 2)
    %logical_mem = aie.logical_tile<MemTile>(1, 1)
    %lock_1_1 = aie.lock(%logical_mem)
    %0 = aie.external_buffer : memref<4xi32>
    aie.objectfifo @in(%shim_noc_tile_0_0 dimensionsToStream [<size = 2, stride = 1>], {%logical_mem, %logical_core dimensionsFromStream [<size = 1, stride = 2>]}, [2, 2, 1]) {via_DMA = true} : !aie.objectfifo<memref<4xi32>> -> !aie.objectfifo<memref<2xi32>>
    aie.objectfifo @out(%logical_mem, {%shim_noc_tile_0_0}, 1 : i32) : !aie.objectfifo<memref<2xi32, 1>> = [dense<[1, 2]> : memref<2xi32>]
    aie.objectfifo.link [@in] -> [@out]([] [0])
    aie.objectfifo.allocate @out(%logical_mem)
    aie.objectfifo.register_external_buffers @in(%shim_noc_tile_0_0, {%0}) : (memref<4xi32>)
    %cst = arith.constant dense<1> : tensor<1xi32>
    %c4 = arith.constant 4 : index
    aie.objectfifo.register_process @in(Produce, %cst : tensor<1xi32>, %cst : tensor<1xi32>, @work, %c4)
    aie.objectfifo_rearm_binding @rearm channels(%logical_mem : index) locks() {channel_dirs = array<i32: 0>, channel_indices = array<i32: 1>, lock_inits = array<i32>}
    %1 = aie.core(%logical_core) {
      %2 = aie.objectfifo.acquire @in(Consume, 1) : !aie.objectfifosubview<memref<2xi32>>
      %3 = aie.objectfifo.subview.access %2[0] : !aie.objectfifosubview<memref<2xi32>> -> memref<2xi32>
      aie.objectfifo.release @in(Consume, 1)
      %4:2 = aie.objectfifo.acquire @in(Consume, 2) : memref<2xi32>, memref<2xi32>
      aie.objectfifo.release @in(2)
      aiex.useToken @token(Acquire, 0)
      aie.end
    }
    aie.trace @events(%logical_core) {
      aie.trace.mode "Event-PC"
      aie.trace.packet id = 1 type = memtile
      aie.trace.event <"INSTR_EVENT_0"> label = "first"
      aie.trace.event <CoreEventAIE2::LOCK_STALL>
      aie.trace.port<0> port = DMA channel = 1 direction = MM2S
      aie.trace.combo_event<1> <"A"> AND_NOT <"B">
      aie.trace.edge_event<0> event = <"A"> trigger = BOTH
      aie.trace.start broadcast = 15
      aie.trace.stop event = <"NONE">
    }
    aie.trace.config @registers(%logical_core) packet_type = core {
      aie.trace.reg register = "Trace_Control0" field = "Mode" value = 1 mask = 3 comment = "mode"
      aie.trace.reg register = "Trace_Event0" value = CoreEventAIE2::TRUE
    }
    aie.bd_chain @chain(%arg0: memref<4xi32>) {
      aie.dma_bd(%arg0 : memref<4xi32>)
      aie.end
    }
    aiex.token(0) {sym_name = "token"}
    aiex.memcpy @token(1, 2) (%logical_core : <%0, 0, 4>, %logical_mem : <%0, 0, 4>) : (memref<4xi32>, memref<4xi32>)
    aiex.multicast(%logical_core, DMA : 0) {
      aiex.multi_dest<%logical_mem, DMA : 0>
    }
    aiex.broadcast_packet(%logical_core, DMA : 1) {
      aiex.bp_id(1) {
        aiex.bp_dest<%logical_mem, DMA : 1>
      }
    }
    aie.runtime_sequence(%arg0: memref<4xi32>, %arg1: i32) attributes {emit_parameter_sync_preamble = false} {
      aie.trace.host_config {buffer_size = 8192 : i32}
      aie.trace.start_config @events
      aiex.sync_scratchpad_parameters_from_host
      %2 = aiex.dma_bd_pool_pop(0, 0) : i32
      %3 = aiex.dma_configure_task(%shim_noc_tile_0_0, MM2S, 0, <pkt_type = 0, pkt_id = 1>) repeat %arg1 : i32 bd_id %2 : i32 {
        aie.dma_bd(%arg0 : memref<4xi32> len = %arg1)
        aie.end
      } {issue_token = true}
      %4 = aiex.dma_configure_task_for @in {
        aie.dma_bd(%arg0 : memref<4xi32>)
        aie.end
      }
      aiex.dma_start_task(%3)
      aiex.dma_await_task(%3)
      aiex.dma_free_task(%4)
      aiex.dma_bd_pool_push(0, 0) partition [0, 16) bd_id %2 : i32
      %5 = aiex.dma_start_bd_chain @chain(%arg0) : (memref<4xi32>) on (%shim_noc_tile_0_0, S2MM, 1)
      %6 = aiex.dma_start_bd_chain_for @chain(%arg0) : (memref<4xi32>) for @in
      aiex.set_lock(%lock_1_1, 1)
      aiex.set_lock(%lock_1_1, %arg1)
      aiex.dma_channel_reset(%logical_mem, S2MM, 0)
      aiex.dma_channel_reset_for(@in)
      aiex.core_reset(%logical_core)
      aiex.configure @physical {
        aiex.run @lowered(%arg0) : (memref<4xi32>)
      }
    }
    aiex.cert.uc_dma_chain @dma {
      aiex.cert.uc_dma_bd @data, 4, 8, false
    }
    aiex.cert.section @save {
      aiex.cert.page {
        aiex.cert.job(1) {
          aiex.cert.nop
        }
      }
    }
    aiex.cert.attach_to_group(2) {
      aiex.cert.job(0) {
        aiex.cert.write32(4294967295, 1)
        aiex.cert.maskwrite32(4, 2, 1)
        aiex.cert.apply_offset_57(@data, 1, -1)
        aiex.cert.wait_tcts(0, 6, 1)
        aiex.cert.uc_dma_write_des_sync(@dma)
        aiex.cert.local_barrier(0, 2)
        aiex.cert.remote_barrier(1, 3)
        aiex.cert.preempt(0, @save, @save)
        aiex.cert.load_pdi(1, @save)
      }
    }
  }
}
