//! A unified patch as numbered lines, with the words that changed.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Comparing words takes quadratic time at worst, so longer lines are only marked as a whole.
const LONGEST_COMPARED: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Context,
    Added,
    Removed,
    /// The unchanged lines between two hunks.
    Gap,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub kind: Kind,
    /// In the old file for a removed line, else in the new one.
    pub number: Option<usize>,
    pub text: String,
    /// The bytes of `text` that differ from the line that it replaces, or that replaces it.
    pub changed: Vec<Range<usize>>,
}

/// Reads the patch of one file.
pub fn parse(patch: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    let (mut old, mut new) = (0usize, 0usize);
    for line in patch.lines().skip_while(|line| !line.starts_with("@@")) {
        let (kind, number) = match line.bytes().next() {
            Some(b'@') => {
                let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
                (old, new) = (start('-').unwrap_or(1), start('+').unwrap_or(1));
                if !lines.is_empty() {
                    lines.push(Line { kind: Kind::Gap, number: None, text: String::new(), changed: Vec::new() });
                }
                continue;
            }
            Some(b'+') => (Kind::Added, new),
            Some(b'-') => (Kind::Removed, old),
            Some(b' ') | None => (Kind::Context, new),
            Some(_) => continue,
        };
        old = old.saturating_add(usize::from(kind != Kind::Added));
        new = new.saturating_add(usize::from(kind != Kind::Removed));
        let text = line.get(1..).unwrap_or_default().to_owned();
        lines.push(Line { kind, number: Some(number), text, changed: Vec::new() });
    }
    let is_change = |line: &Line| matches!(line.kind, Kind::Added | Kind::Removed);
    for run in lines.chunk_by_mut(|a, b| is_change(a) && (b.kind == Kind::Added || b.kind == a.kind)) {
        let (removed, added) = run.split_at_mut(run.partition_point(|line| line.kind == Kind::Removed));
        removed.iter_mut().zip(added).for_each(|(old, new)| mark(old, new));
    }
    lines
}

/// Marks the words that differ, unless so many do that the lines are unrelated.
fn mark(old: &mut Line, new: &mut Line) {
    if old.text.len().max(new.text.len()) > LONGEST_COMPARED {
        return;
    }
    let (before, after) = (words(&old.text), words(&new.text));
    let mut common = 0;
    for change in capture_diff_slices(Algorithm::Myers, &before, &after) {
        if change.tag() == DiffTag::Equal {
            common += before[change.old_range()].iter().map(|word| word.trim().len()).sum::<usize>();
            continue;
        }
        for (words, range, changed) in
            [(&before, change.old_range(), &mut old.changed), (&after, change.new_range(), &mut new.changed)]
        {
            let offset = |index| words.iter().take(index).map(|word| word.len()).sum::<usize>();
            changed.extend((!range.is_empty()).then(|| offset(range.start)..offset(range.end)));
        }
    }
    if common * 3 < old.text.trim().len().min(new.text.trim().len()).max(1) {
        old.changed.clear();
        new.changed.clear();
    }
}

/// Identifiers whole, and every other grapheme alone.
fn words(text: &str) -> Vec<&str> {
    use unicode_segmentation::UnicodeSegmentation;
    let is_word = |text: &str| text.starts_with(|char: char| char.is_alphanumeric() || char == '_');
    let mut words: Vec<&str> = Vec::new();
    for (at, grapheme) in text.grapheme_indices(true) {
        match words.last_mut() {
            Some(word) if is_word(word) && is_word(grapheme) => *word = &text[at - word.len()..at + grapheme.len()],
            _ => words.push(grapheme),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_and_changed_words_marked() {
        let patch = "--- a\n+++ b\n@@ -3,2 +3,3 @@\n same\n-let old_name = 1;\n+let new_name = 1;\n+++ more\n\
                     @@ -20 +21 @@\n-apples\n\\ No newline at end of file\n+pears\n";
        let lines = parse(patch);
        let marked = |line: &Line| line.changed.iter().map(|range| &line.text[range.clone()]).collect::<String>();
        let seen: Vec<_> = lines.iter().map(|line| (line.kind, line.number, marked(line))).collect();
        let expected = [
            (Kind::Context, Some(3), ""),
            (Kind::Removed, Some(4), "old_name"),
            (Kind::Added, Some(4), "new_name"),
            (Kind::Added, Some(5), ""),
            (Kind::Gap, None, ""),
            (Kind::Removed, Some(20), ""),
            (Kind::Added, Some(21), ""),
        ];
        assert_eq!(seen, expected.map(|(kind, number, marked)| (kind, number, marked.to_owned())));
    }
}
