//! Links the command for speed on GNU/Linux, in each way that the installed toolchain proves able to.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=SPIRV_STOW_PLAIN_LINK");
    #[cfg(all(feature = "cli", feature = "bundled", target_os = "linux", target_env = "gnu"))]
    link::tune().expect("the build directory is writable");
}

#[cfg(all(feature = "cli", feature = "bundled", target_os = "linux", target_env = "gnu"))]
mod link {
    use std::env::var;
    use std::path::Path;
    use std::process::Command;
    use std::{fs, io};

    /// rustc asks for these as shared libraries. Linker scripts of the same names answer with archives.
    const ARCHIVES: [(&str, &str); 4] = [
        ("stdc++", "-l:libstdc++.a"),
        ("gcc_s", "-l:libgcc_eh.a -l:libgcc.a"),
        ("m", "-l:libm.a"),
        ("c", "-l:libc.a -l:libgcc_eh.a -l:libgcc.a"),
    ];

    pub fn tune() -> io::Result<()> {
        let Ok(out) = var("OUT_DIR") else { return Ok(()) };
        if var("HOST") != var("TARGET") || var("SPIRV_STOW_PLAIN_LINK").is_ok() {
            return Ok(());
        }
        std::env::set_current_dir(&out)?;
        fs::write("probe.cpp", "#include <sstream>\nint main() { return std::stringstream().bad(); }\n")?;
        for (name, archives) in ARCHIVES {
            fs::write(format!("lib{name}.so"), format!("GROUP({archives})\n"))?;
        }
        let Ok(objects) = cc::Build::new().cpp(true).file("probe.cpp").try_compile_intermediates() else {
            return Ok(());
        };
        // Loading shared libraries and relocating take a fifth of a small module's run.
        let mut wishes = vec![vec!["-static".into(), "-no-pie".into(), format!("-L{out}")]];
        if var("PROFILE").is_ok_and(|profile| profile == "release") {
            // GNU ld, unlike lld, acts on the `-flto` in `.cargo/config.toml`, and that takes a while.
            wishes.push(vec!["-fuse-ld=bfd".into(), "-flto=auto".into()]);
        }
        let mut granted = Vec::new();
        for wish in wishes {
            if gives_working_program(&objects[0], &[&granted[..], &wish].concat()) {
                granted.extend(wish);
            }
        }
        granted.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
        Ok(())
    }

    fn gives_working_program(object: &Path, arguments: &[String]) -> bool {
        let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
        let mut linker = Command::new(var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into()));
        linker.arg(object).args("-o probe -pie -nodefaultlibs -Wl,-Bdynamic -lstdc++ -lgcc_s -lm -lc".split(' '));
        succeeds(linker.args(arguments)) && succeeds(&mut Command::new("./probe"))
    }
}
