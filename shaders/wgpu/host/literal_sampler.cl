// Reads an image, and one texel past each edge, through a sampler that takes coordinates in texels.
// Build: clspv literal_sampler.cl -o literal_sampler.spv

constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__attribute__((reqd_work_group_size(9, 9, 1)))
kernel void k(read_only image2d_t image, global uint *dst) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  uint4 texel = convert_uint4(read_imagef(image, nearest, at - 1) * 255.0f + 0.5f);
  dst[at.y * 9 + at.x] = texel.x | texel.y << 8 | texel.z << 16 | texel.w << 24;
}
