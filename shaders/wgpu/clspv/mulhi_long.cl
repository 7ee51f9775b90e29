// The high half of a 64-bit product.
// Build: clspv mulhi_long.cl -o mulhi_long.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  long a = x * 77777u, b = (x >> 5) * 99991u;
  dst[i] = mul_hi(a, b) + mad_hi(a, b, a);
}
