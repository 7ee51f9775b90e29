// Signed and unsigned atomics on the members of nested structs that are also copied whole.

#version 460
layout(local_size_x = 64) in;
struct Range { int low; uint high; };
struct Tally { Range ranges[2]; vec2 weight; };
layout(set = 0, binding = 0, std430) readonly buffer Src { uint src[]; };
layout(set = 0, binding = 1, std430) buffer Dst { uint dst[]; };
shared Tally tallies[2];

void main() {
  uint i = gl_GlobalInvocationID.x, l = gl_LocalInvocationID.x, x = src[i];
  if (l < 2u) tallies[l] = Tally(Range[](Range(0, 1u), Range(5, 0u)), vec2(l, 3));
  barrier();
  atomicMin(tallies[x & 1u].ranges[x >> 1 & 1u].low, int(x) - 30000);
  atomicMax(tallies[x >> 2 & 1u].ranges[l & 1u].high, x * 65599u);
  barrier();
  Tally tally = tallies[l & 1u];
  dst[i] = uint(tally.ranges[l >> 1 & 1u].low) * 3u + tally.ranges[l >> 2 & 1u].high + uint(tally.weight.x);
}
