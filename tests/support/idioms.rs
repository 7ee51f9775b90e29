//! Generated modules that repeat one thing that compilers emit, in as many functions as it takes.

use super::shapes::{Shape, kernel, repeat, shader};

pub const IDIOMS: &[Shape] = &[
    Shape { name: "returned references", like_libclc: 7_000, assembly: returned_references },
    Shape { name: "buffers in structs", like_libclc: 6_500, assembly: buffers_in_structs },
    Shape { name: "image aliases", like_libclc: 8_500, assembly: image_aliases },
    Shape { name: "kernel at -O0", like_libclc: 9_000, assembly: spilled_parameters },
    Shape { name: "kernel with tags", like_libclc: 12_000, assembly: tagged_pointers },
];

/// `text` with each number in place of `#`.
fn numbered(count: usize, text: &str) -> String {
    repeat(count, |n| text.replace('#', &n.to_string()))
}

/// `int& pick(bool, int& local)`, which may return a global.
fn returned_references(count: usize) -> String {
    let types = "%picks = OpTypeFunction %ptr %bool %ptr\n%uses = OpTypeFunction %uint %bool";
    let functions = "%pick# = OpFunction %ptr None %picks\n%which# = OpFunctionParameter %bool\n%p# = OpFunctionParameter %ptr
        %k# = OpLabel\n%chosen# = OpSelect %ptr %which# %global %p#\nOpReturnValue %chosen#\nOpFunctionEnd
        %use# = OpFunction %uint None %uses\n%flag# = OpFunctionParameter %bool\n%l# = OpLabel\n%own# = OpVariable %ptr Function
        OpStore %own# %c0\n%ref# = OpFunctionCall %ptr %pick# %flag# %own#\n%a# = OpLoad %uint %ref#\n%b# = OpIAdd %uint %a# %c1
        OpStore %ref# %b#\n%r# = OpLoad %uint %own#\nOpReturnValue %r#\nOpFunctionEnd";
    let calls = "%y# = OpFunctionCall %uint %use# %odd\nOpStore %word %y#";
    shader("", types, &numbered(count, functions), "", &numbered(count, calls))
}

/// A method of an object that holds a buffer.
fn buffers_in_structs(count: usize) -> String {
    let types = "%View = OpTypeStruct %buffer_ptr %uint\n%view_ptr = OpTypePointer Function %View
        %field_ptr = OpTypePointer Function %buffer_ptr\n%method = OpTypeFunction %void %view_ptr\n%uses = OpTypeFunction %void %uint";
    let functions = "%bump# = OpFunction %void None %method\n%this# = OpFunctionParameter %view_ptr\n%k# = OpLabel
        %field# = OpAccessChain %field_ptr %this# %c0\n%data# = OpLoad %buffer_ptr %field#\n%cursor# = OpAccessChain %ptr %this# %c1
        %i# = OpLoad %uint %cursor#\n%e# = OpAccessChain %ptr %data# %c0 %i#\n%a# = OpLoad %uint %e#\n%b# = OpIAdd %uint %a# %c1
        OpStore %e# %b#\nOpReturn\nOpFunctionEnd
        %use# = OpFunction %void None %uses\n%at# = OpFunctionParameter %uint\n%l# = OpLabel\n%view# = OpVariable %view_ptr Function
        %made# = OpCompositeConstruct %View %dst %at#\nOpStore %view# %made#\n%z# = OpFunctionCall %void %bump# %view#
        OpReturn\nOpFunctionEnd";
    shader("", types, &numbered(count, functions), "", &numbered(count, "%y# = OpFunctionCall %void %use# %x"))
}

/// A local that holds one of two images.
fn image_aliases(count: usize) -> String {
    let decorations = "LocalSize 1 1 1\nOpDecorate %left DescriptorSet 0\nOpDecorate %left Binding 3
        OpDecorate %right DescriptorSet 0\nOpDecorate %right Binding 4";
    let types = "%uvec2 = OpTypeVector %uint 2\n%uvec4 = OpTypeVector %uint 4\n%corner = OpConstantNull %uvec2
        %image = OpTypeImage %uint 2D 0 0 0 2 R32ui\n%image_ptr = OpTypePointer UniformConstant %image
        %alias_ptr = OpTypePointer Function %image\n%uses = OpTypeFunction %uint %bool
        %left = OpVariable %image_ptr UniformConstant\n%right = OpVariable %image_ptr UniformConstant";
    let functions = "%use# = OpFunction %uint None %uses\n%flag# = OpFunctionParameter %bool\n%l# = OpLabel
        %alias# = OpVariable %alias_ptr Function\n%a# = OpLoad %image %left\nOpStore %alias# %a#
        OpSelectionMerge %picked# None\nOpBranchConditional %flag# %other# %picked#
        %other# = OpLabel\n%b# = OpLoad %image %right\nOpStore %alias# %b#\nOpBranch %picked#
        %picked# = OpLabel\n%held# = OpLoad %image %alias#\n%texel# = OpImageRead %uvec4 %held# %corner
        %r# = OpCompositeExtract %uint %texel# 0\nOpReturnValue %r#\nOpFunctionEnd";
    let calls = "%y# = OpFunctionCall %uint %use# %odd\nOpStore %word %y#";
    shader("", types, &numbered(count, functions), "", &numbered(count, calls)).replace("LocalSize 1 1 1", decorations)
}

/// Every Generic parameter goes through a local.
fn spilled_parameters(count: usize) -> String {
    let functions = "%f# = OpFunction %void None %takes_one\n%p# = OpFunctionParameter %ptr\n%l# = OpLabel
        %slot# = OpVariable %slot_ptr Function\nOpStore %slot# %p# Aligned 8\n%q# = OpLoad %ptr %slot# Aligned 8
        %a# = OpLoad %uint %q# Aligned 4\n%b# = OpIAdd %uint %a# %c1\n%r# = OpLoad %ptr %slot# Aligned 8
        %next# = OpInBoundsPtrAccessChain %ptr %r# %c1\nOpStore %next# %b# Aligned 4\nOpReturn\nOpFunctionEnd";
    let calls = "%x# = OpFunctionCall %void %f# %word";
    kernel("%slot_ptr = OpTypePointer Function %ptr", &numbered(count, functions), &numbered(count, calls))
}

/// A Generic pointer whose class depends on the data.
fn tagged_pointers(count: usize) -> String {
    let functions =
        "%f# = OpFunction %void None %takes_two\n%p# = OpFunctionParameter %ptr\n%q# = OpFunctionParameter %ptr
        %l# = OpLabel\n%seen# = OpLoad %uint %p#\n%odd# = OpIEqual %bool %seen# %c1\n%r# = OpSelect %ptr %odd# %p# %q#
        %a# = OpLoad %uint %r#\n%b# = OpIAdd %uint %a# %c1\nOpStore %r# %b#\nOpReturn\nOpFunctionEnd";
    let types = "%bool = OpTypeBool\n%takes_two = OpTypeFunction %void %ptr %ptr";
    kernel(types, &numbered(count, functions), &numbered(count, "%x# = OpFunctionCall %void %f# %word %own"))
}
