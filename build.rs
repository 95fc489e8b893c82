//! Lists the files that ship inside the binary, for `config::bundled`, and lays a release binary out for start-up.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const FOLDERS: [&str; 5] = ["docs", "prompts", "scripts", "skills", "themes"];
const TEXT: [&str; 5] = ["json", "lua", "md", "rhai", "toml"];

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            continue;
        } else if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|found| TEXT.iter().any(|text| found == *text)) {
            files.push(path);
        }
    }
    Ok(())
}

/// Whether a program that is linked as ours will be, and with these arguments, then runs.
fn links(out: &Path, args: &[String]) -> Option<bool> {
    let (source, program) = (out.join("probe.rs"), out.join("probe"));
    fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(args.iter().map(|arg| format!("-Clink-arg={arg}"))).arg(source).arg("-o").arg(&program);
    Some(rustc.output().ok()?.status.success() && Command::new(program).output().ok()?.status.success())
}

/// The kernel maps code in large pieces, so the eighth of it that start-up runs would bring in more than half, were it
/// not in one place. Packed relocations spare another megabyte.
fn lay_out(out: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed=data/startup.ld");
    let order = format!("-T{}", fs::canonicalize("data/startup.ld")?.display());
    // Only lld knows the second argument, and GNU ld would take many minutes over the script.
    for args in [&[order, "-Wl,--no-call-graph-profile-sort".into()][..], &["-Wl,-z,pack-relative-relocs".into()]] {
        if links(out, args) == Some(true) {
            args.iter().for_each(|arg| println!("cargo::rustc-link-arg-bins={arg}"));
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") && env::var("TARGET") == env::var("HOST") {
        lay_out(&out)?;
    }
    let mut files = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        collect(Path::new(folder), &mut files)?;
    }
    files.sort();
    let row = |path| format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
    let table = format!("&[{}]", files.iter().map(row).collect::<String>());
    fs::write(out.join("bundled.rs"), table)
}
