//! The agent's events, as changes to the document.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    sync::Arc,
    time::Instant,
};

use serde_json::json;

use super::{
    document::Document,
    item::{Call, Item, Prose, Stage},
};
use crate::{
    agent::{Event, Reason},
    chat::{Assistant, BashExecution, Content, Delta, Message, ToolOutput, ToolResult},
    ui::Level,
};

/// The blocks that may still change.
#[derive(Default)]
pub struct Live {
    /// Of the answer that is streaming, by content index.
    parts: BTreeMap<usize, usize>,
    /// By the id of a call whose result is not stored yet.
    calls: HashMap<String, usize>,
    /// The user's commands that are running, oldest first.
    shells: Vec<(String, usize)>,
}

impl Live {
    /// The blocks that may show a running clock.
    pub fn unfinished(&self) -> impl Iterator<Item = usize> {
        self.calls.values().copied().chain(self.shells.iter().map(|(_, at)| *at))
    }

    pub fn event(&mut self, event: &Event, document: &mut Document) {
        match event {
            Event::MessageUpdate { delta, .. } => self.delta(delta, document),
            Event::MessageEnd { message } => self.message(message, document),
            // A script's own calls are not in the session, and do not show.
            Event::ToolExecutionStart { call, .. } => {
                let at = self.calls.get(&call.tool_call_id).copied();
                change_call(at, document, |call| call.stage = Stage::Running(Instant::now()));
            }
            Event::ToolExecutionUpdate { call, partial_result, .. } => {
                let at = self.calls.get(&call.tool_call_id).copied();
                change_call(at, document, |call| call.result = Some(result(partial_result, None)));
            }
            Event::ToolExecutionEnd { call, result: output, duration_ms, .. } => {
                change_call(self.calls.get(&call.tool_call_id).copied(), document, |call| {
                    (call.stage, call.result) = (Stage::Over, Some(result(output, *duration_ms)));
                });
            }
            Event::AgentSettled { .. } => {
                self.calls.drain().for_each(|(_, at)| change_call(Some(at), document, |call| call.stage = Stage::Over));
            }
            Event::ShellStart { command, exclude_from_context } => {
                let (command, exclude_from_context) = (command.clone(), *exclude_from_context);
                let run = BashExecution { command, exclude_from_context, ..BashExecution::default() };
                self.shells.push((run.command.clone(), document.push(Item::Shell(run, Some(Instant::now())))));
            }
            Event::ShellUpdate { command, output } => {
                let running = self.shells.iter().rfind(|(other, _)| other == command);
                if let Some(Item::Shell(run, _)) = running.map(|(_, at)| document.change(*at)) {
                    run.output.clone_from(output);
                }
            }
            Event::ShellEnd { message } if let Message::BashExecution(run) = &**message => {
                let running = self.shells.iter().position(|(command, _)| *command == run.command);
                let at = running.map_or_else(|| document.push(Item::NOTHING), |at| self.shells.remove(at).1);
                *document.change(at) = Item::of_message(message);
            }
            Event::EntryAppended { entry } => _ = document.push(Item::of_entry(entry)),
            Event::CompactionEnd { result: Some(done), .. } => {
                document.push(Item::compaction(&done.summary, done.tokens_before));
            }
            // Whoever asks for a compaction is told of its failure.
            Event::CompactionEnd { reason, error_message: Some(error), .. } if *reason != Reason::Manual => {
                document.push(Item::Notice(Level::Error, format!("Compaction failed: {error}")));
            }
            _ => {}
        }
    }

    fn delta(&mut self, delta: &Delta, document: &mut Document) {
        let prose = |is_thinking| Item::Prose(Prose { text: String::new(), is_thinking, is_streaming: true });
        let (index, item) = match delta {
            Delta::TextStart { content_index } => (content_index, prose(false)),
            Delta::ThinkingStart { content_index } => (content_index, prose(true)),
            Delta::ToolcallStart { content_index, tool_name, .. } => {
                (content_index, Item::Call(Call::new(tool_name, json!({}), Stage::Streaming(Default::default()))))
            }
            Delta::TextDelta { content_index, delta }
            | Delta::ThinkingDelta { content_index, delta }
            | Delta::ToolcallDelta { content_index, delta } => {
                return match self.parts.get(content_index).map(|at| document.change(*at)) {
                    Some(Item::Prose(prose)) => prose.text.push_str(delta),
                    Some(Item::Call(Call { args, stage: Stage::Streaming(partial), .. })) => partial.feed(delta, args),
                    _ => {}
                };
            }
            Delta::TextEnd { content_index, .. } | Delta::ThinkingEnd { content_index, .. } => {
                if let Some(Item::Prose(prose)) = self.parts.get(content_index).map(|at| document.change(*at)) {
                    prose.is_streaming = false;
                }
                return;
            }
            Delta::ToolcallEnd { content_index, tool_call } => {
                let at = self.parts.get(content_index).copied();
                return change_call(at, document, |call| call.complete(tool_call, true));
            }
        };
        self.parts.insert(*index, document.push(item));
    }

    fn message(&mut self, message: &Arc<Message>, document: &mut Document) {
        match &**message {
            Message::Assistant(answer) => self.answer(answer, document),
            Message::ToolResult(result) => change_call(self.calls.remove(&result.tool_call_id), document, |call| {
                (call.stage, call.result) = (Stage::Over, Some(message.clone()));
            }),
            // It has had events of its own.
            Message::BashExecution(_) => {}
            _ => _ = document.push(Item::of_message(message)),
        }
    }

    /// Puts the stored answer in place of what streamed, from which a script may have made it differ.
    fn answer(&mut self, answer: &Assistant, document: &mut Document) {
        let mut streamed = mem::take(&mut self.parts).into_values();
        for part in &answer.content {
            let at = streamed.next().unwrap_or_else(|| document.push(Item::NOTHING));
            match (part, document.item(at)) {
                (Content::ToolCall(stored), Item::Call(_)) => {
                    change_call(Some(at), document, |call| call.complete(stored, !answer.failed()));
                }
                (Content::Text { text, .. }, Item::Prose(shown)) if shown.is_answer(text) => {}
                _ => *document.change(at) = Item::of_part(part, !answer.failed()),
            }
            if let Content::ToolCall(call) = part {
                self.calls.insert(call.id.clone(), at);
            }
        }
        streamed.for_each(|at| *document.change(at) = Item::NOTHING);
        if let Some(ending) = Item::of_ending(answer) {
            document.push(ending);
        }
    }
}

fn change_call(at: Option<usize>, document: &mut Document, change: impl FnOnce(&mut Call)) {
    if let Some(Item::Call(call)) = at.map(|at| document.change(at)) {
        change(call);
    }
}

fn result(output: &ToolOutput, duration_ms: Option<u64>) -> Arc<Message> {
    let ToolOutput { content, details, is_error, .. } = output.clone();
    Arc::new(Message::ToolResult(ToolResult { content, details, is_error, duration_ms, ..ToolResult::default() }))
}
