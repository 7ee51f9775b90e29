// Signed and unsigned atomic minima and maxima on one buffer and one local array, so that no word type suits all.
// Build: clspv mixed_atomics.cl -o mixed_atomics.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  local uint peaks[4];
  uint i = get_global_id(0), l = get_local_id(0), x = src[i] - 30000u;
  if (l < 4) peaks[l] = 7;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_min((local int *)peaks, (int)x);
  atomic_max((local int *)peaks + 1, (int)x);
  atomic_min(peaks + 2, x);
  for (uint n = 0; n < (i & 3); n++) atomic_max(peaks + 3, x + n);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_min((global int *)dst + (i & 15), (int)x);
  atomic_max(dst + 16 + (i & 15), x);
  if (i >= 32) dst[i] = peaks[i & 3];
}
