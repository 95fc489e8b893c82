//! The screen of `/context`: the gauge, the list of sections, and the start of the chosen one.

use std::{collections::HashSet, sync::Arc};

use ratatui::text::Line;
use tokio_util::sync::CancellationToken;

use super::{gauge, rows, rows::Row};
use crate::{
    chat::Owner,
    config::Dirs,
    context::{Inspection, Kind},
    tui::{
        kit::{Action, List, Page, Placement, Press, Screen, rule},
        text,
    },
    ui::Role,
};

/// The actions that need the agent, and so are left to whoever opened the screen.
const REQUESTS: [Action; 10] = [
    Action::Confirm,
    Action::ContextToggle,
    Action::ContextEdit,
    Action::ContextMoveUp,
    Action::ContextMoveDown,
    Action::ContextUndo,
    Action::ContextReset,
    Action::ContextSave,
    Action::ContextCompare,
    Action::ContextRequest,
];

pub struct Inspector {
    pub closed: CancellationToken,
    /// How the last action went, until the next key.
    pub said: Option<Result<String, String>>,
    dirs: Dirs,
    inspection: Option<Arc<Inspection>>,
    rows: Vec<Row>,
    list: List,
    in_order: bool,
    folded: HashSet<Owner>,
}

impl Inspector {
    pub fn new(dirs: Dirs) -> Self {
        let (closed, said, inspection, rows, list, in_order, folded) = Default::default();
        Self { closed, said, dirs, inspection, rows, list, in_order, folded }
    }

    /// Lays out the rows, and keeps the choice on the same thing.
    pub fn show(&mut self, inspection: Arc<Inspection>) {
        let old = self.inspection.replace(inspection.clone());
        let rows = if self.in_order { rows::in_order(&inspection) } else { rows::by_owner(&inspection, &self.folded) };
        if let Some((old, chosen)) = old.as_ref().zip(self.chosen()) {
            let find = |key: &str| rows.iter().position(|row| row.key(&inspection) == key);
            let group = || find(chosen.section(old)?.owner.as_str());
            self.list.selected = find(chosen.key(old)).or_else(group).unwrap_or(self.list.selected);
        }
        self.rows = rows;
    }

    fn chosen(&self) -> Option<&Row> {
        self.rows.get(self.list.selected)
    }

    fn hints(&self, inspection: &Inspection) -> Vec<(Action, &'static str)> {
        let mut hints = match self.chosen().map(|row| (row, row.section(inspection))) {
            Some((_, Some(section))) => {
                let switch = if section.enabled { "switch off" } else { "switch on" };
                let mut hints = vec![(Action::Confirm, "view"), (Action::ContextToggle, switch)];
                hints.extend((section.kind != Kind::Change).then_some((Action::ContextEdit, "edit")));
                if section.kind.in_system_prompt() {
                    hints.extend([(Action::ContextMoveUp, "earlier"), (Action::ContextMoveDown, "later")]);
                }
                hints.extend((section.kind != Kind::Message).then_some((Action::ContextSave, "save switch")));
                hints
            }
            Some((Row::Group { folded: true, .. }, _)) => vec![(Action::ContextUnfold, "unfold")],
            Some((Row::Group { .. }, _)) => vec![(Action::ContextFold, "fold")],
            _ => Vec::new(),
        };
        if inspection.can_undo {
            hints.extend([(Action::ContextUndo, "undo"), (Action::ContextReset, "reset")]);
        }
        hints.extend([
            (Action::ContextCompare, "compare"),
            (Action::ContextRequest, "request"),
            (Action::ContextOrder, if self.in_order { "by owner" } else { "in order" }),
            (Action::Cancel, "close"),
        ]);
        hints
    }

