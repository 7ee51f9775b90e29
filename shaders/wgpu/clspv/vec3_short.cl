// Buffers of three-component vectors of shorts.
// Build: clspv vec3_short.cl -o vec3_short.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global short3 *src, global short3 *dst) {
  uint i = get_global_id(0), l = get_local_id(0);
  if (i < 32) dst[i].xyz = src[i].zxy;
}
