// The memref, tensor and linalg dialects.

memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]>
memref.global "public" @external : memref<16xbf16>
memref.global @blank : memref<4xi8> = uninitialized

func.func @memrefs(%m: memref<8x8xf32>, %raw: memref<256xi8>, %i: index, %f: f32, %s: memref<1xindex>) {
  %g = memref.get_global @table : memref<2x2xi32>
  %a = memref.alloc(%i) : memref<?x8xf32>
  %b = memref.alloca() : memref<8x8xf32>
  %x = memref.load %m[%i, %i] : memref<8x8xf32>
  memref.store %x, %b[%i, %i] : memref<8x8xf32>
  memref.copy %m, %b : memref<8x8xf32> to memref<8x8xf32>
  %c = memref.cast %m : memref<8x8xf32> to memref<*xf32>
  %d = memref.memory_space_cast %m : memref<8x8xf32> to memref<8x8xf32, 2>
  %e = memref.dim %a, %i : memref<?x8xf32>
  %r = memref.rank %c : memref<*xf32>
  %v = memref.view %raw[%i][] : memref<256xi8> to memref<4xf32>
  %h = memref.reshape %m(%s) : (memref<8x8xf32>, memref<1xindex>) -> memref<64xf32>
  %p = memref.extract_aligned_pointer_as_index %m : memref<8x8xf32> -> index
  %q = memref.assume_alignment %m, 32 : memref<8x8xf32>
  %u = memref.subview %m[%i, 0] [1, 4] [1, 1] : memref<8x8xf32> to memref<4xf32, strided<[1], offset: ?>>
  %w = memref.reinterpret_cast %m to offset: [0], sizes: [%i], strides: [1] : memref<8x8xf32> to memref<?xf32>
  %y = memref.collapse_shape %m [[0, 1]] : memref<8x8xf32> into memref<64xf32>
  %z = memref.expand_shape %y [[0, 1]] output_shape [4, 16] : memref<64xf32> into memref<4x16xf32>
  %parts:4 = memref.extract_strided_metadata %v : memref<4xf32> -> memref<f32>, index, index, index
  memref.dealloc %a : memref<?x8xf32>
  return
}

func.func @tensors(%t: tensor<?xf32>, %i: index) {
  %e = tensor.empty(%i) : tensor<?xf32>
  %n = tensor.dim %t, %i : tensor<?xf32>
  %x = tensor.extract %t[%i] : tensor<?xf32>
  %u = tensor.insert %x into %e[%i] : tensor<?xf32>
  %p = tensor.from_elements %x, %x : tensor<2xf32>
  %c = tensor.cast %p : tensor<2xf32> to tensor<?xf32>
  %s = tensor.extract_slice %t[%i] [2] [1] : tensor<?xf32> to tensor<2xf32>
  %v = tensor.insert_slice %s into %u[0] [2] [1] : tensor<2xf32> into tensor<?xf32>
  %f = linalg.fill ins(%x : f32) outs(%p : tensor<2xf32>) -> tensor<2xf32>
  return
}

func.func @linalg(%a: memref<4x4xbf16>, %c: memref<4x4xf32>, %b: memref<4x4xi8>, %d: memref<4x4xi32>, %k: i32) {
  linalg.fill ins(%k : i32) outs(%d : memref<4x4xi32>)
  linalg.copy ins(%d : memref<4x4xi32>) outs(%b : memref<4x4xi8>)
  linalg.add ins(%d, %d : memref<4x4xi32>, memref<4x4xi32>) outs(%d : memref<4x4xi32>)
  linalg.sub ins(%c, %c : memref<4x4xf32>, memref<4x4xf32>) outs(%c : memref<4x4xf32>)
  linalg.mul ins(%c, %c : memref<4x4xf32>, memref<4x4xf32>) outs(%c : memref<4x4xf32>)
  linalg.matmul ins(%a, %a : memref<4x4xbf16>, memref<4x4xbf16>) outs(%c : memref<4x4xf32>)
  linalg.matmul {cast = #linalg.type_fn<cast_signed>} ins(%b, %b : memref<4x4xi8>, memref<4x4xi8>) outs(%d : memref<4x4xi32>)
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>],
                  iterator_types = ["parallel", "parallel"]}
      ins(%c : memref<4x4xf32>) outs(%c : memref<4x4xf32>) attrs = {tag} {
  ^bb0(%x: f32, %y: f32):
    %i = linalg.index 1 : index
    linalg.yield %x : f32
  }
  return
}