    /// One line: how the last action went, or else what the user most needs to know.
    fn status(&self, inspection: &Inspection) -> (String, Role) {
        let named = |what: &str, changes: &[crate::context::Change]| {
            let more = if changes.len() > 1 { format!(", and {} more", changes.len() - 1) } else { String::new() };
            format!("{what}: {}{more}", changes[0])
        };
        match (&self.said, inspection.caveats.first()) {
            (Some(Ok(text)), _) => (text.clone(), Role::Success),
            (Some(Err(text)), _) => (text.clone(), Role::Error),
            _ if !inspection.changes.is_empty() => {
                (named("The cached prefix will end", &inspection.changes), Role::Warning)
            }
            (_, Some(caveat)) => (caveat.clone(), Role::Warning),
            _ if !inspection.last_changes.is_empty() => {
                (named("The prefix last changed", &inspection.last_changes), Role::Dim)
            }
            _ => (String::new(), Role::Dim),
        }
    }

    fn draw_preview(&self, page: &mut Page, inspection: &Inspection) {
        let (title, owner, text) = match self.chosen() {
            Some(Row::Section { at, .. }) => {
                let section = &inspection.sections[*at];
                let most = section.text.floor_char_boundary(page.room() * page.width * 4);
                (section.id.as_str(), section.owner.as_str(), section.text[..most].to_owned())
            }
            Some(Row::Skipped(at)) => ("passed over", "", inspection.skipped[*at].to_string()),
            Some(Row::Group { owner, tokens, .. }) => {
                let share = inspection.share(*tokens);
                (owner.as_str(), "", format!("About {tokens} tokens of each request, which is {share:.1}% of it."))
            }
            None => return,
        };
        let label = |text: &str, role| Line::from(page.span(self.dirs.shorten_within(text), role));
        let border = page.theme.fg(Role::BorderMuted);
        page.push(rule(label(title, Role::Text), label(owner, Role::Dim), border, page.width));
        let lines = text::lines(&text, page.theme.fg(Role::Muted), page.width);
        lines.into_iter().take(page.room()).for_each(|line| page.push(line));
    }
}

impl Screen for Inspector {
    /// With the id of the chosen section.
    type Outcome = (Action, Option<String>);

    fn press(&mut self, press: &Press) -> Option<Self::Outcome> {
        if press.is(Action::Cancel) {
            self.closed.cancel();
        }
        let inspection = self.inspection.clone()?;
        self.said = None;
        let section = self.chosen()?.section(&inspection);
        let owner = match self.chosen()? {
            Row::Group { owner, .. } => Some(owner),
            _ => section.map(|section| &section.owner),
        };
        let request = REQUESTS.into_iter().find(|action| press.is(*action));
        let flips = section.is_none() && matches!(request, Some(Action::Confirm | Action::ContextToggle));
        match owner.cloned() {
            _ if self.list.press(press, self.rows.len()) => return None,
            _ if press.is(Action::ContextOrder) => self.in_order = !self.in_order,
            Some(owner) if press.is(Action::ContextUnfold) || (flips && self.folded.contains(&owner)) => {
                self.folded.remove(&owner);
            }
            Some(owner) if press.is(Action::ContextFold) || flips => drop(self.folded.insert(owner)),
            _ => {
                // A move shows only where the sections stand in order.
                self.in_order |= matches!(request, Some(Action::ContextMoveUp | Action::ContextMoveDown))
                    && section.is_some_and(|section| section.kind.in_system_prompt());
                return request.map(|action| (action, section.map(|section| section.id.clone())));
            }
        }
        self.show(inspection);
        None
    }

    fn draw(&mut self, page: &mut Page) {
        let Some(inspection) = self.inspection.clone() else {
            page.title = "Context".into();
            page.hints(&[(Action::Cancel, "close")]);
            return page.paragraph("Assembling the request…", Role::Muted);
        };
        page.title = format!("Context of {}", inspection.model);
        page.hints(&self.hints(&inspection));
        gauge::draw(page, &inspection);
        let (status, role) = self.status(&inspection);
        page.push(page.span(self.dirs.shorten_within(&status), role));

        // The list keeps its height while the hints below it take more rows or fewer.
        let height = if page.height < 16 { page.room() } else { (page.height - 7) * 2 / 3 };
        let (rows, dirs) = (&self.rows, &self.dirs);
        self.list.draw(page, rows.len(), height.min(page.room()), |page, at| rows[at].line(page, &inspection, dirs));
        if page.room() > 1 {
            self.draw_preview(page, &inspection);
        }
    }

    fn placement(&self) -> Placement {
        Placement::Full
    }
}
