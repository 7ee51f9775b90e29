//! Runs kernels on PoCL.

use super::{Dispatch, tools};
use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

type Handle = *mut c_void;

struct Driver {
    library: libloading::Library,
    device: Handle,
    context: Handle,
    queue: Handle,
}

// OpenCL's objects may be used from any thread.
unsafe impl Send for Driver {}

/// Calls an OpenCL function, whose argument types are those of the expressions.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $ty:ty),*) -> $result:ty) => {
        $library.get::<unsafe extern "C" fn($($ty),*) -> $result>(stringify!($name).as_bytes()).unwrap()($($argument),*)
    };
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| unsafe {
    // PoCL runs `llvm-spirv` and a linker from PATH.
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::set_var(
        "PATH",
        std::env::join_paths([tools::installed("opencl/bin")].into_iter().chain(std::env::split_paths(&path))).unwrap(),
    );
    std::env::set_var("OCL_ICD_VENDORS", tools::installed("opencl/etc/OpenCL/vendors"));
    std::env::set_var("POCL_KERNEL_CACHE", "0");
    let library = libloading::Library::new(tools::installed("opencl/lib/libOpenCL.so.1")).unwrap();
    let (mut platform, mut device, mut status) = (null_mut(), null_mut(), 0);
    assert_eq!(
        call!(library, clGetPlatformIDs(1 => u32, &mut platform => &mut Handle, null_mut() => *mut u32) -> i32),
        0
    );
    assert_eq!(
        call!(library, clGetDeviceIDs(platform => Handle, CPU => u64, 1 => u32, &mut device => &mut Handle, null_mut() => *mut u32) -> i32),
        0
    );
    let context = call!(library, clCreateContext(null_mut() => Handle, 1 => u32, &device => &Handle, null_mut() => Handle, null_mut() => Handle, &mut status => &mut i32) -> Handle);
    let queue = call!(library, clCreateCommandQueueWithProperties(context => Handle, device => Handle, null_mut() => Handle, &mut status => &mut i32) -> Handle);
    assert_eq!(status, 0);
    Mutex::new(Driver { library, device, context, queue })
});

const CPU: u64 = 1 << 1;
const COPY_HOST_POINTER: u64 = 1 << 5;
const BUILD_LOG: u32 = 0x1183;

/// Loads the driver. It sets environment variables, so call it before other threads read them.
pub fn load() {
    LazyLock::force(&DRIVER);
}

/// Runs once, and again until `period` is over. Gives `dst` and the fastest time.
pub fn run(module: &[u32], dispatch: &Dispatch, period: Duration) -> (Vec<u32>, Duration) {
    let driver = DRIVER.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let Driver { ref library, device, context, queue } = *driver;
    let (mut status, mut dst, name) = (0, vec![0u32; dispatch.dst_words], super::first_entry_name(module));
    unsafe {
        let program = call!(library, clCreateProgramWithIL(context => Handle, module.as_ptr() => *const u32, 4 * module.len() => usize, &mut status => &mut i32) -> Handle);
        assert_eq!(status, 0, "PoCL does not take the module");
        if call!(library, clBuildProgram(program => Handle, 1 => u32, &device => &Handle, null() => *const c_char, null_mut() => Handle, null_mut() => Handle) -> i32)
            != 0
        {
            let mut log = vec![0u8; 1 << 16];
            call!(library, clGetProgramBuildInfo(program => Handle, device => Handle, BUILD_LOG => u32, log.len() => usize, log.as_mut_ptr() => *mut u8, null_mut() => Handle) -> i32);
            panic!("PoCL cannot build the module: {}", String::from_utf8_lossy(&log).trim_end_matches('\0'));
        }
        let kernel = call!(library, clCreateKernel(program => Handle, name.as_ptr() => *const c_char, &mut status => &mut i32) -> Handle);
        assert_eq!(status, 0, "no such kernel");
        let buffers = [&dispatch.src, &dst, &super::table()].map(|words| {
            call!(library, clCreateBuffer(context => Handle, COPY_HOST_POINTER => u64, 4 * words.len() => usize, words.as_ptr() => *const u32, &mut status => &mut i32) -> Handle)
        });
        for (position, buffer) in (0..).zip(&buffers) {
            assert_eq!(
                call!(library, clSetKernelArg(kernel => Handle, position => u32, size_of::<Handle>() => usize, buffer => &Handle) -> i32),
                0
            );
        }
        let (local, global) = (dispatch.group_size, dispatch.group_size * dispatch.groups as usize);
        let once = || {
            let start = Instant::now();
            let status = call!(library, clEnqueueNDRangeKernel(queue => Handle, kernel => Handle, 1 => u32, null_mut() => Handle, &global => &usize, &local => &usize, 0 => u32, null_mut() => Handle, null_mut() => Handle) -> i32);
            assert_eq!((status, call!(library, clFinish(queue => Handle) -> i32)), (0, 0));
            start.elapsed()
        };
        let fastest = super::fastest(period, once);
        let status = call!(library, clEnqueueReadBuffer(queue => Handle, buffers[1] => Handle, 1 => u32, 0 => usize, 4 * dst.len() => usize, dst.as_mut_ptr() => *mut u32, 0 => u32, null_mut() => Handle, null_mut() => Handle) -> i32);
        assert_eq!(status, 0);
        for buffer in buffers {
            call!(library, clReleaseMemObject(buffer => Handle) -> i32);
        }
        call!(library, clReleaseKernel(kernel => Handle) -> i32);
        call!(library, clReleaseProgram(program => Handle) -> i32);
        (dst, fastest)
    }
}
