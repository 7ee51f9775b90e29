// A constant table of shorts, indexed at run time.
// Build: clspv table_short.cl -o table_short.spv

constant short t[8] = {1, -2, 3, -4, 100, -100, 7, 0};
__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  dst[i] = t[x & 7] * 3 + t[i & 7];
}
