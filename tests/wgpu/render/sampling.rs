//! Every way to read a texture or a fragment's inputs is refused, or draws what Vulkan draws.

use super::{Texture, assert_draws, glsl, vulkan};
use crate::{adapt, check_all, options, support};

/// In perspective, and so that the level of detail varies over the picture.
const VERTEX: &str = "#version 460
layout(location = 0) out vec4 p;
layout(location = 1) noperspective out vec4 straight;
layout(location = 2) flat out vec4 first;
void main() {
  vec2 uv = vec2(gl_VertexIndex << 1 & 2, gl_VertexIndex & 2);
  p = straight = first = vec4(1.5 * uv - 0.25, 0.3 + uv.x - 0.6 * uv.y, 0.6 + 0.5 * uv.y);
  gl_Position = vec4(2.0 * uv - 1.0, 0.25 + 0.25 * uv.x, 1.0) * (1.0 + uv.x + 2.0 * uv.y);
}";

fn shader(sampler: &str, value: &str) -> Vec<u32> {
    let qualifiers = if sampler.contains("image") { "layout(rgba8) readonly" } else { "" };
    glsl(
        "frag",
        &format!(
            "#version 460
             #extension GL_EXT_texture_shadow_lod : enable
             layout(binding = 1) {qualifiers} uniform {sampler} s;
             layout(location = 0) in vec4 p;
             layout(location = 1) noperspective in vec4 straight;
             layout(location = 2) flat in vec4 first;
             layout(location = 0) out vec4 colour;
             void main() {{
               vec4 dense = p * (1.0 + 30.0 * p.x * p.x), far = 2.0 * p - 1.0;
               ivec4 at = ivec4(gl_FragCoord.xyxy / vec4(3, 5, 7, 11)) % 3;
               float lod = 2.5 * straight.y;
               colour = vec4({value});
             }}"
        ),
    )
}

fn assert_same_picture(sampler: &str, fragment: &[u32]) {
    let (vertex, texture) = (glsl("vert", VERTEX), Texture::for_glsl(sampler));
    let expected = vulkan::draw(&vertex, fragment, &texture);
    assert!(expected.iter().any(|&pixel| pixel != expected[0]), "the picture is too plain to show anything");
    assert_draws(&adapt(&vertex), &adapt(fragment), &texture, &expected);
}

fn assert_refused(fragment: &[u32]) {
    assert_eq!(spirv_stow::transform_words(fragment, &options()).unwrap_err().code(), "wgpu-feature");
}

/// What WebGPU has no function for.
fn is_missing(sampler: &str, read: &str) -> bool {
    let is_sampling = !["Gather", "Fetch", "Size"].iter().any(|other| read.contains(other));
    let (has_bias, has_level) = (read.contains(", far.y"), read.contains(", lod") || read.contains("Grad"));
    match sampler {
        "sampler1D" => has_bias,
        _ if sampler.ends_with("Shadow") => has_bias || has_level,
        _ => is_sampling && !sampler.starts_with('s'),
    }
}

