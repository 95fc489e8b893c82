//! Fuzzy matching. Each word of a query must match, in any order; a capital makes case count.

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};

pub struct Fuzzy {
    pattern: Pattern,
    matcher: Matcher,
    scratch: Vec<char>,
}

impl Fuzzy {
    pub fn new(query: &str) -> Self {
        let pattern = Pattern::new(query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        Self { pattern, matcher: Matcher::new(Config::DEFAULT.match_paths()), scratch: Vec::new() }
    }

    /// Higher is better; `None` is no match.
    pub fn score(&mut self, text: &str) -> Option<u32> {
        self.pattern.score(Utf32Str::new(text, &mut self.scratch), &mut self.matcher)
    }
}

/// The positions of the texts that match, best first; equals keep their order.
pub fn rank<T: AsRef<str>>(query: &str, texts: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut fuzzy = Fuzzy::new(query);
    let scored = texts.into_iter().enumerate().filter_map(|(at, text)| {
        let text = text.as_ref();
        Some((std::cmp::Reverse((text == query, text.starts_with(query), fuzzy.score(text)?)), at))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().map(|(_, at)| at).collect()
}
