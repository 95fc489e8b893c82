//! `/compact`, and its preview: a summary to read, edit or make again before anything is stored.

use anyhow::Result;

use super::Env;
use crate::{
    agent::{Compacted, NothingToCompact},
    registry::Scope,
    tui::{
        kit::{Action, Editor, Page, Pager, Placement, Press, Screen},
        text::count,
    },
    ui::Role,
};

pub async fn run(env: Env, args: String) -> Result<()> {
    env.agent.require_model().await?;
    let (first, rest) = args.split_once(char::is_whitespace).unwrap_or((&args, ""));
    let instructions = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    if first == "--preview" {
        return preview(&env, instructions(rest)).await;
    }
    anyhow::ensure!(!first.starts_with("--"), "unknown option {first}; the only one is --preview");
    match env.agent.compact(instructions(&args), &Scope::default()).await {
        Err(error) if error.is::<NothingToCompact>() => Err(error),
        // The transcript tells of any other end.
        _ => Ok(()),
    }
}

async fn preview(env: &Env, instructions: Option<String>) -> Result<()> {
    let scope = Scope::default();
    let mut shown = env.ui.open(Preview::Working);
    loop {
        let made = tokio::select! {
            made = env.agent.preview_compaction(instructions.clone(), &scope) => made,
            _ = shown.outcome() => return Ok(()),
        };
        let mut made = match made {
            Err(error) if error.is::<NothingToCompact>() => return Err(error),
            made => made.map_err(|error| env.agent.config().dirs.shorten_within(&format!("{error:#}"))),
        };
        loop {
            shown.with(|screen| *screen = made.clone().map_or_else(Preview::Failed, Preview::ready));
            match (shown.outcome().await, &mut made) {
                (Action::Confirm, Ok(compacted)) => {
                    drop(shown);
                    return env.agent.accept_compaction(compacted.clone(), &scope).await.map(drop);
                }
                (Action::ContextEdit, Ok(compacted)) => {
                    if let Some(summary) = env.ui.input("Edit the summary", Editor::new(&compacted.summary)).await {
                        *compacted = compacted.clone().with_summary(summary);
                    }
                }
                (Action::CompactAgain, _) => break shown.with(|screen| *screen = Preview::Working),
                _ => return Ok(()),
            }
        }
    }
}

enum Preview {
    Working,
    /// The screen stays, so that the script can be mended and tried again.
    Failed(String),
    Ready(Box<Compacted>, Pager),
}

impl Preview {
    fn ready(compacted: Compacted) -> Self {
        let pager = Pager::new("", &compacted.summary).markdown();
        Self::Ready(compacted.into(), pager)
    }

    fn offers(&self) -> &'static [(Action, &'static str)] {
        const ALL: &[(Action, &str)] = &[
            (Action::Confirm, "accept"),
            (Action::ContextEdit, "edit"),
            (Action::CompactAgain, "run again"),
            (Action::Cancel, "discard"),
        ];
        match self {
            Self::Ready(..) => ALL,
            Self::Failed(_) => &ALL[2..],
            Self::Working => &ALL[3..],
        }
    }
}

impl Screen for Preview {
    type Outcome = Action;

    fn press(&mut self, press: &Press) -> Option<Action> {
        if let Self::Ready(_, pager) = self {
            pager.scroll(press);
        }
        self.offers().iter().map(|(action, _)| *action).find(|action| press.is(*action))
    }

    fn draw(&mut self, page: &mut Page) {
        page.title = "Compaction preview".into();
        page.corner = "nothing is stored yet".into();
        page.hints(self.offers());
        match self {
            Self::Working => page.paragraph("Summarising…", Role::Muted),
            Self::Failed(error) => page.paragraph(error, Role::Error),
            Self::Ready(compacted, pager) => {
                let (before, after) = (count(compacted.tokens_before), count(compacted.estimated_tokens_after));
                let cost = compacted.usage.map(|usage| usage.cost.total).filter(|cost| *cost > 0.0);
                let by = compacted.owner.iter().map(|owner| format!("by {}", owner.name()));
                let about: Vec<_> = by.chain(cost.map(|cost| format!("${cost:.3}"))).collect();
                let tokens = page.span(format!("{before} → {after} tokens"), Role::Accent);
                page.push(page.spread(tokens, page.span(about.join(" · "), Role::Dim)));
                page.blank();
                pager.draw_rows(page, page.room());
            }
        }
    }

    fn placement(&self) -> Placement {
        Placement::Full
    }
}
