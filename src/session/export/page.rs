//! The whole tree as one HTML page.
//!
//! The page is complete without its script, which only chooses the branch that is shown. Its content policy lets
//! nothing load and no other script run, should any text ever get past `markup`.

use super::{
    blocks::Blocks,
    markup::{Markup, Text},
    steps::{facts, steps, title},
};
use crate::{
    chat::map_parallel,
    session::{Digest, Kind, Run, Snapshot, Spent},
};

/// Deeper side branches are indented no further.
const DEEPEST: usize = 6;

pub fn html(snapshot: &Snapshot) -> String {
    let page = Page::new(snapshot);
    let title = title(snapshot);
    let (title, folder) = (Text(&title), snapshot.header.cwd.to_string_lossy());
    let facts = facts(snapshot, &Vec::from_iter(0..snapshot.entries.len()));
    let facts: String =
        facts.iter().map(|(name, value)| format!("<div><dt>{name}</dt><dd>{}</dd></div>", Text(value))).collect();
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'; base-uri 'none'; form-action 'none'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
<nav id="tree" popover aria-label="Session tree">
<div class="controls"><input type="search" placeholder="Find a prompt" aria-label="Find a prompt"><button id="expand">Expand all</button></div>
{outline}</nav>
<button id="menu" popovertarget="tree">Tree</button>
<main>
<header><p class="quiet">{folder}</p><h1>{title}</h1><dl>{facts}</dl></header>
{runs}</main>
<script nonce="{nonce}">{script}</script>
</html>
"#,
        nonce = uuid::Uuid::now_v7().simple(),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        folder = Text(&folder),
        outline = page.outline(),
        runs = page.runs(),
    )
}

struct Page<'a> {
    snapshot: &'a Snapshot,
    runs: Vec<Run>,
    digests: Vec<Digest>,
    /// By entry: what it and all after it cost.
    totals: Vec<Spent>,
    /// By entry: whether it leads to the leaf.
    active: Vec<bool>,
}

impl<'a> Page<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        let digests = map_parallel(&snapshot.entries, Digest::of);
        let mut active = vec![false; digests.len()];
        snapshot.branch().into_iter().for_each(|at| active[at] = true);
        // A branch that holds nothing but a label or a setting is no branch to a reader.
        let talk = snapshot.totals(|at| usize::from(snapshot.entries[at].kind().is_conversation()));
        let runs = snapshot.runs(|at| talk[at] > 0);
        Self { snapshot, runs, totals: snapshot.totals(|at| digests[at].spent), digests, active }
    }

    fn is_conversation(&self, at: usize) -> bool {
        self.snapshot.entries[at].kind().is_conversation()
    }

    /// What a run is known by: the first thing said in it.
    fn opening(&self, run: &Run) -> &str {
        let mut said = run.entries.iter().filter(|&&at| self.is_conversation(at)).map(|&at| &*self.digests[at].text);
        said.find(|text| !text.is_empty()).unwrap_or("…")
    }

    /// A link for each prompt, summary and bookmark, with what was spent from there to the next.
    fn outline(&self) -> String {
        let mut html = String::new();
        for (number, run) in self.runs.iter().enumerate() {
            let label = |at: usize| self.snapshot.labels.get(self.snapshot.entries[at].id());
            let first = run.entries.iter().copied().find(|&at| self.is_conversation(at));
            let is_stop = |at: usize| {
                let kind = self.snapshot.entries[at].kind();
                matches!(kind, Kind::User | Kind::Compaction | Kind::BranchSummary)
                    || label(at).is_some()
                    || Some(at) == first
            };
            let class = if run.is_side { "side" } else { "line" };
            html +=
                &*format!(r#"<div class="{class}" data-run="r{number}" style="--depth:{}">"#, run.depth.min(DEEPEST));
            for turn in run.entries.chunk_by(|_, &next| !is_stop(next)).filter(|turn| is_stop(turn[0])) {
                let (at, mut spent) = (turn[0], Spent::default());
                turn.iter().for_each(|&at| spent += self.digests[at].spent);
                let Digest { tag, text, .. } = &self.digests[at];
                let mark = match label(at) {
                    Some(label) => format!(r#"<b class="label">{}</b> "#, Text(&label.text)),
                    None if self.snapshot.entries[at].kind() == Kind::User => String::new(),
                    None => format!("<i>{}</i> ", Text(tag)),
                };
                let spent = spent.to_string();
                html += &*format!(
                    r##"<a href="#e{at}"><span>{mark}{}</span><small>{}</small></a>"##,
                    Text(text),
                    Text(&spent)
                );
            }
            html += "</div>\n";
        }
        html
    }

    /// A section for each run, and before those that follow a fork, the choice among them.
    fn runs(&self) -> String {
        let blocks = Blocks { snapshot: self.snapshot, markup: Markup::new(), output: Markup::new() };
        let mut followers = vec![Vec::new(); self.runs.len() + 1];
        for (number, run) in self.runs.iter().enumerate() {
            followers[run.parent.unwrap_or(self.runs.len())].push(number);
        }
        let mut html = self.choice(&followers[self.runs.len()]);
        let mut shown: Vec<bool> = Vec::new();
        for (number, run) in self.runs.iter().enumerate() {
            shown.push(!run.is_side && run.parent.is_none_or(|parent| shown[parent]));
            let parent = run.parent.map(|parent| format!(r#" data-parent="r{parent}""#)).unwrap_or_default();
            let next = followers[number].last().map(|heir| format!(r#" data-next="r{heir}""#)).unwrap_or_default();
            let hidden = if shown[number] { "" } else { " hidden" };
            html += &*format!("<section id=\"r{number}\"{parent}{next}{hidden}>\n");
            html.extend(steps(self.snapshot, &run.entries).iter().map(|step| blocks.step(step)));
            html += &*self.choice(&followers[number]);
            html += "</section>\n";
        }
        html
    }

    fn choice(&self, among: &[usize]) -> String {
        if among.len() < 2 {
            return String::new();
        }
        let option = |&number: &usize| {
            let run = &self.runs[number];
            let spent = self.totals[run.entries[0]].to_string();
            let current = if self.active[run.entries[0]] { "<i>current</i> " } else { "" };
            let (opening, spent) = (Text(self.opening(run)), Text(&spent));
            format!(
                r##"<a href="#r{number}" data-run="r{number}"><span>{current}{opening}</span><small>{spent}</small></a>"##
            )
        };
        format!(
            "<div class=\"fork\"><h4>{} branches</h4>{}</div>\n",
            among.len(),
            among.iter().map(option).collect::<String>()
        )
    }
}
