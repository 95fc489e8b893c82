//! The shape of the tree, and each entry in a line, for `/tree` and the exported page.

use serde_json::Value;

use super::{Body, Entry, Kind, Snapshot};
use crate::chat::{Content, Message, ToolCall, Usage};

/// More than a wide terminal shows.
const LINE_LIMIT: usize = 240;
/// How many entries before its result a call is looked for.
const CALL_REACH: usize = 256;

/// A stretch of the tree without a fork.
pub struct Run {
    /// Positions in the snapshot; never empty.
    pub entries: Vec<usize>,
    /// The run that it follows.
    pub parent: Option<usize>,
    /// How many side branches lead to it.
    pub depth: usize,
    /// Of the runs that follow a fork, all but one are side branches.
    pub is_side: bool,
    /// Whether it is one of several that follow a fork, or one of several roots.
    pub has_siblings: bool,
}

impl Snapshot {
    /// The entries that `keep` accepts, as runs in reading order: at each fork come the side branches, and then the
    /// one that carries the line on. That is the one with the leaf, or else the largest, so depths stay small.
    pub fn runs(&self, keep: impl Fn(usize) -> bool) -> Vec<Run> {
        let count = self.entries.len();
        let mut weights = self.totals(|_| 1_usize);
        self.branch().into_iter().for_each(|at| weights[at] += count);

        // Children as linked lists, youngest first; the roots are the children of `count`.
        let (mut youngest, mut elder) = (vec![None; count + 1], vec![None; count]);
        let mut nearest_kept = Vec::with_capacity(count);
        for at in 0..count {
            let above = self.parents[at].map_or(count, |parent| nearest_kept[parent]);
            nearest_kept.push(if keep(at) { at } else { above });
            if nearest_kept[at] == at {
                elder[at] = youngest[above].replace(at);
            }
        }

        let followers = |at: usize, parent: Option<usize>, depth: usize| {
            let children: Vec<usize> = std::iter::successors(youngest[at], |&child| elder[child]).collect();
            let heir = children.iter().copied().max_by_key(|&child| (weights[child], child));
            let has_siblings = children.len() > 1;
            let sides = children.into_iter().filter(move |&child| Some(child) != heir).map(|child| (child, true));
            heir.map(|heir| (heir, false)).into_iter().chain(sides).map(move |(first, is_side)| Run {
                entries: vec![first],
                parent,
                depth: depth + usize::from(is_side),
                is_side,
                has_siblings,
            })
        };
        let mut runs = Vec::new();
        let mut stack: Vec<Run> = followers(count, None, 0).collect();
        while let Some(mut run) = stack.pop() {
            let mut last = run.entries[0];
            while let Some(only) = youngest[last].filter(|&child| elder[child].is_none()) {
                run.entries.push(only);
                last = only;
            }
            stack.extend(followers(last, Some(runs.len()), run.depth));
            runs.push(run);
        }
        runs
    }

    /// The call that the result at `at` answers, whose id is `id`.
    pub fn call(&self, at: usize, id: &str) -> Option<ToolCall> {
        let before = std::iter::successors(self.parents[at], |&at| self.parents[at]).take(CALL_REACH);
        let answer = before.map(|at| &self.entries[at]).find(|entry| entry.kind() == Kind::Assistant)?;
        answer.peek_message()?.as_assistant()?.tool_calls().find(|call| call.id == id).cloned()
    }

    /// For each entry, the sum of `value` over it and all that descend from it.
    pub fn totals<T: Copy + std::ops::AddAssign>(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        let mut totals: Vec<T> = (0..self.entries.len()).map(value).collect();
        for (at, parent) in self.parents.iter().enumerate().rev() {
            if let Some(parent) = *parent {
                let total = totals[at];
                totals[parent] += total;
            }
        }
        totals
    }
}

/// What was spent, in the two figures that an outline shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    dollars: f64,
    tokens: u64,
}

impl From<Usage> for Spent {
    fn from(usage: Usage) -> Self {
        Self { dollars: usage.cost.total, tokens: usage.prompt_tokens().saturating_add(usage.output) }
    }
}

impl std::ops::AddAssign for Spent {
    fn add_assign(&mut self, other: Self) {
        self.dollars += other.dollars;
        self.tokens = self.tokens.saturating_add(other.tokens);
    }
}

