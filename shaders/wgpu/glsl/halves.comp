// Halves as bits, and beside shorts in a buffer.

#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 64) in;
struct Pair { uint16_t bits; float16_t value; };
layout(set = 0, binding = 0, std430) readonly buffer Src { uint src[]; };
layout(set = 0, binding = 1, std430) buffer Dst { Pair dst[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  float16_t value = uint16BitsToFloat16(uint16_t(src[i] & 0x3fffu | 0x2000u));
  dst[i] = Pair(float16BitsToUint16(-value), value * float16_t(2));
}
