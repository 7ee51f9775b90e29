// A combined image sampler that is passed to a function, sampled between layers, fetched from with
// an offset, and sampled with derivatives next to demoted invocations.

#version 460
#extension GL_EXT_demote_to_helper_invocation : require
layout(set = 0, binding = 1) uniform sampler2DArray layers;
layout(location = 0) in Surface { vec2 uv; float layers[2]; } surface;
layout(location = 3) flat in int shift;
layout(location = 4) in mat2 turn;
layout(location = 0) out vec4 colour;

vec4 look(sampler2DArray image, float layer) { return texture(image, vec3(turn * surface.uv, layer)); }

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  if ((pixel.x + 3 * pixel.y) % 11 == 0) demote;
  colour = 0.5 * look(layers, surface.layers[0] + surface.layers[1]);
  colour += 0.25 * texelFetchOffset(layers, ivec3(pixel >> 4, shift + 4), 0, ivec2(2, 1));
  colour.a += 8.0 * dFdx(surface.uv.x);
}
