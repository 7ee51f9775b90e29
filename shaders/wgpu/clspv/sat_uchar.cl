// Saturating and halving arithmetic on unsigned chars.
// Build: clspv sat_uchar.cl -o sat_uchar.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  uchar a = x * 77777u, b = (x >> 5) * 99991u;
  dst[i] = add_sat(a, b) + 3 * sub_sat(a, b) + 5 * hadd(a, b) + 7 * abs_diff(a, b);
}
