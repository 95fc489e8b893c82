//! Changing the session: another one, a fork, names and labels.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Agent, Event, claim::Claim};
use crate::{
    chat::{Content, Message, ToolResult, now_ms},
    config::{Config, Flags},
    registry::{EventKind, Scope},
    session::{self, Body, Entry, Kind, Origin, Session},
    ui::Level,
};

/// How a change of session went.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Moved {
    /// A hook or an abort stopped it, and all is as it was.
    pub cancelled: bool,
    /// The user's message that was left behind, to edit and send again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

pub(super) const CANCELLED: Moved = Moved { cancelled: true, text: None };

impl Agent {
    pub async fn new_session(&self, parent: Option<PathBuf>, scope: &Scope) -> Result<Moved> {
        let Some(claim) = self.leave(EventKind::SessionBeforeSwitch, json!({ "reason": "new" }), scope).await? else {
            return Ok(CANCELLED);
        };
        let (cwd, origin) = (&self.config().dirs.cwd, Origin { id: None, parent });
        let session = match self.session_dir() {
            Some(dir) => Session::create(&dir, cwd, origin),
            None => Session::memory(cwd, origin),
        };
        self.enter(session, "new", &claim).await;
        Ok(Moved::default())
    }

    /// Opens a session file, and goes to its working folder.
    pub async fn switch_session(&self, path: &Path, scope: &Scope) -> Result<Moved> {
        let current = self.session().path().and_then(|path| path.canonicalize().ok());
        if current.is_some() && current == path.canonicalize().ok() {
            return Ok(Moved::default());
        }
        self.switch_to(if self.setup().no_session { Session::read(path)? } else { Session::open(path)? }, scope).await
    }

    /// Goes on in `session`, and in its working folder if that exists.
    pub async fn switch_to(&self, session: Session, scope: &Scope) -> Result<Moved> {
        let event = json!({ "reason": "resume", "targetSessionFile": session.path() });
        let Some(claim) = self.leave(EventKind::SessionBeforeSwitch, event, scope).await? else { return Ok(CANCELLED) };
        self.enter(session, "resume", &claim).await;
        Ok(Moved::default())
    }

    /// Goes on in a new session that has the branch up to the user's message `before`, or all of the current branch.
    pub async fn fork(&self, before: Option<&str>, scope: &Scope) -> Result<Moved> {
        let prompt = before.map(|id| self.entry(id)).transpose()?;
        ensure!(prompt.iter().all(|entry| entry.kind() == Kind::User), "a fork begins at a message of the user's");
        let at = prompt.clone().or_else(|| self.session().leaf());
        let position = if prompt.is_some() { "before" } else { "at" };
        let event = json!({ "entryId": at.as_ref().map(Entry::id), "position": position });
        let Some(claim) = self.leave(EventKind::SessionBeforeFork, event, scope).await? else { return Ok(CANCELLED) };

        let (dir, config, leaf) = (self.session_dir(), self.config(), self.session().leaf());
        let leaf = prompt.as_ref().map_or(leaf.as_ref().map(Entry::id), Entry::parent_id);
        let fork = self.session().fork(dir.as_deref(), &config.dirs.cwd, leaf, None)?;
        let (model, thinking) = (self.model(), self.thinking());
        self.enter(fork, "fork", &claim).await;
        // A fork is often made to try the same prompt on another model.
        if let Some(model) = model.filter(|model| (Some(model), thinking) != (self.model().as_ref(), self.thinking())) {
            self.set_model(model, Some(thinking));
        }
        Ok(Moved { cancelled: false, text: prompt.and_then(|entry| Some(entry.message()?.text().into())) })
    }

    /// Where new sessions go; `None` if they stay in memory.
    pub fn session_dir(&self) -> Option<PathBuf> {
        let setup = self.setup();
        (!setup.no_session).then(|| session::dir_for(&self.config(), setup.session_dir.as_deref()))
    }

    pub(super) fn entry(&self, id: &str) -> Result<Entry> {
        self.session().get(id).with_context(|| format!("the session has no entry {id}"))
    }

    /// Takes the conversation in order to leave it, unless a hook objects.
    async fn leave(&self, event: EventKind, fields: Value, scope: &Scope) -> Result<Option<Claim>> {
        // Asked first, so that a refusal leaves the run alone.
        if self.free_hooks(&Scope { awaited: true, ..scope.clone() }).vetoed(event, fields).await {
            return Ok(None);
        }
        if scope.depth == 0 {
            self.clear_queue();
        }
        self.take_over(scope).await.map(Some)
    }

