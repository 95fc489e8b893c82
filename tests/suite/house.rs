//! The shape of the repository.

use std::path::{Path, PathBuf};

use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files with this extension in or below `path`, each with its text.
fn files(path: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = ignore::Walk::new(root().join(path)).map(|entry| entry.unwrap().into_path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
    wanted.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn each_module_uses_only_those_above_it_in_the_architecture_page() {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let modules: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert_eq!(modules.len(), root().join("src").read_dir().unwrap().flatten().filter(|it| it.path().is_dir()).count());
    for (at, module) in modules.iter().enumerate().take(modules.len() - 1) {
        let later = modules[at + 1..].join("|");
        // As `crate::name`, or as one of the names in `use crate::{...}` on one line or on several.
        let used = Regex::new(&format!(
            r"crate::({later})\b|crate::\{{(.*, )?({later})::|crate::\{{\n(    .*\n)*    ({later})\b"
        ));
        let used = used.unwrap();
        for (path, text) in files(&format!("src/{module}"), "rs") {
            assert_eq!(used.find(&text).map(|found| found.as_str()), None, "{}", path.display());
        }
    }
}

#[test]
fn each_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', '/', ',', '.'], "")
    };
    let mut broken = Vec::new();
    for (path, text) in [files("docs", "md"), files("README.md", "md")].concat() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has = |wanted: &str| {
                let page = std::fs::read_to_string(&target).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists() || found.get(2).is_some_and(|heading| !has(heading.as_str())) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
