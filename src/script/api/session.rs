//! `pi.session`: the tree of entries, and going to another.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::{Area, args::Options, drive::when_idle, fs};
use crate::{
    agent::Navigation,
    script::Cx,
    session::{self, Body, Entry, Item, Kind},
};

pub const AREA: Area = Area {
    title: "Session",
    doc: "Inside a hook or a tool, `create`, `open`, `fork` and `navigate` are put off until the agent is idle, and \
          give nothing.",
    functions: functions! {
        /// Which session this is. One that stays in memory has no `file`.
        "session.info"() -> "{ id: string, cwd: string, file?: string, name?: string, leafId?: string }" = now, info;
        /// The totals of all branches.
        "session.stats"() -> "pi.Stats" = waits, stats;
        /// The entries from the root to the current one.
        "session.branch"("filter?": "pi.EntryFilter") -> "pi.Entry[]" = now, branch;
        /// The entries of all branches, in the order in which they were stored.
        "session.entries"("filter?": "pi.EntryFilter") -> "pi.Entry[]" = now, entries;
        /// One entry of any branch.
        "session.entry"("id": "string") -> "pi.Entry?"
            = now, |cx: &Cx, id: String| Ok(json!(cx.agent.session().get(&id)));
        /// The branch's messages after its last compaction and its edits.
        "session.messages"() -> "pi.Message[]" = now, messages;
        /// Stores data on the branch, and gives the entry's id. The model never gets it.
        "session.append"("custom_type": "string", "data?": "any") -> "string" = now writes, append;
        /// The data last appended under this type: on the current branch, or on that which ends at an entry.
        "session.last"("custom_type": "string", "entry_id?": "string") -> "any" = now, last;
        /// Names the session; an empty name takes the name away.
        "session.set_name"("name": "string") = now writes, set_name;
        /// An entry's bookmark.
        "session.get_label"("id": "string") -> "string?" = now, |cx: &Cx, id: String| Ok(cx.agent.session().label(&id));
        /// Bookmarks an entry, or without a label takes its bookmark away.
        "session.set_label"("id": "string", "label?": "string")
            = now writes, |cx: &Cx, id: String, label| cx.agent.set_label(&id, label);
        /// The saved sessions of the working folder, newest first.
        "session.list"() -> "{ path: string, id: string, modified: integer }[]" = now, list;
        /// Begins a new session. `parent` is a session file to record as its origin.
        "session.create"("options?": "{ parent?: string }") -> "pi.Moved?" = waits writes, create;
        /// Goes on in a saved session.
        "session.open"("path": "string") -> "pi.Moved?" = waits writes, open;
        /// Goes on in a copy of the branch: all of it, or what came before a message of the user's.
        "session.fork"("entry_id?": "string") -> "pi.Moved?" = waits writes, fork;
        /// Goes on from another entry of the tree, as `/tree` does.
        "session.navigate"("entry_id": "string", "options?": "pi.NavigateOptions") -> "pi.Moved?"
            = waits writes, navigate;
    },
    types: types! {
        /// Only the entries asked for are copied into the script.
        Record "pi.EntryFilter" {
            "type?": "pi.EntryType",
            "role?": "pi.Role" => "Messages of this role. Those of `system` record the prompt, and are never sent.",
            "custom_type?": "string" => "Custom entries and messages of this type.",
            "last?": "integer" => "At most this many, from the end.",
        };
        Record "pi.NavigateOptions" {
            "summarize?": "boolean" => "Carries over a summary of the branch that is left.",
            "instructions?": "string" => "For the summary.",
            "label?": "string",
        };
        Open "pi.Moved" {
            "cancelled": "boolean" => "A hook or an abort stopped it.",
            "text?": "string" => "The user's message that was left behind.",
        };
        Open "pi.Stats" {
            "userMessages": "integer",
            "assistantMessages": "integer",
            "toolCalls": "integer",
            "toolResults": "integer",
            "totalMessages": "integer",
            "usage": "pi.Usage",
        };
    },
};

fn info(cx: &Cx) -> Result<Json> {
    let session = cx.agent.session();
    let (file, leaf) = (session.path().map(fs::shown), session.leaf());
    Ok(json!({
        "id": session.id(), "cwd": fs::shown(session.cwd()), "file": file, "name": session.name(),
        "leafId": leaf.as_ref().map(Entry::id),
    }))
}

