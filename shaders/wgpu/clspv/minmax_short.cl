// Signed min, max, abs and clamp of shorts, which clspv declares unsigned.
// Build: clspv minmax_short.cl -o minmax_short.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  short a = x * 77777u, b = (x >> 5) * 99991u;
  dst[i] = min(a, b) + 3 * max(a, b) + 5 * abs(a) + 7 * clamp(a, (short)3, (short)90);
}
