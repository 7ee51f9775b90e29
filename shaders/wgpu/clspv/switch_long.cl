// A switch on a long, with a case that falls through.
// Build: clspv switch_long.cl -o switch_long.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  uint r = 1;
  switch ((long)(x & 7) - 2) { case -1: r = x; case 0: r += 3; break; case 2: case 3: r = i; break; default: r = 9; } dst[i] = r;
}
