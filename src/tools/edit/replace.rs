//! Finds the place of each edit, and works out the bytes to put there.

use std::{
    cell::LazyCell,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail, ensure};
use memchr::memmem;
use similar::{Algorithm, DiffTag};

use super::{
    Edit,
    fold::{Fold, Folded, units},
};
use crate::tools::limits::newlines;

/// `file` with every edit made. Each is found in `file` as it is, not as an earlier edit left it.
pub fn apply(file: &[u8], edits: &[Edit]) -> Result<Vec<u8>> {
    let (shown, loose) = (Folded::new(file, Fold::Shown), LazyCell::new(|| Folded::new(file, Fold::Loose)));
    let mut places = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let name = format!("edits[{index}].oldText");
        ensure!(!edit.old_text.is_empty(), "{name} is empty; to add text, include a line next to it");
        let (range, fold) = match locate(&shown, Fold::Shown, &edit.old_text, &name)? {
            Some(range) => (range, Fold::Shown),
            None => {
                let found = locate(&loose, Fold::Loose, &edit.old_text, &name)?;
                (found.ok_or_else(|| anyhow!("{name} was not found. {}", hint(&shown.text, edit)))?, Fold::Loose)
            }
        };
        places.push((range, fold, index));
    }
    places.sort_by_key(|(range, ..)| range.start);

    let (mut changed, mut done, mut previous) = (Vec::with_capacity(file.len()), 0, 0);
    for (range, fold, index) in places {
        ensure!(done <= range.start, "edits[{previous}] and edits[{index}] overlap; make them one edit");
        changed.extend_from_slice(&file[done..range.start]);
        (done, previous) = (range.end, index);
        put(&mut changed, file, range, fold, &edits[index]);
    }
    changed.extend_from_slice(&file[done..]);
    Ok(changed)
}

/// The bytes that `old` stands for, if it occurs. To occur twice is an error.
fn locate(file: &Folded, fold: Fold, old: &str, name: &str) -> Result<Option<Range<usize>>> {
    let (text, old) = (file.text.as_bytes(), Folded::new(old.as_bytes(), fold).text);
    let finder = memmem::Finder::new(old.as_bytes());
    // Each search starts just inside the last match, because matches may overlap.
    let next = |last: &usize| Some(last + 1 + finder.find(&text[last + 1..])?);
    match std::iter::successors(finder.find(text), next).take(6).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [at] => Ok(Some(file.unfold(at)..file.unfold(at + old.len()))),
        ref several => {
            let lines: Vec<_> = several.iter().take(5).map(|at| (newlines(&text[..*at]) + 1).to_string()).collect();
            let (lines, more) = (lines.join(", "), if several.len() > 5 { " and more" } else { "" });
            bail!("{name} occurs more than once, at lines {lines}{more}. Include more of the text around it")
        }
    }
}

/// Says where the file stops agreeing with `oldText`, when its first line can be told apart.
fn hint(file: &str, edit: &Edit) -> String {
    let old = || edit.old_text.lines().skip_while(|line| line.trim().is_empty());
    let first = old().next().unwrap_or_default().trim();
    let starts = file.lines().enumerate().filter(|(_, line)| line.contains(first)).map(|(index, _)| index);
    if let [start] = starts.take(2).collect::<Vec<_>>()[..]
        && let Some((index, (line, _))) = (file.lines().skip(start).zip(old()).enumerate())
            .find(|(index, (line, old))| if *index == 0 { !line.contains(old) } else { line != old })
    {
        let line = &line[..line.floor_char_boundary(200)];
        return format!("The nearest text differs at line {}, which is: {line:?}", start + index + 1);
    }
    "Read the file again, and copy the text exactly".into()
}

/// Appends what takes the place of `range`. Whatever the edit leaves as it was keeps the file's own bytes, so folding
/// never reaches the file; new lines end as the lines near them do.
fn put(out: &mut Vec<u8>, file: &[u8], range: Range<usize>, fold: Fold, edit: &Edit) {
    let (stored, old, new) = (&file[range.clone()], edit.old_text.as_bytes(), edit.new_text.as_bytes());
    let new_lines = edit.new_text.replace("\r\n", "\n");
    if edit.old_text.replace("\r\n", "\n") == new_lines && old != new {
        // The line ends are the point of this edit.
        return out.extend_from_slice(new);
    }
    if stored == old && !stored.contains(&b'\r') && (stored.contains(&b'\n') || ending_at(file, range.start) == b"\n") {
        return out.extend_from_slice(new_lines.as_bytes());
    }

    // `stored` and `old` fold to the same text, so their words pair up.
    let (stored_words, old_words, new_words) = (words(stored, fold), words(old, fold), words(new, fold));
    let keys = |text: &[u8], words: &[Range<usize>]| -> Vec<Vec<u8>> {
        let key =
            |word: &[u8]| word.strip_suffix(b"\r\n").map_or_else(|| word.to_vec(), |spaces| [spaces, b"\n"].concat());
        words.iter().map(|word| key(&text[word.clone()])).collect()
    };
    let (old_keys, new_keys) = (keys(old, &old_words), keys(new, &new_words));
    let deadline = Some(Instant::now() + Duration::from_secs(1));
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, deadline) {
        let (tag, from, to) = step.as_tag_tuple();
        // One quote amid changed text is the same by chance, and is not the file's quote.
        let is_amid = from.start > 0 && from.end < old_keys.len();
        let by_chance =
            || from.len() == 1 && is_amid && old_keys[from.start].len() == 1 && old_keys[from.start] != b"\n";
        if tag == DiffTag::Equal && !by_chance() {
            out.extend_from_slice(&stored[stored_words[from.start].start..stored_words[from.end - 1].end]);
            continue;
        }
        // Added lines go with the line before them.
        let start = stored_words.get(from.start).map_or(stored.len(), |word| word.start);
        let at = range.start + if from.is_empty() { start.saturating_sub(1) } else { start };
        let ending = LazyCell::new(|| ending_at(file, at));
        for word in &new_keys[to] {
            match word.strip_suffix(b"\n") {
                Some(spaces) => out.extend([spaces, *ending].concat()),
                None => out.extend_from_slice(word),
            }
        }
    }
}

/// Runs of ASCII letters and digits, and each other character by itself.
fn words(bytes: &[u8], fold: Fold) -> Vec<Range<usize>> {
    let (mut words, mut in_word) = (Vec::<Range<usize>>::new(), false);
    for (character, range) in units(bytes, fold) {
        match words.last_mut() {
            Some(word) if in_word && character.is_ascii_alphanumeric() => word.end = range.end,
            _ => words.push(range),
        }
        in_word = character.is_ascii_alphanumeric();
    }
    words
}

/// How the line at `at` ends, or else the one before it.
fn ending_at(file: &[u8], at: usize) -> &'static [u8] {
    let end = memchr::memchr(b'\n', &file[at..]).map(|ahead| at + ahead).or_else(|| memchr::memrchr(b'\n', file));
    if end.is_some_and(|end| file[..end].ends_with(b"\r")) { b"\r\n" } else { b"\n" }
}
