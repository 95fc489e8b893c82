//! Each kind of entry on the page.

use super::{
    markup::{Markup, Text, image},
    steps::{self, Step},
};
use crate::{
    chat::{Assistant, BashExecution, Content, Message, StopReason, System, ToolCall, ToolResult},
    session::{Body, Digest, Kind, Snapshot, Spent, grouped, outline::subject},
    ui::diff,
};

pub(super) struct Blocks<'a> {
    pub snapshot: &'a Snapshot,
    pub markup: Markup,
    /// For tools' output, which would otherwise use up the highlighting that answers and diffs deserve.
    pub output: Markup,
}

impl Blocks<'_> {
    /// Empty for an entry that means nothing to a reader.
    pub fn step(&self, step: &Step) -> String {
        let entry = &self.snapshot.entries[step.at];
        let (class, html) = match step.message.as_deref() {
            Some(Message::User(user)) => {
                let when = steps::when(entry.timestamp());
                ("user", format!("<header>User<time>{when}</time></header>{}", plain(&user.content)))
            }
            Some(Message::Assistant(answer)) => ("answer", self.answer(answer, step)),
            Some(Message::ToolResult(result)) => {
                let call = ToolCall {
                    name: result.tool_name.clone(),
                    arguments: serde_json::json!({}),
                    ..ToolCall::default()
                };
                ("answer", self.call(&call, Some(result)))
            }
            Some(Message::BashExecution(run)) => ("answer", self.shell(run)),
            Some(Message::System(system)) => ("aside", self.system(system)),
            Some(Message::Custom(custom)) => {
                let open = if custom.display { " open" } else { "" };
                let name = Text(&custom.custom_type);
                (
                    "aside",
                    format!(
                        "<details{open}><summary>From a script: {name}</summary>{}</details>",
                        plain(&custom.content)
                    ),
                )
            }
            Some(Message::CompactionSummary(past)) => {
                let title = format!("Compacted from {} tokens", grouped(past.tokens_before));
                ("aside", self.summary(&title, &past.summary, &step.body))
            }
            Some(Message::BranchSummary(left)) => {
                ("aside", self.summary("Summary of another branch", &left.summary, &step.body))
            }
            _ if matches!(entry.kind(), Kind::ModelChange | Kind::ThinkingLevelChange | Kind::ContextEdit) => {
                let Digest { tag, text, .. } = Digest::of(entry);
                ("note", format!("{}: {}", Text(&tag), Text(&text)))
            }
            _ => ("note", String::new()),
        };
        match self.label(step.at) + &*html {
            html if html.is_empty() => html,
            html => format!("<article class=\"{class}\" id=\"e{}\">{html}</article>\n", step.at),
        }
    }

    fn label(&self, at: usize) -> String {
        let label = self.snapshot.labels.get(self.snapshot.entries[at].id());
        label.map(|label| format!(r#"<b class="label">{}</b>"#, Text(&label.text))).unwrap_or_default()
    }

    fn answer(&self, answer: &Assistant, step: &Step) -> String {
        let mut html = String::new();
        for block in &answer.content {
            html += &*match block {
                Content::Text { text, .. } => self.markup.markdown(text),
                Content::Thinking { thinking, redacted: false, .. } if !thinking.trim().is_empty() => {
                    let thinking = self.markup.markdown(thinking);
                    format!(r#"<details class="thinking"><summary>Thinking</summary>{thinking}</details>"#)
                }
                Content::ToolCall(call) => match step.result(call) {
                    Some((at, result)) => {
                        format!(r#"<div id="e{at}">{}{}</div>"#, self.label(*at), self.call(call, Some(result)))
                    }
                    None => self.call(call, None),
                },
                Content::Image(picture) => image(picture),
                _ => continue,
            };
        }
        let trouble = match answer.stop_reason {
            StopReason::Aborted => Some("Aborted"),
            StopReason::Error => Some(answer.error_message.as_deref().unwrap_or("The request failed")),
            StopReason::Length => Some("Cut off at the length limit"),
            _ => None,
        };
        html.extend(trouble.map(|trouble| format!(r#"<p class="plain removed">{}</p>"#, Text(trouble))));
        let usage = answer.usage;
        let mut facts = vec![answer.model.clone()];
        facts.extend(
            (usage.output > 0).then(|| format!("{} in, {} out", grouped(usage.prompt_tokens()), grouped(usage.output))),
        );
        facts.extend((usage.cost.total > 0.0).then(|| Spent::from(usage).to_string()));
        format!("{html}<footer>{}</footer>", Text(&facts.join(" · ")))
    }

    /// Changes and failures start open.
    fn call(&self, call: &ToolCall, result: Option<&ToolResult>) -> String {
        let input = steps::input(call, result).map(|(text, language)| self.markup.code(&text, language));
        let mut body = input.unwrap_or_default();
        let (mut state, mut badge) = ("", String::new());
        match (result, result.and_then(steps::patch)) {
            (_, Some(patch)) => {
                let lines = diff::parse(&patch);
                let count = |kind| lines.iter().filter(|line| line.kind == kind).count();
                let (added, removed) = (count(diff::Kind::Added), count(diff::Kind::Removed));
                badge = format!(r#"<span class="added">+{added}</span> <span class="removed">−{removed}</span>"#);
                body += &*self.markup.diff(&lines, call.arguments["path"].as_str().unwrap_or_default());
                state = " open";
            }
            (Some(result), _) => {
                for block in &result.content {
                    body += &*match block {
                        Content::Text { text, .. } => self.output.code(text, steps::output_language(call, result)),
                        Content::Image(picture) => image(picture),
                        _ => continue,
                    };
                }
                if result.is_error {
                    (state, badge) = (" open data-failed", "failed".into());
                }
            }
            (None, _) => badge = "no result".into(),
        }
        card(&call.name, &subject(call), &badge, state, &body)
    }

    fn shell(&self, run: &BashExecution) -> String {
        let (state, badge) = match run.exit_code {
            _ if run.cancelled => (" open", "stopped".into()),
            Some(code) if code != 0 => (" open data-failed", format!("status {code}")),
            _ => (" open", String::new()),
        };
        let body = self.markup.code(&run.command, "bash") + &*self.markup.code(&run.output, "");
        card(if run.exclude_from_context { "!!" } else { "!" }, &run.command, &badge, state, &body)
    }

    fn system(&self, system: &System) -> String {
        let part = |name: &str, text: &str| format!(r#"<h4>{}</h4><p class="plain">{}</p>"#, Text(name), Text(text));
        let content = system.content.as_str().filter(|text| !text.is_empty()).map(|text| part("prompt", text));
        let sections = system.sections.iter().map(|(name, text)| part(name, text.as_str().unwrap_or("(removed)")));
        let added = system.tools_added.iter().map(|tool| part(&format!("tool: {}", tool.name), &tool.description));
        let removed = system.tools_removed.iter().filter_map(|tool| tool["name"].as_str());
        let removed = removed.map(|name| part(&format!("tool: {name}"), "(removed)"));
        let parts: String = content.into_iter().chain(sections).chain(added).chain(removed).collect();
        format!("<details><summary>System prompt and tools</summary>{parts}</details>")
    }

    fn summary(&self, title: &str, text: &str, body: &Body) -> String {
        let spent = Spent::from(body.usage().unwrap_or_default()).to_string();
        format!(
            "<details><summary>{title}<small>{}</small></summary>{}</details>",
            Text(&spent),
            self.markup.markdown(text)
        )
    }
}

/// `badge`, `attributes` and `body` are HTML.
fn card(name: &str, subject: &str, badge: &str, attributes: &str, body: &str) -> String {
    let summary = format!("<b>{}</b><code>{}</code><small>{badge}</small>", Text(name), Text(subject));
    format!(r#"<details class="tool"{attributes}><summary>{summary}</summary>{body}</details>"#)
}

/// Text exactly as it was typed.
fn plain(content: &[Content]) -> String {
    let block = |block: &Content| match block {
        Content::Text { text, .. } => Some(format!(r#"<p class="plain">{}</p>"#, Text(text.trim_end()))),
        Content::Image(picture) => Some(image(picture)),
        _ => None,
    };
    content.iter().filter_map(block).collect()
}
