// A host model of the part of Peano's intrinsics that generated code may use.
//
// Names and signatures are those of Xilinx/llvm-aie's headers: aiebase_typedefs.h and, for each
// target, *_enums.h, *_scl2vec.h, *_vadd.h and *_upd_ext.h. What is absent or faulty on a target
// is absent here, and so are the overloads on unsigned and float vectors, some of which are faulty.
#include <stdint.h>
#include <string.h>

#define VECTOR(name, lane, bytes) typedef lane name __attribute__((vector_size(bytes), aligned(bytes)))
VECTOR(v64int8, int8_t, 64);
VECTOR(v64uint8, uint8_t, 64);
VECTOR(v32int16, int16_t, 64);
VECTOR(v32uint16, uint16_t, 64);
VECTOR(v16int32, int32_t, 64);
VECTOR(v16uint32, uint32_t, 64);
VECTOR(v8int64, int32_t, 64);
VECTOR(v8uint64, uint32_t, 64);
VECTOR(v16float, float, 64);
VECTOR(v8int32, int32_t, 32);
VECTOR(v4int32, int32_t, 16);
VECTOR(v2int32, int32_t, 8);
// Like the real type, this one does not turn into its bits by conversion.
struct bfloat16 { uint16_t bits; };
VECTOR(v32bfloat16, char16_t, 64);

// Here a mode is not its number but what its name says: lane bits, rows, columns and variant.
enum Variant { WHOLE, LO, HI, FLIP };
#define CODE(w, r, c, variant) (w / 8 << 24 | r << 16 | c << 8 | variant)
#define ONE(w, r, c) constexpr unsigned T##w##_##r##x##c = CODE(w, r, c, WHOLE);
#define TWO(w, r, c)                                        \
  constexpr unsigned T##w##_##r##x##c##_lo = CODE(w, r, c, LO); \
  constexpr unsigned T##w##_##r##x##c##_hi = CODE(w, r, c, HI);
#define REVERSE(w, c) constexpr unsigned T##w##_1x##c##_flip = CODE(w, 1, c, FLIP);
TWO(8, 64, 2) TWO(16, 32, 2) TWO(32, 16, 2) TWO(64, 8, 2) TWO(128, 4, 2) TWO(256, 2, 2)
TWO(8, 2, 64) TWO(16, 2, 32) TWO(32, 2, 16) TWO(64, 2, 8) TWO(128, 2, 4) TWO(512, 1, 2)
TWO(16, 16, 4) TWO(16, 4, 16) TWO(32, 8, 4) TWO(32, 4, 8)
ONE(8, 8, 8) ONE(8, 16, 4) ONE(8, 4, 16) ONE(8, 8, 4) ONE(8, 4, 8) ONE(32, 4, 4)
ONE(16, 8, 4) ONE(16, 4, 8) ONE(16, 4, 4) ONE(16, 4, 2) ONE(16, 2, 4) ONE(16, 8, 2) ONE(16, 2, 8)
ONE(16, 16, 2) ONE(16, 2, 16) REVERSE(16, 2)
#if __AIEARCH__ == 21
ONE(32, 8, 2) ONE(32, 2, 8) ONE(64, 4, 2) ONE(64, 2, 4) TWO(16, 8, 8) REVERSE(32, 16) REVERSE(8, 4)
#endif

namespace model {
template <class V> V load(const void *bytes) {
  V value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

template <class V> V shuffle(V a, V b, unsigned mode) {
  const int width = mode >> 24, rows = mode >> 16 & 255, columns = mode >> 8 & 255;
  const V pair[2] = {a, b};
  char moved[128];
  for (int start = 0; start < 128 / width; start += rows * columns)
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < columns; ++column) {
        int to = (mode & 255) == FLIP ? columns - 1 - column : column * rows + row;
        int from = row * columns + column;
        memcpy(moved + (start + to) * width, (const char *)pair + (start + from) * width, width);
      }
  return load<V>(moved + ((mode & 255) == HI ? 64 : 0));
}

template <class V> V shift(V a, V b, unsigned bytes) {
  const V pair[2] = {a, b};
  return load<V>((const char *)pair + bytes);
}

template <class V> V select(V a, V b, unsigned long long mask) {
  for (unsigned lane = 0; lane < 64 / sizeof a[0]; ++lane)
    if (mask >> lane & 1) a[lane] = b[lane];
  return a;
}

template <class V> V repeat(const void *lanes, int index, int width) {
  char bytes[64];
  for (int at = 0; at < 64; at += width) memcpy(bytes + at, (const char *)lanes + index * width, width);
  return load<V>(bytes);
}
} // namespace model

inline v16int32 undef_v16int32() { return v16int32{} + 0x5a5a5a5a; }

#define FOR_LANES(V, Scalar, Mask, bits)                                                     \
  inline V shuffle(V a, V b, unsigned mode) { return model::shuffle(a, b, mode); }           \
  inline V shuffle(V a, unsigned mode) { return shuffle(a, (V)undef_v16int32(), mode); }     \
  inline V shift_bytes(V a, V b, unsigned bytes) { return model::shift(a, b, bytes); }       \
  inline V sel(V a, V b, Mask mask) { return model::select(a, b, mask); }                    \
  inline V broadcast_elem(V a, int index) { return model::repeat<V>(&a, index, bits / 8); }  \
  inline V broadcast_s##bits(Scalar value) { return model::repeat<V>(&value, 0, bits / 8); }
FOR_LANES(v64int8, char, unsigned long long, 8)
FOR_LANES(v32int16, short, unsigned, 16)
FOR_LANES(v16int32, int, unsigned, 32)

inline v16int32 broadcast_v2s32(v2int32 value) { return model::repeat<v16int32>(&value, 0, 8); }
inline v2int32 ext_v2int32(v16int32 a, int index, int) { return v2int32{a[2 * index], a[2 * index + 1]}; }
#if __AIEARCH__ == 21
inline v16int32 broadcast_elem_s64(v16int32 a, int index) { return model::repeat<v16int32>(&a, index, 8); }
inline v16int32 broadcast_elem_128(v16int32 a, int index) { return model::repeat<v16int32>(&a, index, 16); }
#endif

inline v8int32 extract_v8int32(v16int32 a, int index) { return model::load<v8int32>((char *)&a + 32 * index); }
inline v4int32 extract_v4int32(v16int32 a, int index) { return model::load<v4int32>((char *)&a + 16 * index); }
inline v16int32 insert(v16int32 a, int index, v8int32 b) {
  memcpy((char *)&a + 32 * index, &b, 32);
  return a;
}
inline v16int32 set_v16int32(int index, v8int32 b) { return insert(undef_v16int32(), index, b); }
inline v16int32 set_v16int32(int index, v4int32 b) {
  v16int32 a = undef_v16int32();
  memcpy((char *)&a + 16 * index, &b, 16);
  return a;
}
inline v16int32 concat(v8int32 a, v8int32 b) {
  const v8int32 parts[] = {a, b};
  return model::load<v16int32>(parts);
}
inline v16int32 concat(v4int32 a, v4int32 b, v4int32 c, v4int32 d) {
  const v4int32 parts[] = {a, b, c, d};
  return model::load<v16int32>(parts);
}
