// Buffers of chars, where four invocations write each word.
// Build: clspv copy_char.cl -o copy_char.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global char *src, global char *dst) {
  uint i = get_global_id(0), l = get_local_id(0);
  dst[i] = src[i] + (char)3;
}
