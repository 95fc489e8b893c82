//! Lua's errors, with whole paths and only the script's own lines.

use anyhow::anyhow;
use mlua::Error;

use super::State;
use crate::script::function::Bare;

const HEADING: &str = "\nstack traceback:";
const RAISED: &str = "[C]: in function 'error'";

impl State {
    /// What went wrong, followed by Lua's traceback if there is one.
    pub(super) fn message(&self, error: &Error) -> String {
        let text = match error {
            Error::RuntimeError(message) | Error::SyntaxError { message, .. } => message.clone(),
            Error::MemoryError(_) => self.script.meter.out_of_memory().to_string(),
            Error::CallbackError { cause, traceback } => {
                return self.lengthen(format!("{}\n{traceback}", self.message(cause)));
            }
            other => other.to_string(),
        };
        self.lengthen(text)
    }

    fn lengthen(&self, text: String) -> String {
        self.shortened.borrow().iter().fold(text, |text, (short, whole)| text.replace(short, whole))
    }

    pub(super) fn explain(&self, error: Error) -> anyhow::Error {
        let (text, sources) = (self.message(&error), &self.script.sources);
        // An error that was raised again has several tracebacks, of which the first goes deepest.
        let mut parts = text.split(HEADING);
        let (message, traceback) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let places = traceback.lines().filter_map(|line| sources.place_in(line.trim_start()));
        let is_ctx = message.contains("a nil value") && message.ends_with("'ctx')");
        let advised = if is_ctx { &format!("{message}; there is no ctx, and everything hangs on pi") } else { message };
        let explained = sources.explain(advised, places.filter_map(|(path, line)| Some((path, line?))).collect());
        let mut calls = traceback.lines().skip(1).map(str::trim_start);
        let is_raised = calls.next() == Some(RAISED) && calls.next().is_some_and(|caller| sources.is_located(caller));
        if is_raised && !sources.is_located(message) && !message.starts_with("table: 0x") {
            return Bare { message: message.into(), explained }.into();
        }
        anyhow!(explained)
    }
}
