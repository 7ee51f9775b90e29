// Nested loops with break, continue and return.
// Build: clspv loops_int.cl -o loops_int.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  int s = 0;
  for (uint a = 0; a < (x & 7); a++) { if (a == 5) continue; for (uint b = a; b < 6; b++) { if (src[b] & a) break; s += b * x; } if (s == 3) return; } dst[i] = s;
}
