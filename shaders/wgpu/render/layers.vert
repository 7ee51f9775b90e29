// A triangle over the whole picture. It reads BaseVertex, and has an integer output without `flat`,
// a matrix output and a block of outputs.

#version 460
layout(location = 0) out Surface { vec2 uv; float layers[2]; } surface;
layout(location = 3) out int shift;
layout(location = 4) out mat2 turn;

void main() {
  int corner = gl_VertexIndex - gl_BaseVertex;
  vec2 uv = vec2(corner << 1 & 2, corner & 2);
  surface.uv = uv;
  surface.layers = float[](0.375, 2.0 * uv.x);
  shift = -3;
  turn = mat2(0.75, 0.25, -0.125, 1.0);
  gl_Position = vec4(2.0 * uv - 1.0, 0.0, 1.0);
}
