// histogram.comp as a kernel. The bins are cleared by memset, and counted in another function.
// Build: clang-15 -c -target spir64 -cl-std=CL1.2 -O2 -emit-llvm histogram.cl -o histogram.bc
//        llvm-spirv-15 --spirv-max-version=1.2 histogram.bc -o histogram_kernel.spv

__attribute__((noinline)) static void count(uint *bins, uint x) {
  uint i;
  for (i = 0; i < 1024; i++) {
    x = x * 1664525u + 1013904223u;
    bins[x >> 27]++;
  }
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global const uint *src, global uint *dst, constant uint *table) {
  uint bins[32] = {0};
  count(bins, src[get_global_id(0)]);
  uint hash = 0, i;
  for (i = 0; i < 32; i++) hash = hash * 31u + bins[i];
  dst[get_global_id(0)] = hash;
}
