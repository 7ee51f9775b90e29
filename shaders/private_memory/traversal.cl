// traversal.comp as a kernel.
// Build: clang-15 -c -target spir64 -cl-std=CL1.2 -O2 -emit-llvm traversal.cl -o traversal.bc
//        llvm-spirv-15 --spirv-max-version=1.2 traversal.bc -o traversal_kernel.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global const uint *src, global uint *dst, constant uint *table) {
  uint seed = src[get_global_id(0)];
  uint stack[24];
  uint depth = 1, hash = 0;
  stack[0] = 1;
  while (depth > 0) {
    uint node = stack[--depth];
    uint hit = (node ^ seed) * 2654435761u >> 28;
    hash = hash * 31u + node;
    if (node < 1024 && hit != 0) stack[depth++] = 2 * node;
    if (node < 1024 && hit != 1) stack[depth++] = 2 * node + 1;
  }
  dst[get_global_id(0)] = hash;
}
