// Each invocation walks its own part of a binary tree, with a stack of nodes. For promote-arrays.
// Build: glslang -V -g traversal.comp -o traversal.spv
// Expected: the same computation, in Python.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Src { uint src[]; };
layout(binding = 1) writeonly buffer Dst { uint dst[]; };

void main() {
  uint seed = src[gl_GlobalInvocationID.x];
  uint stack[24];
  uint depth = 1, hash = 0;
  stack[0] = 1;
  while (depth > 0) {
    uint node = stack[--depth];
    uint hit = (node ^ seed) * 2654435761u >> 28;
    hash = hash * 31u + node;
    if (node < 1024 && hit != 0) stack[depth++] = 2 * node;
    if (node < 1024 && hit != 1) stack[depth++] = 2 * node + 1;
  }
  dst[gl_GlobalInvocationID.x] = hash;
}
