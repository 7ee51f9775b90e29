// sort.comp as a kernel.
// Build: clang-19 -c -target spir64 -cl-std=CL1.2 -O2 -emit-llvm sort.cl -o sort.bc
//        llvm-spirv-19 --spirv-max-version=1.2 sort.bc -o sort_kernel.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global const uint *src, global uint *dst, constant uint *table) {
  uint sorted[64];
  uint x = src[get_global_id(0)];
  for (uint i = 0; i < 64; i++) {
    x = x * 1664525u + 1013904223u;
    uint at = i;
    for (; at > 0 && sorted[at - 1] > x; at--) sorted[at] = sorted[at - 1];
    sorted[at] = x;
  }
  uint hash = 0;
  for (uint i = 0; i < 64; i++) hash = hash * 31u + sorted[i];
  dst[get_global_id(0)] = hash;
}
