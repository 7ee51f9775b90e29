//! Floats of every width, against Rust's arithmetic.

use crate::support::Dispatch;
use crate::{assert_computes, compile};

/// Asserts that each invocation turns its word `x` of `src` into `expected(x)`.
fn assert_maps(declarations: &str, statements: &str, expected: impl Fn(u32) -> u32) {
    let module = compile(&format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
         {declarations}
         void main() {{ uint x = src[gl_GlobalInvocationID.x], y; {statements}; dst[gl_GlobalInvocationID.x] = y; }}"
    ));
    let dispatch = Dispatch::standard();
    assert_computes(&module, &dispatch, &Vec::from_iter(dispatch.src.iter().map(|&x| expected(x))));
}

#[test]
fn infinite_halves_and_doubles_are_computed() {
    assert_maps("", "y = uint(min(float16_t(1.0 / 0.0), float16_t(x & 63u)))", |x| x & 63);
    assert_maps("", "y = uint(min(1.0lf / 0.0lf, double(x)))", |x| x);
}

#[test]
fn doubles_are_packed_and_unpacked() {
    let high_word = |x: u32| (f64::from(x).to_bits() >> 32) as u32;
    assert_maps("", "y = unpackDouble2x32(double(x)).y", high_word);
    // The low word of 2^52 counts in ones.
    assert_maps("", "y = uint(packDouble2x32(uvec2(x, 0x43300000u)) - 4503599627370496.0lf)", |x| x);
}

#[test]
fn doubles_are_read_from_words() {
    let module = compile(
        "layout(binding = 0, std140) readonly buffer Padded { double d[4]; };
         void main() { dst[gl_GlobalInvocationID.x] = uint(d[gl_GlobalInvocationID.x & 3u] - 1e12lf); }",
    );
    let bits = (0..4).map(|i| (1e12 + f64::from(i)).to_bits());
    let src = bits.flat_map(|bits| [bits as u32, (bits >> 32) as u32, 0, 0]).collect();
    assert_computes(&module, &Dispatch { src, ..Dispatch::standard() }, &[0, 1, 2, 3].repeat(64));
}

#[test]
fn outer_products_need_not_be_square() {
    let statements = "mat2x3 m = outerProduct(vec3(x, 2, 3), vec2(5, x)); y = uint(m[0][0] + m[1][2] + m[0][1])";
    assert_maps("", statements, |x| 5 * x + 3 * x + 10);
}

#[test]
fn precise_arithmetic_is_not_reordered() {
    // What rounding took from a sum. A driver that reorders makes it zero.
    let lost = |ty: &str, a: &str, b: &str| {
        format!("{ty} a = {ty}({a}), b = {ty}({b}); precise {ty} sum = a + b, lost = a - (sum - b)")
    };
    let single = |x: u32| (x as f32 - ((x as f32 + 1e9) - 1e9)) as i32 as u32;
    assert_maps("", &(lost("float", "x", "1e9") + "; y = uint(int(lost))"), single);
    assert_maps("", &(lost("vec3", "x", "1e9") + "; y = uint(int(lost.z))"), single);
    let double = |x: u32| (f64::from(x) - ((f64::from(x) + 1e18) - 1e18)) as i32 as u32;
    assert_maps("", &(lost("double", "x", "1e18lf") + "; y = uint(int(lost))"), double);
    // From 4096 on, halves are 4 apart, and ties go to the even one.
    let half = |x: u32| [0, 1, 2, -1, 0, 1, -2, -1][x as usize & 7] as u32;
    assert_maps("", &(lost("float16_t", "x & 7u", "4096") + "; y = uint(int(lost))"), half);
}

#[test]
fn precise_matrices_are_not_reordered() {
    let statements = "precise mat2 m = mat2(float(x)) * 0.1, back = m * 10.0; y = floatBitsToUint(back[1][1])";
    assert_maps("", statements, |x| (x as f32 * 0.1 * 10.0).to_bits());
}
