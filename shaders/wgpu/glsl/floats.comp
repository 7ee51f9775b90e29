// NaN in comparisons, constants that are not finite, modf and frexp.

#version 460
layout(local_size_x = 64) in;
layout(set = 0, binding = 0, std430) readonly buffer Src { uint src[]; };
layout(set = 0, binding = 1, std430) buffer Dst { uint dst[]; };
const float LIMITS[3] = float[](1.0 / 0.0, -1.0 / 0.0, 2.5);

void main() {
  uint i = gl_GlobalInvocationID.x;
  float a = (i & 4u) == 0u ? uintBitsToFloat(src[i] << 16 | 0x7f000000u) : LIMITS[i % 3u];
  float b = (i & 8u) == 0u ? a : float(src[i]) / -37.0;
  vec2 whole, fraction = modf(vec2(float(src[i]) / -64.0, 2.75), whole);
  ivec2 exponent;
  vec2 significand = frexp(vec2(float(src[i]) * -0.125, float(i)), exponent);
  uint flags = uint(a != b) + 2u * uint(a == b) + 4u * uint(isnan(a)) + 8u * uint(isinf(b)) + 16u * uint(!(a < b));
  flags += 4096u * uint(normalize(float(i) - 99.5) + reflect(2.0, 1.0) + faceforward(1.0, float(i & 1u) - 0.5, 1.0) + 9.5);
  dst[i] = flags + 32u * uint(int(64.0 * fraction.x + whole.x + whole.y) + exponent.x + 3 * exponent.y)
      + floatBitsToUint(significand.x) + floatBitsToUint(significand.y) + uint(any(notEqual(vec2(a, 0), vec2(b, 0))));
}
