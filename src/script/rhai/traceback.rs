//! Rhai's errors, in the form that Lua's have.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use rhai::EvalAltResult::{self, *};

use super::{State, captured::LOCKED};
use crate::script::Member;

impl State {
    /// `path` is the file in which the outermost call was made.
    pub(super) fn explain(&self, path: &Path, mut error: EvalAltResult) -> anyhow::Error {
        let (mut path, mut frames) = (PathBuf::from(path), Vec::new());
        let message = loop {
            frames.extend(error.take_position().line().map(|line| (path.clone(), line)));
            (path, error) = match error {
                ErrorInFunctionCall(name, _, inner, _) => {
                    (self.definition(&name, 0).map_or(path, |def| def.path.to_path_buf()), *inner)
                }
                ErrorInModule(module, inner, _) => (module.into(), *inner),
                ErrorRuntime(value, _) | ErrorTerminated(value, _) => break value.to_string(),
                ErrorDataTooLarge(..) => break self.script.meter.out_of_memory().to_string(),
                ErrorFunctionNotFound(ref name, _) | ErrorVariableNotFound(ref name, _) => {
                    break unknown_member(name).unwrap_or_else(|| error.to_string());
                }
                ErrorDataRace(..) => break format!("{error}; {LOCKED}"),
                other => break other.to_string(),
            };
        };
        frames.reverse();
        anyhow!(self.script.sources.explain(&message, frames))
    }
}

/// What is wrong with such as `pi::ui::notfy (string)`, if `pi` has no such member.
fn unknown_member(signature: &str) -> Option<String> {
    let is_namespace = |name| matches!(Member::find("", name), Ok(Member::Namespace));
    if signature == "pi" || signature.strip_prefix("pi::").is_some_and(is_namespace) {
        return Some(format!("{signature} is a module, so :: follows it and not a dot, as in pi::ui::notify"));
    }
    let name = signature.strip_prefix("pi::")?.split([' ', '(']).next()?;
    let mut prefix = String::new();
    for key in name.split("::") {
        if let Err(error) = Member::find(&prefix, key) {
            return Some(error.to_string().replace('.', "::"));
        }
        prefix = format!("{prefix}{key}.");
    }
    None
}
