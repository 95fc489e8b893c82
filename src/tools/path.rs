//! Paths as models and users type them.

use std::path::{Path, PathBuf};

use crate::config::Config;

/// The absolute path that a tool takes `typed` to mean. `.` and `..` are worked out; links are not followed.
pub fn resolve_path(config: &Config, cwd: &Path, typed: &str) -> PathBuf {
    // `@` marks a file in a prompt, and models repeat it; but `@types` is a folder's real name.
    let is_real = || Path::new(typed).iter().next().is_some_and(|first| cwd.join(first).symlink_metadata().is_ok());
    let typed = typed.strip_prefix('@').filter(|_| !is_real()).unwrap_or(typed);
    config.dirs.expand(typed, cwd)
}

/// The same on another machine, which alone knows its home folder and works out the dots: a leading `~` stays.
pub(super) fn resolve_elsewhere(cwd: &Path, typed: &str) -> PathBuf {
    let typed = Path::new(typed.strip_prefix('@').unwrap_or(typed));
    if typed.starts_with("~") { typed.into() } else { cwd.join(typed).components().collect() }
}
