// Each invocation sorts 64 numbers by insertion. promote-arrays takes the whole default budget for it, and slows it.
// Build: glslang -V -g sort.comp -o sort.spv
// Expected: the same computation, in Python.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Src { uint src[]; };
layout(binding = 1) writeonly buffer Dst { uint dst[]; };

void main() {
  uint sorted[64];
  uint x = src[gl_GlobalInvocationID.x];
  for (uint i = 0; i < 64; i++) {
    x = x * 1664525u + 1013904223u;
    uint at = i;
    for (; at > 0 && sorted[at - 1] > x; at--) sorted[at] = sorted[at - 1];
    sorted[at] = x;
  }
  uint hash = 0;
  for (uint i = 0; i < 64; i++) hash = hash * 31u + sorted[i];
  dst[gl_GlobalInvocationID.x] = hash;
}
