// Ordered and unordered comparisons of floats, NaN among them.
// Build: clspv nan_int.cl -o nan_int.spv

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global uint *src, global uint *dst) {
  uint i = get_global_id(0), l = get_local_id(0), x = src[i];
  float f = as_float(x << 16), g = as_float(src[255 - i] << 16);
  dst[i] = isnan(f) + 2 * isinf(f) + 4 * (f != g) + 8 * !(f < g) + 16 * isunordered(f, g) + 32 * isfinite(f) + 64 * islessgreater(f, g) + 128 * signbit(f);
}
