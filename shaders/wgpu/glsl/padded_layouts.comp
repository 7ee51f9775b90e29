// Strides and offsets that WGSL cannot declare, in a uniform block, in push constants and under scalar layout.

#version 460
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 64) in;
struct Packed { uint head; uvec3 body; uint tail; };
layout(set = 0, binding = 0, scalar) readonly buffer Src { uint first; Packed packed[]; };
layout(set = 0, binding = 1, std430) writeonly buffer Dst { uint dst[]; };
layout(set = 0, binding = 2, std140) uniform Table { uint wide[8]; mat2 small[2]; layout(offset = 260) uint far; };
layout(push_constant) uniform Push { layout(offset = 8) uint scale; uvec2 pairs[5]; };

uint pushed(uint at) { return pairs[at % 5u][at & 1u]; }

void main() {
  uint i = gl_GlobalInvocationID.x;
  Packed item = packed[i % 50u];
  dst[i] = item.body[i % 3u] + 3u * item.tail + 5u * wide[i & 7u] + 7u * floatBitsToUint(small[i & 1u][1].y) + far
      + scale * pushed(i) + 11u * uint(packed.length());
}