    async fn enter(&self, session: Session, reason: &str, claim: &Claim) {
        let leaving = json!({ "reason": reason, "targetSessionFile": session.path() });
        claim.hooks().notify(EventKind::SessionShutdown, || leaving).await;
        let asides = self.work().queue.take_asides();
        asides.into_iter().for_each(|aside| self.store_now(aside));
        self.session().flush();
        let parting_notices = self.session().take_notices();

        let cwd = session.cwd().to_owned();
        let previous = {
            let mut tally = self.own.tally.lock();
            *tally = Default::default();
            std::mem::replace(&mut *self.session(), session).path().map(Path::to_owned)
        };
        self.own.assembler.reset();
        // A front end clears its view at this, so all that the user should read comes after it.
        self.announce_branch();
        parting_notices.into_iter().for_each(|notice| self.notify(Level::Warning, notice));
        if cwd != self.config().dirs.cwd && cwd.is_dir() {
            self.reconfigure(|old| Config::load(old.env.clone(), Flags { cwd: Some(cwd), ..old.flags.clone() })).await;
        }
        self.restore_choice();
        self.emit(Event::Changed);
        self.greet_session();
        self.context_changed();
        claim
            .hooks()
            .notify(EventKind::SessionStart, || json!({ "reason": reason, "previousSessionFile": previous }))
            .await;
    }

    /// Names the session; an empty name takes the name away.
    pub fn set_name(&self, name: &str) {
        let name = Some(name.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty());
        self.append(Body::SessionInfo { name: name.clone() });
        self.announce(EventKind::SessionInfoChanged, json!({ "name": name }));
        self.emit(Event::SessionInfoChanged { name });
    }

    pub fn set_label(&self, id: &str, label: Option<String>) -> Result<()> {
        let target_id = self.entry(id)?.id().into();
        self.append(Body::Label { target_id, label: label.filter(|label| !label.trim().is_empty()) });
        Ok(())
    }

    /// Stores a script's own data on the branch. The model never gets it.
    pub fn append_custom(&self, custom_type: &str, data: Value) -> Entry {
        self.append(Body::Custom { custom_type: custom_type.into(), data })
    }

    pub(super) fn append(&self, body: Body) -> Entry {
        let entry = self.session().append(body);
        self.pass_on_session_notices();
        if entry.kind() == Kind::Custom {
            self.emit(Event::EntryAppended { entry: entry.clone() });
        }
        entry
    }

    pub(super) fn pass_on_session_notices(&self) {
        let notices = self.session().take_notices();
        notices.into_iter().for_each(|notice| self.notify(Level::Warning, notice));
    }

    /// Tells the user what they should know of a session that was just opened.
    pub(super) fn greet_session(&self) {
        self.pass_on_session_notices();
        self.warn_of_other_model();
        if !self.interrupted_calls().is_empty() {
            self.notify(Level::Warning, "the last run was cut off during a tool call, which may have partly run");
        }
    }

    /// A result for each call of the branch's last answer that has none.
    pub(super) fn interrupted_calls(&self) -> Vec<Message> {
        let session = self.session();
        let last = session.context().iter().rfind(|item| matches!(item.entry.kind(), Kind::Assistant | Kind::User));
        // The branch also has the results that the user has switched off.
        let branch = session.branch();
        let at = last.and_then(|last| branch.iter().rposition(|entry| entry.id() == last.entry.id()));
        let messages: Vec<_> = branch[at.unwrap_or(branch.len())..].iter().filter_map(Entry::message).collect();
        let answered =
            |id: &str| messages.iter().any(|it| matches!(&**it, Message::ToolResult(it) if it.tool_call_id == id));
        let answer = messages.first().and_then(|message| message.as_assistant()).filter(|answer| !answer.failed());
        let open = answer.into_iter().flat_map(|answer| answer.tool_calls()).filter(|call| !answered(&call.id));
        open.map(|call| {
            Message::ToolResult(ToolResult {
                tool_call_id: call.id.clone(),
                tool_name: call.name.clone(),
                content: vec![Content::text(
                    "This call was interrupted before it gave a result. It may have partly run.",
                )],
                is_error: true,
                timestamp: now_ms(),
                ..ToolResult::default()
            })
        })
        .collect()
    }
}