/// The price, or the tokens where the model has none; nothing if nothing was spent.
impl std::fmt::Display for Spent {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.dollars, self.tokens) {
            (1.0.., _) => write!(f, "${:.2}", self.dollars),
            (0.0005.., _) => write!(f, "${:.3}", self.dollars),
            (dollars, _) if dollars > 0.0 => f.write_str("<$0.001"),
            (_, 0) => Ok(()),
            (_, tokens) => write!(f, "{} tokens", grouped(tokens)),
        }
    }
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// An entry in one line.
#[derive(Clone, Debug, Default)]
pub struct Digest {
    /// Who or what: `user`, `assistant`, a tool's name, `compaction`.
    pub tag: String,
    pub text: String,
    pub spent: Spent,
    pub failed: bool,
    /// The id and the line of each tool call of an answer.
    pub calls: Vec<(String, String)>,
    /// The call that a result answers.
    pub answers: Option<String>,
}

impl Digest {
    pub fn of(entry: &Entry) -> Self {
        Self::with(entry, one_line)
    }

    /// With all of the entry's text, as it was written.
    pub fn whole(entry: &Entry) -> Self {
        Self::with(entry, str::to_owned)
    }

    fn with(entry: &Entry, shape: fn(&str) -> String) -> Self {
        let body = entry.peek();
        let line = |tag: &str, text: &str| Self { tag: tag.into(), text: shape(text), ..Self::default() };
        let digest = match &body {
            Body::Message { message } => match &**message {
                Message::Assistant(answer) => {
                    let error = answer.failed().then(|| answer.error_message.as_deref().unwrap_or("aborted"));
                    let text = message.text();
                    let text = error.filter(|_| text.trim().is_empty()).unwrap_or(&text);
                    let calls = answer.tool_calls().map(|call| (call.id.clone(), subject(call))).collect();
                    Self { failed: answer.failed(), calls, ..line("assistant", text) }
                }
                Message::ToolResult(result) => {
                    let answers = Some(result.tool_call_id.clone());
                    Self { failed: result.is_error, answers, ..line(&result.tool_name, &message.text()) }
                }
                Message::User(user) => line("user", &words(&user.content)),
                Message::BashExecution(run) => line("shell", &run.command),
                Message::Custom(custom) => line(&custom.custom_type, &message.text()),
                Message::System(_) => line("system", "the prompt or the tools changed"),
                _ => line("message", &message.text()),
            },
            Body::CustomMessage { custom_type, content, .. } => line(custom_type, &words(content)),
            Body::Compaction { summary, .. } => line("compaction", summary),
            Body::BranchSummary { summary, .. } => line("branch summary", summary),
            Body::ModelChange { provider, model_id } => line("model", &format!("{provider}/{model_id}")),
            Body::ThinkingLevelChange { thinking_level } => line("thinking", thinking_level.into()),
            Body::ContextEdit { replacement: None, .. } => line("context edit", "a message is left out"),
            Body::ContextEdit { replacement: Some(content), .. } => line("context edit", &words(content)),
            Body::Usage { kind, .. } => line("usage", kind),
            Body::Custom { custom_type, .. } => line("custom", custom_type),
            Body::Label { label, .. } => line("label", label.as_deref().unwrap_or("cleared")),
            Body::SessionInfo { name } => line("name", name.as_deref().unwrap_or("cleared")),
            Body::Unknown => line("unknown", "an entry that this version cannot read"),
        };
        Self { spent: body.usage().unwrap_or_default().into(), ..digest }
    }
}

fn words(content: &[Content]) -> String {
    let text = crate::chat::text_of(content);
    let is_picture = text.trim().is_empty() && content.iter().any(|block| matches!(block, Content::Image(_)));
    if is_picture { "[image]".into() } else { text.into() }
}

/// What a call is about: its command, pattern or path, or else all its arguments.
pub fn subject(call: &ToolCall) -> String {
    let named: Vec<_> = ["command", "pattern", "path"].iter().filter_map(|key| call.arguments[key].as_str()).collect();
    match &call.arguments {
        _ if !named.is_empty() => one_line(&named.join(" ")),
        Value::Object(arguments) if arguments.is_empty() => String::new(),
        arguments => one_line(&arguments.to_string()),
    }
}

/// The start of a text, with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    let text = text.trim_start();
    let start = &text[..text.floor_char_boundary(LINE_LIMIT)];
    let mut line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    line.extend((start.len() < text.trim_end().len()).then_some('…'));
    line
}
