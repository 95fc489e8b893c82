//! The scripts that the configuration calls for, and what the user should hear about those that are passed over.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::config::{Config, Kind, NOT_TRUSTED, Problem, bundled};

/// How many files one warning names.
const MAX_NAMED: usize = 5;

pub struct Found {
    pub path: PathBuf,
    /// It was asked for by name, and cannot be had.
    pub problem: Option<Problem>,
}

pub struct Findings {
    pub scripts: Vec<Found>,
    pub warnings: Vec<String>,
    pub watched: Vec<PathBuf>,
}

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["lua", "rhai"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

impl Findings {
    /// A script that is named and missing may be a guard, so it counts as one that failed to load, if `is_awaited`.
    pub fn of(config: &Config, is_awaited: impl Fn(&Path) -> bool) -> Self {
        let (resources, dirs) = (config.resources(Kind::Extensions), &config.dirs);
        let mut scripts: Vec<_> =
            resources.found.into_iter().map(|it| Found { path: it.path, problem: None }).collect();
        let mut warnings = Vec::new();
        for problem in resources.problems {
            let path = &problem.path;
            let is_flag = config.flags.extensions.iter().any(|entry| dirs.expand(entry, &dirs.cwd) == *path);
            let is_ours = is_flag || is_script(path) || path.to_string_lossy().starts_with(bundled::PREFIX);
            if !is_ours || !is_awaited(path) {
                warnings.push(problem.to_string());
            } else if scripts.iter().all(|found| found.path != *path) {
                scripts.push(Found { path: path.clone(), problem: Some(problem) });
            }
        }
        // The front ends speak of trust themselves.
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for problem in resources.skipped.into_iter().filter(|problem| problem.message != NOT_TRUSTED) {
            by_reason.entry(problem.message).or_default().push(dirs.shorten(&problem.path));
        }
        for (reason, mut paths) in by_reason {
            let more = paths.split_off(paths.len().min(MAX_NAMED)).len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            warnings.push(format!("passed over {}{more}: {reason}", paths.join(", ")));
        }
        Self { scripts, warnings, watched: resources.watched }
    }
}
