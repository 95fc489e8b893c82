//! The rows of `/context`: sections under their owners, or in the order in which they are sent.

use std::collections::{HashMap, HashSet};

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::gauge::role_of;
use crate::{
    chat::Owner,
    config::Dirs,
    context::{Inspection, Kind, Section},
    tui::{kit::Page, text::count},
    ui::Role,
};

/// The width of a row's own bar, which a narrow window leaves out.
const BAR: usize = 10;

#[derive(Clone)]
pub enum Row {
    /// The heading of an owner with several sections.
    Group { owner: Owner, sections: usize, tokens: u64, folded: bool },
    /// Indexes the inspection's sections.
    Section { at: usize, in_group: bool },
    /// Indexes the files that were passed over.
    Skipped(usize),
}

pub fn in_order(inspection: &Inspection) -> Vec<Row> {
    (0..inspection.sections.len()).map(|at| Row::Section { at, in_group: false }).collect()
}

/// Owners stand in the order of their first sections, so that an edit moves no row; the conversation is last.
pub fn by_owner(inspection: &Inspection, folded: &HashSet<Owner>) -> Vec<Row> {
    let mut owned = HashMap::<&Owner, Vec<usize>>::new();
    inspection.sections.iter().enumerate().for_each(|(at, it)| owned.entry(&it.owner).or_default().push(at));
    let mut groups: Vec<_> = owned.into_iter().collect();
    let conversation = Owner::builtin("conversation");
    groups.sort_by_key(|(owner, sections)| (**owner == conversation, sections[0]));

    let mut rows = Vec::new();
    for (owner, sections) in groups {
        let (in_group, folded) = (sections.len() > 1, folded.contains(owner));
        if in_group {
            let on = sections.iter().map(|at| &inspection.sections[*at]).filter(|it| it.enabled);
            let tokens = on.map(|it| it.tokens).sum();
            rows.push(Row::Group { owner: owner.clone(), sections: sections.len(), tokens, folded });
        }
        rows.extend(sections.into_iter().filter(|_| !(in_group && folded)).map(|at| Row::Section { at, in_group }));
    }
    rows.extend((0..inspection.skipped.len()).map(Row::Skipped));
    rows
}

impl Row {
    pub fn section<'a>(&self, inspection: &'a Inspection) -> Option<&'a Section> {
        if let Self::Section { at, .. } = self { inspection.sections.get(*at) } else { None }
    }

    /// What identifies the row from one inspection to the next.
    pub fn key<'a>(&'a self, inspection: &'a Inspection) -> &'a str {
        match self {
            Self::Group { owner, .. } => owner.as_str(),
            Self::Section { at, .. } => &inspection.sections[*at].id,
            Self::Skipped(at) => &inspection.skipped[*at].message,
        }
    }

    pub fn line(&self, page: &Page, inspection: &Inspection, dirs: &Dirs) -> Line<'static> {
        let short = |text: &str| dirs.shorten_within(text);
        match self {
            Self::Group { owner, sections, tokens, folded } => {
                let left = vec![
                    page.span(if *folded { "▸ " } else { "▾ " }, Role::Muted),
                    Span::raw(short(owner.as_str())),
                    page.span(format!("  {sections} sections"), Role::Dim),
                ];
                page.spread(left, cost(page, inspection, *tokens, Role::Muted))
            }
            Self::Section { at, in_group } => {
                let section = &inspection.sections[*at];
                let mut details: Vec<_> = section.note.iter().cloned().collect();
                let name = match section.kind {
                    Kind::Message if !details.is_empty() => std::mem::replace(&mut details[0], section.excerpt()),
                    _ => section.id.clone(),
                };
                if !in_group && section.kind != Kind::Message && !name.ends_with(section.owner.as_str()) {
                    details.push(section.owner.to_string());
                }
                let (mark, role, style, right) = match section.enabled {
                    true => (
                        "● ",
                        role_of(section),
                        Style::default(),
                        cost(page, inspection, section.tokens, role_of(section)),
                    ),
                    false => ("○ ", Role::Dim, page.theme.fg(Role::Dim).crossed_out(), off(page, section.tokens)),
                };
                let left = vec![
                    page.span(if *in_group { format!("  {mark}") } else { mark.into() }, role),
                    Span::styled(short(&name), style),
                    page.span(format!("  {}", short(&details.join(" · "))), Role::Dim),
                ];
                page.spread(left, right)
            }
            Self::Skipped(at) => {
                let problem = short(&inspection.skipped[*at].to_string());
                vec![page.span("! ", Role::Warning), Span::raw("passed over  "), page.span(problem, Role::Dim)].into()
            }
        }
    }
}

fn bar_width(page: &Page) -> usize {
    if page.width >= 70 { BAR } else { 0 }
}

fn cost(page: &Page, inspection: &Inspection, tokens: u64, role: Role) -> Vec<Span<'static>> {
    let (share, width) = (inspection.share(tokens), bar_width(page));
    let eighths = (share / 100.0 * width as f64 * 8.0).ceil() as usize;
    let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    vec![
        page.span(format!("{:>6}", count(tokens)), Role::Text),
        page.span(format!("{share:>4.0}% "), Role::Muted),
        page.span(format!("{bar:width$}"), role),
    ]
}

fn off(page: &Page, tokens: u64) -> Vec<Span<'static>> {
    vec![page.span(format!("{:>6}  off {:width$}", count(tokens), "", width = bar_width(page)), Role::Dim)]
}
