// Has a combined image sampler, which wgpu lacks: the build splits it into `IMAGE` and `IMAGE_SAMPLER`.

#version 460
layout(set = 0, binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() { colour = texture(image, uv) * vec4(1.0, 0.9, 0.8, 1.0); }
