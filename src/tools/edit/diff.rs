//! What an edit changed, for people to read.

use std::time::Duration;

use serde_json::{Value, json};
use similar::{ChangeTag, DiffTag, TextDiff};

const CONTEXT: usize = 4;

/// `diff` with line numbers, `patch` in the unified format, and `firstChangedLine` of the new file.
pub fn details(path: &str, before: &[u8], after: &[u8]) -> Value {
    let text = |bytes| encoding_rs::UTF_8.decode_with_bom_removal(bytes).0.replace("\r\n", "\n");
    let (before, after) = (text(before), text(after));
    let (old, new): (Vec<_>, Vec<_>) = (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).newline_terminated(true).diff_slices(&old, &new);

    let width = old.len().max(new.len()).to_string().len();
    let (mut lines, mut shown_to) = (Vec::new(), 0);
    let gap = format!(" {:width$} ...", "");
    for step in diff.grouped_ops(CONTEXT).iter().flatten() {
        if step.old_range().start > shown_to {
            lines.push(gap.clone());
        }
        shown_to = shown_to.max(step.old_range().end);
        for change in diff.iter_changes(step) {
            let (mark, index) = match change.tag() {
                ChangeTag::Equal => (' ', change.old_index()),
                ChangeTag::Delete => ('-', change.old_index()),
                ChangeTag::Insert => ('+', change.new_index()),
            };
            lines.push(format!("{mark}{:width$} {}", index.unwrap_or(0) + 1, change.value().trim_end_matches('\n')));
        }
    }
    if !lines.is_empty() && shown_to < old.len() {
        lines.push(gap);
    }

    let patch = diff.unified_diff().context_radius(CONTEXT).header(path, path).to_string();
    let mut details = json!({ "diff": lines.join("\n"), "patch": patch });
    if let Some(first) = diff.ops().iter().find(|step| step.tag() != DiffTag::Equal) {
        details["firstChangedLine"] = (first.new_range().start + 1).into();
    }
    details
}
