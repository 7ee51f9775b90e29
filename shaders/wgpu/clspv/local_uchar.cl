// Local memory of bytes.
// Build: clspv local_uchar.cl -o local_uchar.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  local uchar t[64];
  t[l] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  dst[i] = t[63 - l] + t[x & 63];
}