/// Each call that GLSL has for the sampler.
fn reads(sampler: &str) -> Vec<String> {
    let has = |part: &str| sampler.contains(part);
    let (is_cube, is_array, is_shadow) = (has("Cube"), has("Array"), has("Shadow"));
    let axes = if has("1D") {
        1
    } else if has("2D") {
        2
    } else {
        3
    };
    let vector = |parts: &[&str]| {
        let count: usize = parts.iter().map(|part| part.rsplit_once('.').unwrap().1.len()).sum();
        if count == 1 { parts[0].to_string() } else { format!("vec{count}({})", parts.join(", ")) }
    };
    let first = |name: &str| format!("{name}.{}", &"xyz"[..axes]);
    let (near, dense) = if is_cube { (first("far"), first("sin(dense)")) } else { (first("p"), first("fract(dense)")) };
    let layer = is_array.then_some("(4.0 * far + 1.0).x");
    let place = |at: &str| vector(&[Some(at), layer].into_iter().flatten().collect::<Vec<_>>());
    let compared = |at: &str| match (is_shadow, is_cube && is_array) {
        (false, _) => place(at),
        (true, true) => format!("{}, p.z", place(at)),
        (true, false) => vector(&[Some(at), layer, Some("p.z")].into_iter().flatten().collect::<Vec<_>>()),
    };
    let projected = |at: &str| {
        vector(&[Some(at), is_shadow.then_some("p.z"), Some("p.w")].into_iter().flatten().collect::<Vec<_>>())
    };
    let gradients = format!(", 0.5 * {}, 0.25 * {}", first("straight"), first("far"));
    let offset = first("ivec3(1, -2, 3)");

    let mut calls = Vec::new();
    for (name, at, more) in [
        ("", &dense, ""),
        ("", &dense, ", far.y"),
        ("Lod", &near, ", lod"),
        ("Lod", &near, ", 0.0"),
        ("Grad", &near, &gradients),
    ] {
        // GLSL has no gradients for these, and glslang drops their bias.
        if is_shadow && is_cube && is_array && (name == "Grad" || more == ", far.y") {
            continue;
        }
        // A bias comes after the offset.
        let shifted = if name.is_empty() { format!(", {offset}{more}") } else { format!("{more}, {offset}") };
        calls.push(format!("texture{name}(s, {}{more})", compared(at)));
        calls.extend((!is_cube).then(|| format!("texture{name}Offset(s, {}{shifted})", compared(at))));
        if !is_cube && !is_array {
            calls.push(format!("textureProj{name}(s, {}{more})", projected(at)));
            calls.push(format!("textureProj{name}Offset(s, {}{shifted})", projected(at)));
        }
    }
    if has("2D") || is_cube {
        for last in if is_shadow { &[", p.z"][..] } else { &["", ", 2"] } {
            calls.push(format!("textureGather(s, {}{last})", place(&near)));
            let shifted = if is_shadow { format!("{last}, {offset}") } else { format!(", {offset}{last}") };
            calls.extend((!is_cube).then(|| format!("textureGatherOffset(s, {}{shifted})", place(&near))));
        }
    }
    if !is_cube && !is_shadow {
        let (texel, level) =
            (format!("at.{}", &"xyz"[..axes + usize::from(is_array)]), if axes == 1 { "0" } else { "at.w & 1" });
        calls.push(format!("texelFetch(s, {texel}, {level})"));
        calls.push(format!("texelFetchOffset(s, {texel}, 0, {})", first("ivec3(1, 2, 3)")));
    }
    let scale = if sampler.starts_with('s') { "" } else { " / 128.0" };
    let mut values: Vec<String> = calls.iter().map(|call| format!("abs(vec4({call})){scale}")).collect();
    let size = format!("textureSize(s, {}).x", if axes == 1 { "0" } else { "at.x" });
    values.push(format!(
        "vec4({size}, textureQueryLevels(s), at.y, 1) / 8.0 + {}",
        if is_shadow { format!("0.1 * vec4({})", calls[0]) } else { "0.0".into() }
    ));
    values
}

#[test]
fn textures() {
    let shapes = [
        "1D",
        "2D",
        "2DArray",
        "3D",
        "Cube",
        "CubeArray",
        "2DShadow",
        "2DArrayShadow",
        "CubeShadow",
        "CubeArrayShadow",
    ];
    let samplers = shapes
        .map(|shape| format!("sampler{shape}"))
        .into_iter()
        .chain(["usampler2DArray".into(), "isampler2D".into()]);
    let cases = samplers.flat_map(|sampler| {
        reads(&sampler).into_iter().map(move |value| (format!("{sampler}: {value}"), (sampler.clone(), value)))
    });
    check_all(cases, |(sampler, value)| {
        let fragment = shader(&sampler, &value);
        if is_missing(&sampler, &value) { assert_refused(&fragment) } else { assert_same_picture(&sampler, &fragment) }
    });
}

#[test]
fn storage_images() {
    for (image, place) in [("image1D", "x"), ("image2D", "xy"), ("image2DArray", "xyz"), ("image3D", "xyz")] {
        assert_same_picture(image, &shader(image, &format!("imageLoad(s, at.{place}) * imageSize(s).x / 8.0")));
    }
}

#[test]
fn a_fetch_without_a_level_reads_the_first() {
    for (read, level) in
        [("texelFetch(s, at.xy, 0)", "Lod"), ("texelFetchOffset(s, at.xy, 0, ivec2(1, 2))", "Lod|ConstOffset")]
    {
        let text =
            support::transform(&support::bytes(&shader("sampler2D", read)), &Default::default()).to_assembly().unwrap();
        let (before, after) = text.split_once(&format!(" {level} %")).unwrap();
        let others = level.trim_start_matches("Lod").trim_start_matches('|');
        let after = after.trim_start_matches(|letter: char| !letter.is_whitespace());
        assert_same_picture("sampler2D", &support::assemble(&format!("{before} {others}{after}")));
    }
}

#[test]
fn inputs_and_derivatives() {
    let inputs = [
        "p",
        "straight",
        "first + 0.1 * p",
        "gl_FragCoord / vec4(64, 64, 1, 1)",
        "gl_FrontFacing ? p : straight",
        "p * (gl_SampleID + 1)",
    ];
    let derivatives = ["dFdx", "dFdy", "fwidth"]
        .into_iter()
        .flat_map(|name| ["", "Fine", "Coarse"].map(|kind| format!("0.5 + {name}{kind}(dense)")));
    let values = inputs.map(String::from).into_iter().chain(derivatives);
    check_all(values.map(|value| (value.clone(), value)), |value| {
        assert_same_picture("sampler2D", &shader("sampler2D", &value))
    });
    for value in ["gl_SampleMaskIn[0]", "gl_SamplePosition.x", "gl_HelperInvocation", "interpolateAtCentroid(p)"] {
        assert_refused(&shader("sampler2D", value));
    }
}
