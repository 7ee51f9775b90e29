// Loops over Generic pointers, for timing. With TAGGED, the data decides the storage class.
// Build: clang-15 -c -target spir64 -cl-std=CL2.0 -O2 -emit-llvm [-DTAGGED] hot_loops.cl -o hot_loops.bc
//        llvm-spirv-15 --spirv-max-version=1.2 hot_loops.bc -o hot_loops_static.spv (or _tagged)

__attribute__((noinline)) void fill(uint *to, uint count, uint seed) {
  for (uint n = 0; n < count; n++) to[n] = seed = seed * 5u + 1u;
}

__attribute__((noinline)) uint fold(const uint *begin, const uint *end) {
  uint hash = 1u;
  for (const uint *p = begin; p != end; p++) hash = hash * 33u + *p;
  return hash;
}

kernel void k(global uint *src, global uint *dst, constant uint *table) {
  local uint tile[64 * 16];
  uint i = get_global_id(0), x = src[i], count = 9u + (x & 7u), mine[16];
  uint *row = tile + 16 * get_local_id(0);
#ifdef TAGGED
  uint *other = x & 8u ? row : (uint *)mine;
#else
  uint *other = mine;
#endif
  fill(row, count, x);
  uint first = fold(row, row + count);
  fill(other, count, first);
  dst[i] = fold(other, other + count) + fold(src + (i & ~15u), src + (i & ~15u) + count);
}
