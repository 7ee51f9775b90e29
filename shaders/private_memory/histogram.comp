// Each invocation counts 1,024 numbers into 32 bins of its own. For promote-arrays.
// Build: glslang -V -g histogram.comp -o histogram.spv
// Expected: the same computation, in Python.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Src { uint src[]; };
layout(binding = 1) writeonly buffer Dst { uint dst[]; };

void main() {
  uint bins[32];
  for (uint i = 0; i < 32; i++) bins[i] = 0;
  uint x = src[gl_GlobalInvocationID.x];
  for (uint i = 0; i < 1024; i++) {
    x = x * 1664525u + 1013904223u;
    bins[x >> 27]++;
  }
  uint hash = 0;
  for (uint i = 0; i < 32; i++) hash = hash * 31u + bins[i];
  dst[gl_GlobalInvocationID.x] = hash;
}
