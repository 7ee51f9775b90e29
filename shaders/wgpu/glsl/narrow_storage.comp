// Bytes and shorts in buffers and shared memory, where neighbours write the rest of each word.

#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 64) in;
struct Cell { int8_t low; uint8_t high; int16_t wide; };
layout(set = 0, binding = 0, std430) readonly buffer Src { i8vec4 src[]; };
layout(set = 0, binding = 1, std430) buffer Dst { Cell dst[]; };
shared int16_t tile[64];

void main() {
  uint i = gl_GlobalInvocationID.x, l = gl_LocalInvocationID.x;
  i8vec4 x = src[i].yxxy / i8vec4(3, -5, 7, 2);
  tile[l] = int16_t(x.x) * int16_t(-300);
  barrier();
  dst[i ^ 1u].low = max(x.y, x.z) >> 1;
  dst[i ^ 2u].high = unpack8(uint(pack32(x)) * 77u)[i & 3u];
  dst[i].wide = tile[63u - l] / pack16(i8vec2(x.w | int8_t(1), 0));
}
