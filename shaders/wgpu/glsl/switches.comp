// Defaults in the middle of a switch, shared with a case and falling through, and early returns.

#version 460
layout(local_size_x = 64) in;
layout(set = 0, binding = 0, std430) readonly buffer Src { uint src[]; };
layout(set = 0, binding = 1, std430) buffer Dst { uint dst[]; };

uint pick(uint x) {
  for (uint n = 0u; n < 5u; n++) {
    switch (x % 7u) {
      case 3u: x += 5u;
      default: x *= 3u;
      case 1u: if ((x & 8u) != 0u) return x; x ^= n; break;
      case 4u: x++; continue;
    }
    switch (x & 3u) {
      case 0u: default: x += 11u; break;
      case 2u: x >>= 1; break;
    }
  }
  return ~x;
}

void main() { dst[gl_GlobalInvocationID.x] = pick(src[gl_GlobalInvocationID.x]); }
