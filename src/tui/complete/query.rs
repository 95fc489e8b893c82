//! What the text before the caret asks to have completed.

use crate::tui::{
    editor::Editor,
    screens::{self, Env},
};

/// No longer word is completed, so a key costs the same in a text of any length.
const LONGEST: usize = 1024;

#[derive(PartialEq)]
pub enum Kind {
    Command,
    /// Of the command of this name.
    Argument(String),
    File,
    Path,
    /// A word that begins with this trigger.
    Script(String),
}

#[derive(PartialEq)]
pub struct Query {
    pub kind: Kind,
    /// Without its trigger or quote.
    pub word: String,
    /// The bytes before the caret that a completion replaces.
    pub typed: usize,
}

impl Query {
    /// With `or_path`, any other word is taken for a path.
    pub fn of(editor: &Editor, env: &Env, or_path: bool) -> Option<Self> {
        let (before, registry) = (editor.before_caret(), env.agent.registry());
        let query = |kind, word: &str, typed: &str| Some(Self { kind, word: word.into(), typed: typed.len() });
        let line = before.strip_prefix('/').filter(|line| line.len() < LONGEST && !line.contains('\n'));
        if let Some(name) = line.filter(|line| !line.contains([' ', '/'])) {
            return query(Kind::Command, name, before);
        }

        let typed = last_word(before)?;
        let is_shell = editor.starts_with("!");
        let triggers = registry.each(|it| &it.completers).map(|(_, completer)| &completer.trigger);
        let trigger = triggers.filter(|it| !it.is_empty() && typed.starts_with(*it)).max_by_key(|it| it.len());
        if let Some(trigger) = trigger.filter(|_| !is_shell) {
            return query(Kind::Script(trigger.clone()), &typed[trigger.len()..], typed);
        }
        if let Some(word) = typed.strip_prefix('@') {
            return query(Kind::File, word.trim_start_matches('"'), typed);
        }
        if let Some((name, argument)) = line.and_then(|line| line.split_once(' ')) {
            let completes = match registry.command(name) {
                Some(command) => command.complete.is_some(),
                None => screens::find(name).is_some_and(|command| command.complete.is_some()),
            };
            if completes {
                return query(Kind::Argument(name.into()), argument.trim_start(), argument.trim_start());
            }
        }
        let typed = if is_shell { typed.trim_start_matches('!') } else { typed };
        query(Kind::Path, typed.trim_start_matches('"'), typed).filter(|_| or_path && !before.is_empty())
    }
}

/// A word runs back to a space or a bracket, or to a quote that is still open.
fn last_word(before: &str) -> Option<&str> {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST))..];
    let line = near.rsplit('\n').next()?;
    let start = |text: &str| text.trim_end_matches(|char: char| !char.is_whitespace() && !"(`'=".contains(char)).len();
    // Only a folder's completion leaves a quote open, so what follows it has a slash.
    let quote = line.rfind('"').filter(|at| line.matches('"').count() % 2 == 1 && line[*at..].contains('/'));
    Some(&line[start(&line[..quote.unwrap_or(line.len())])..]).filter(|word| word.len() < LONGEST)
}
