//! The top of `/context`: how full the window is, and with what.

use ratatui::text::{Line, Span};

use crate::{
    context::{Inspection, Kind, Section},
    tui::{kit::Page, text::count},
    ui::Role,
};

/// The parts of a request, in the order in which they are sent.
const PARTS: [(&str, Role); 6] = [
    ("prompt", Role::Accent),
    ("files", Role::Success),
    ("skills", Role::Warning),
    ("scripts", Role::Error),
    ("tools", Role::MdHeading),
    ("messages", Role::SyntaxFunction),
];

fn part_of(section: &Section) -> usize {
    match section.kind {
        Kind::File => 1,
        Kind::Skill => 2,
        Kind::Tool | Kind::Guidelines => 4,
        _ if section.id.starts_with("script:") => 3,
        Kind::Message => 5,
        _ => 0,
    }
}

/// The colour that a section has in the bar.
pub fn role_of(section: &Section) -> Role {
    PARTS[part_of(section)].1
}

pub fn draw(page: &mut Page, inspection: &Inspection) {
    let usage = inspection.usage;
    let mut tokens = [0; PARTS.len()];
    inspection.sections.iter().filter(|it| it.enabled).for_each(|it| tokens[part_of(it)] += it.tokens);
    let parts = || PARTS.into_iter().zip(tokens).filter(|(_, tokens)| *tokens > 0);

    let used = vec![
        Span::styled(format!("{} tokens", count(usage.tokens)), page.theme.fg(Role::Text).bold()),
        page.span(format!(" · {:.1}% of {}", usage.percent, count(usage.context_window)), Role::Muted),
    ];
    let limit = inspection.compact_at.map_or("compaction is off".into(), |at| format!("compacts at {}", count(at)));
    page.push(page.spread(used, page.span(limit, Role::Dim)));

    let cells = |tokens: u64| (tokens as f64 / usage.context_window.max(1) as f64 * page.width as f64).round() as usize;
    // Even the smallest part has a cell, which it takes from those after it.
    let (mut bar, mut so_far, mut filled) = (Vec::new(), 0, 0);
    for ((_, role), tokens) in parts() {
        so_far += tokens;
        let own = cells(so_far).saturating_sub(filled).max(1);
        filled += own;
        bar.push(page.span("█".repeat(own), role));
    }
    let limit = inspection.compact_at.map_or(page.width, cells);
    bar.push(page.span("░".repeat(limit.saturating_sub(filled)), Role::Dim));
    bar.push(page.span("·".repeat(page.width.saturating_sub(limit.max(filled))), Role::Dim));
    page.push(bar);

    let key =
        |((name, role), tokens)| [page.span("■ ", role), page.span(format!("{name} {} ", count(tokens)), Role::Muted)];
    page.push(parts().flat_map(key).collect::<Line>());
}