async fn stats(cx: Cx) -> Result<Json> {
    let stats = cx.agent.stats().await;
    Ok(json!({
        "userMessages": stats.user_messages, "assistantMessages": stats.assistant_messages,
        "toolCalls": stats.tool_calls, "toolResults": stats.tool_results, "totalMessages": stats.total_messages,
        "usage": stats.usage,
    }))
}

fn branch(cx: &Cx, filter: Options) -> Result<Vec<Json>> {
    let entries = cx.agent.session().branch().to_vec();
    select(&entries, filter)
}

fn entries(cx: &Cx, filter: Options) -> Result<Vec<Json>> {
    let entries = cx.agent.session().entries().to_vec();
    select(&entries, filter)
}

fn select(entries: &[Entry], mut filter: Options) -> Result<Vec<Json>> {
    let (kind, custom): (Option<String>, Option<String>) = (filter.take("type")?, filter.take("custom_type")?);
    let role: Option<String> = filter.take("role")?;
    // The index knows the messages, which are most of a session, without their being parsed.
    let takes_messages = custom.is_none() && kind.as_deref().is_none_or(|kind| kind == "message");
    let candidates = entries.iter().rev().filter(|entry| takes_messages || !entry.holds_message());
    let wanted = candidates.map(|entry| json!(entry)).filter(|entry| {
        let tests = [(&kind, &entry["type"]), (&role, &entry["message"]["role"]), (&custom, &entry["customType"])];
        tests.iter().all(|(wanted, found)| wanted.iter().all(|wanted| *found == wanted))
    });
    let mut found: Vec<_> = wanted.take(filter.or("last", usize::MAX)?).collect();
    found.reverse();
    Ok(found)
}

fn messages(cx: &Cx) -> Result<Json> {
    let items = cx.agent.session().context().to_vec();
    Ok(items.iter().filter_map(Item::peek).map(|message| json!(message)).collect())
}

fn append(cx: &Cx, custom_type: String, data: Json) -> Result<String> {
    Ok(cx.agent.append_custom(&custom_type, data).id().into())
}

fn last(cx: &Cx, wanted: String, id: Option<String>) -> Result<Option<Json>> {
    let newest = |branch: &[Entry]| {
        branch.iter().rev().filter(|entry| entry.kind() == Kind::Custom).find_map(|entry| match entry.body() {
            Body::Custom { custom_type, data } if *custom_type == wanted => Some(data.clone()),
            _ => None,
        })
    };
    let session = cx.agent.session();
    Ok(if id.is_some() { newest(&session.branch_to(id.as_deref())?) } else { newest(session.branch()) })
}

fn set_name(cx: &Cx, name: String) -> Result<()> {
    cx.agent.set_name(&name);
    Ok(())
}

fn list(cx: &Cx) -> Result<Json> {
    let config = cx.agent.config();
    let folder = session::dir_for(&config, cx.agent.setup().session_dir.as_deref());
    let sessions = session::list(&folder, &config.dirs.cwd)
        .map(|it| json!({ "path": fs::shown(&it.path), "id": it.header.id, "modified": fs::millis(it.modified) }));
    Ok(sessions.collect())
}

async fn create(cx: Cx, mut options: Options) -> Result<Json> {
    let parent = options.take::<Option<String>>("parent")?.map(|path| fs::absolute(&cx, &path));
    when_idle(&cx, |agent, scope| async move { agent.new_session(parent, &scope).await }).await
}

async fn open(cx: Cx, path: String) -> Result<Json> {
    let path = fs::absolute(&cx, &path);
    when_idle(&cx, |agent, scope| async move { agent.switch_session(&path, &scope).await }).await
}

async fn fork(cx: Cx, before: Option<String>) -> Result<Json> {
    when_idle(&cx, |agent, scope| async move { agent.fork(before.as_deref(), &scope).await }).await
}

async fn navigate(cx: Cx, id: String, mut options: Options) -> Result<Json> {
    let summarize = options.or("summarize", false)?;
    let how = Navigation { summarize, instructions: options.take("instructions")?, label: options.take("label")? };
    when_idle(&cx, |agent, scope| async move { agent.navigate(&id, how, &scope).await }).await
}
