// lookup.comp as a kernel. Without optimization, Clang copies the table at each call.
// Build: clang-15 -c -target spir64 -cl-std=CL1.2 -O0 -emit-llvm lookup.cl -o lookup.bc
//        llvm-spirv-15 --spirv-max-version=1.2 lookup.bc -o lookup_kernel.spv

static uint look_up(uint at) {
  // (37 i^2 + 11 i + 5) mod 251
  uint table[64] = {
    5, 53, 175, 120, 139, 232, 148, 138, 202, 89, 50, 85, 194, 126, 132, 212,
    115, 92, 143, 17, 216, 238, 83, 2, 246, 62, 203, 167, 205, 66, 1, 10,
    93, 250, 230, 33, 161, 112, 137, 236, 158, 154, 224, 117, 84, 125, 240, 178,
    190, 25, 185, 168, 225, 105, 59, 87, 189, 114, 113, 186, 82, 52, 96, 214};
  return table[at & 63u];
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global const uint *src, global uint *dst, constant uint *table) {
  uint x = src[get_global_id(0)];
  for (uint i = 0; i < 128; i++) x = x * 5u + look_up(x >> 3) + look_up(x >> 11);
  dst[get_global_id(0)] = x;
}
