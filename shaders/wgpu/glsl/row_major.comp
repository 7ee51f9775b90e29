// Row-major matrices that are not square, indexed at run time, written, and copied within structs.

#version 460
layout(local_size_x = 64) in;
struct Pose { mat3x2 turn; mat2 scale[2]; };
layout(set = 0, binding = 0, std430, row_major) buffer Src { Pose poses[16]; };
layout(set = 0, binding = 1, std430, row_major) buffer Dst { mat2 dst[]; };
layout(set = 0, binding = 2, std140, row_major) uniform Table { mat4 first; mat3 second[2]; };

uint bits(float value) { return floatBitsToUint(value); }

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= 64u) return;
  Pose pose = poses[i & 15u];
  mat4 whole = first;
  mat3 picked = second[i & 1u];
  uvec4 sums = uvec4(bits(pose.turn[i % 3u].y), bits(pose.scale[1][0].y), bits(whole[i & 3u].z), bits(picked[2].x));
  vec4 floats = vec4(sums + bits(poses[i >> 2].turn[i % 3u][i & 1u]));
  dst[i] = mat2(floats);
  dst[i][i & 1u].y = dst[i][0].y + 1.0;
}
