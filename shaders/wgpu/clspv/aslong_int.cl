// Bit casts between a long and two words.
// Build: clspv aslong_int.cl -o aslong_int.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  ulong v = upsample(x, i) * 0x100000003ul;
  uint2 p = as_uint2(v);
  dst[i] = p.x ^ p.y ^ (uint)(as_ulong(p.yx) >> 7);
}
