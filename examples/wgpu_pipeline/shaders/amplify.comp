// Scales signed bytes in place. As it is, wgpu refuses the bytes and the work-group size.

#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int GAIN = 1;
layout(set = 0, binding = 0) buffer Samples { int8_t samples[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < samples.length()) samples[i] = int8_t(clamp(samples[i] * (GAIN + 1), -128, 127));
}
