//! The two lines below the editor.

use std::sync::Arc;

use ratatui::text::{Line, Span};
use tokio::sync::watch;

use super::App;
use crate::{
    agent::Agent,
    chat::{ThinkingLevel, Usage},
    context,
    provider::Model,
    registry::Scope,
    tui::{
        kit::Page,
        text::{self, count},
    },
    ui::Role,
};

/// The shares of the window, in percent, from which its use is shown as a warning and as an error.
const NEARLY_FULL: f64 = 70.0;
const FULL: f64 = 90.0;

/// Kept between frames, so that drawing takes no lock of the agent's.
#[derive(Default)]
pub struct Footer {
    pub branch: Option<String>,
    pub thinking: ThinkingLevel,
    /// For the terminal's window.
    pub title: String,
    folder: String,
    name: Option<String>,
    model: Option<Arc<Model>>,
    lacks_model: bool,
    window: Option<context::Usage>,
    spent: Usage,
}

impl App {
    /// Counts the tokens in the background, now and after each change.
    pub(super) fn follow_usage(&self, mut changes: watch::Receiver<()>) {
        let agent = self.env.agent.clone();
        let count = async move {
            changes.changed().await.ok()?;
            let count = async move { (agent.context_usage(&Scope::default()).await, agent.stats().await.usage) };
            Some((tokio::spawn(count).await.ok()?, changes))
        };
        self.spawn(count, |app, counted| {
            if let Some((figures, changes)) = counted {
                (app.footer.window, app.footer.spent) = figures;
                app.follow_usage(changes);
            }
        });
    }
}

impl Footer {
    pub fn refresh(&mut self, agent: &Agent) {
        let dirs = &agent.config().dirs;
        (self.model, self.thinking) = (agent.model(), agent.thinking());
        self.lacks_model = self.model.is_none() && agent.is_ready();
        self.folder = dirs.shorten(&dirs.cwd);
        self.name = agent.session().name();
        let folder = dirs.cwd.file_name().unwrap_or_default().to_string_lossy();
        self.title = format!("π {}{folder}", self.name.as_ref().map(|name| format!("{name} · ")).unwrap_or_default());
    }

    pub fn draw(&self, page: &mut Page) {
        let branch = self.branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
        let name = self.name.as_deref().unwrap_or_default();
        let room = page.width.saturating_sub(text::width(&branch) + (text::width(name) + 2).min(page.width / 3));
        let place = format!("{}{branch}", last_folders(&self.folder, room));
        page.push(page.spread(page.span(place, Role::Dim), page.span(name, Role::Muted)));

        let model = self.model_label(page);
        // Figures that do not fit go whole, the least useful first.
        let mut figures = self.figures(page);
        let size = |figures: &[(u8, Span)]| figures.iter().map(|(_, span)| span.width() + 3).sum::<usize>();
        for worth in 0..3 {
            if size(&figures) + model.width() > page.width + 1 {
                figures.retain(|(own, _)| *own != worth);
            }
        }
        let figures = figures.into_iter().flat_map(|(_, span)| [page.span(" · ", Role::Dim), span]).skip(1);
        page.push(page.spread(figures.collect::<Line>(), model));
    }

    fn model_label(&self, page: &Page) -> Line<'static> {
        match &self.model {
            Some(model) if model.reasoning => Line::from(vec![
                page.span(&model.id, Role::Muted),
                page.span(" · ", Role::Dim),
                page.span(if self.thinking == ThinkingLevel::Off { "thinking " } else { "" }, Role::Muted),
                page.span(self.thinking.to_string(), Role::Muted),
            ]),
            Some(model) => page.span(&model.id, Role::Muted).into(),
            None if self.lacks_model => page.span("no model: /login", Role::Warning).into(),
            None => Line::default(),
        }
    }

    /// Each with its worth.
    fn figures(&self, page: &Page) -> Vec<(u8, Span<'static>)> {
        let mut figures = Vec::new();
        if let Some(window) = &self.window {
            let role = match window.percent {
                FULL.. => Role::Error,
                NEARLY_FULL.. => Role::Warning,
                _ => Role::Dim,
            };
            figures.push((3, page.span(format!("{:.1}% of {}", window.percent, count(window.context_window)), role)));
        }
        let (spent, sent) = (&self.spent, self.spent.prompt_tokens());
        if sent + spent.output > 0 {
            figures.push((1, page.span(format!("↑{} ↓{}", count(sent), count(spent.output)), Role::Dim)));
        }
        if spent.cache_read + spent.cache_write > 0 {
            let share = 100.0 * spent.cache_read as f64 / sent as f64;
            figures.push((0, page.span(format!("{share:.0}% cached"), Role::Dim)));
        }
        if spent.cost.total > 0.0 {
            figures.push((2, page.span(format!("${:.3}", spent.cost.total), Role::Dim)));
        }
        figures
    }
}

/// A path loses its beginning, which says least.
fn last_folders(path: &str, room: usize) -> String {
    if text::width(path) <= room {
        return path.into();
    }
    let mut ends = path.match_indices('/').map(|(at, _)| &path[at..]);
    let end = ends.clone().find(|end| text::width(end) < room).or(ends.next_back());
    end.map_or(path.into(), |end| format!("…{end}"))
}
