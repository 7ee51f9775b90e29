// Bit casts between vectors of chars, shorts and words.
// Build: clspv astype_int.cl -o astype_int.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  uchar4 c = as_uchar4(x * 77777u);
  short2 s = as_short2(c.wzyx);
  dst[i] = as_uint(s.yx) + c.y + s.x;
}
