// Ops whose custom syntax differs between MLIR 22 and 24, as MLIR 22 writes them.

memref.global @aligned : memref<4xi8> = dense<1> {alignment = 64 : i64}

func.func @moving(%m: memref<8xf32>, %i: index) {
  %0 = memref.alloc() {alignment = 64 : i64} : memref<8xf32>
  %1 = vector.load %m[%i] {alignment = 64 : i64, nontemporal = true} : memref<8xf32>, vector<8xf32>
  %2 = vector.extract_strided_slice %1 {offsets = [2], sizes = [4], strides = [1]} : vector<8xf32> to vector<4xf32>
  %3 = vector.insert_strided_slice %2, %1 {offsets = [0], strides = [1]} : vector<4xf32> into vector<8xf32>
  return
}
