// Scalar arguments, of which two are shorts, in push constants.
// Build: clspv pod_short.cl -o pod_short.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global short *src, global short *dst, short a, short b, uint n) {
  uint i = get_global_id(0), l = get_local_id(0);
  if (i < n) dst[i] = src[i] * a + b;
}
