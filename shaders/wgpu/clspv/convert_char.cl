// A saturating conversion of a vector to chars.
// Build: clspv convert_char.cl -o convert_char.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  char4 c = convert_char4_sat((int4)(x - 30000, x >> 8, -i, i));
  dst[i] = c.x + 3 * c.y + 5 * c.z + c.w;
}
