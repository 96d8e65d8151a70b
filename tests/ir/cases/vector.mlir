// The vector dialect.

func.func @values(%v: vector<8xf32>, %m: vector<2x4xf32>, %f: f32, %i: index, %z: vector<f32>) {
  %0 = vector.broadcast %f : f32 to vector<2x4xf32>
  %1 = vector.shape_cast %m : vector<2x4xf32> to vector<8xf32>
  %2 = vector.bitcast %v : vector<8xf32> to vector<32xi8>
  %3 = vector.shuffle %v, %1 [0, -1, 15] : vector<8xf32>, vector<8xf32>
  %4 = vector.shuffle %m, %0 [3] : vector<2x4xf32>, vector<2x4xf32>
  %5 = vector.shuffle %z, %z [0, 1] : vector<f32>, vector<f32>
  %6 = vector.interleave %v, %v : vector<8xf32> -> vector<16xf32>
  %7:2 = vector.deinterleave %m : vector<2x4xf32> -> vector<2x2xf32>
  %8 = vector.transpose %m, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %9 = vector.extract %m[1, %i] : f32 from vector<2x4xf32>
  %10 = vector.extract %m[0] : vector<4xf32> from vector<2x4xf32>
  %11 = vector.insert %10, %m [%i] : vector<4xf32> into vector<2x4xf32>
  %12 = vector.from_elements %f, %9 : vector<2xf32>
  %13:2 = vector.to_elements %12 : vector<2xf32>
  %14 = vector.fma %v, %v, %v : vector<8xf32>
  %15 = vector.reduction <maximumf>, %v, %f fastmath<nnan> : vector<8xf32> into f32
  %16 = vector.multi_reduction <add>, %m, %12 [1] : vector<2x4xf32> to vector<2xf32>
  %17:2 = vector.scan <mul>, %m, %12 {inclusive = true, reduction_dim = 1 : i64} : vector<2x4xf32>, vector<2xf32>
  %18 = vector.outerproduct %12, %10, %m : vector<2xf32>, vector<4xf32>
  %19 = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
    %m, %8, %7#0 : vector<2x4xf32>, vector<4x2xf32> into vector<2x2xf32>
  %20 = vector.step : vector<4xindex>
  %21 = vector.constant_mask [3] : vector<8xi1>
  %22 = vector.create_mask %i, %i : vector<2x4xi1>
  vector.print %v : vector<8xf32>
  vector.print %f : f32 punctuation <comma>
  vector.print str "done"
  return
}

func.func @memory(%m: memref<8x8xf32>, %t: tensor<8xf32>, %i: index, %f: f32, %k: vector<4xi1>,
                  %o: vector<4xi32>, %k2: vector<2x4xi1>) {
  %0 = vector.load %m[%i, %i] : memref<8x8xf32>, vector<4xf32>
  vector.store %0, %m[%i, %i] {tag} : memref<8x8xf32>, vector<4xf32>
  %1 = vector.maskedload %m[%i, %i], %k, %0 : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %2 = vector.expandload %m[%i, %i], %k, %0 : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %k, %0 : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  vector.compressstore %m[%i, %i], %k, %0 : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %3 = vector.gather %m[%i, %i] [%o], %k, %0 : memref<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%i, %i] [%o], %k, %0 : memref<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %4 = vector.type_cast %m : memref<8x8xf32> to memref<vector<8x8xf32>>
  %5 = vector.transfer_read %m[%i, %i], %f : memref<8x8xf32>, vector<4xf32>
  %6 = vector.transfer_read %m[%i, %i], %f, %k2
      {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (d1, d0)>} : memref<8x8xf32>, vector<4x2xf32>
  vector.transfer_write %5, %m[%i, %i], %k {in_bounds = [true]} : vector<4xf32>, memref<8x8xf32>
  %7 = vector.transfer_write %5, %t[%i] : vector<4xf32>, tensor<8xf32>
  return
}
