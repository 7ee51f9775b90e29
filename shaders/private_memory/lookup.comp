// Each invocation makes 256 lookups in a constant table, which glslang copies for each. For hoist-tables.
// Build: glslang -V -g lookup.comp -o lookup.spv
// Expected: the same computation, in Python.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Src { uint src[]; };
layout(binding = 1) writeonly buffer Dst { uint dst[]; };

// (37 i^2 + 11 i + 5) mod 251
const uint TABLE[64] = uint[](
  5, 53, 175, 120, 139, 232, 148, 138, 202, 89, 50, 85, 194, 126, 132, 212,
  115, 92, 143, 17, 216, 238, 83, 2, 246, 62, 203, 167, 205, 66, 1, 10,
  93, 250, 230, 33, 161, 112, 137, 236, 158, 154, 224, 117, 84, 125, 240, 178,
  190, 25, 185, 168, 225, 105, 59, 87, 189, 114, 113, 186, 82, 52, 96, 214);

void main() {
  uint x = src[gl_GlobalInvocationID.x];
  for (uint i = 0; i < 128; i++) x = x * 5u + TABLE[x >> 3 & 63u] + TABLE[x >> 11 & 63u];
  dst[gl_GlobalInvocationID.x] = x;
}
