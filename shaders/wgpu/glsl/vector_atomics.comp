// Atomics on the components of vectors, and on structs that are also copied whole.

#version 460
layout(local_size_x = 64) in;
struct Tally { ivec2 range; uint count; bool seen; };
layout(set = 0, binding = 0, std430) readonly buffer Src { uint src[]; };
layout(set = 0, binding = 1, std430) coherent buffer Dst { uvec4 dst[]; };
shared Tally tallies[4];

void main() {
  uint i = gl_GlobalInvocationID.x, l = gl_LocalInvocationID.x, x = src[i];
  if (l < 4u) tallies[l] = Tally(ivec2(0), 0xffffffffu, l == 2u);
  barrier();
  atomicMin(tallies[x & 3u].range.x, int(x) - 30000);
  atomicMax(tallies[x & 3u].range[1], int(x) - 30000);
  atomicMin(tallies[x >> 2 & 3u].count, x * 65599u);
  barrier();
  Tally tally = tallies[l & 3u];
  dst[i >> 2][i & 3u] = uint(tally.range.x) * 3u + uint(tally.range.y) + tally.count + uint(tally.seen);
}
