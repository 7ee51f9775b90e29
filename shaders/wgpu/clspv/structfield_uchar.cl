// Buffers of structs with a vector and a byte.
// Build: clspv structfield_uchar.cl -o structfield_uchar.spv

typedef struct { float4 v; uchar t; } S;
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global S *src, global S *dst) {
  uint i = get_global_id(0), l = get_local_id(0);
  if (i < 16) { dst[i].v = src[i].v * 2; dst[i].t = src[i].t + 1; }
}
