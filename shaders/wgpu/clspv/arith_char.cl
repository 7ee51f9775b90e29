// Signed division, remainder, shift and comparison of chars.
// Build: clspv arith_char.cl -o arith_char.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  char a = x * 77777u, b = (x >> 5) * 99991u | 1;
  dst[i] = (char)(a / b) + 3 * (char)(a % b) + 5 * (char)(a >> 3) + 7 * (char)(a * b) + (a < b);
}
