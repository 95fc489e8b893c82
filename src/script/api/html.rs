//! HTML for scripts: as tokens, and as Markdown that a model can read.

use std::collections::BTreeMap;

use anyhow::Result;
use html5gum::{DefaultEmitter, Tokenizer};
use serde::Serialize;
use serde_json::{Value as Json, json};
use url::Url;

use crate::script::Cx;

/// Elements that hold nothing to read.
const UNREAD: &str = "script style noscript template svg canvas iframe nav select button";
/// Elements that have no end tag.
const VOID: &str = "area base br col embed hr img input link meta source track wbr";
/// Elements whose end tag may be left out, so that their end cannot be found by counting.
const LOOSE: &str = "p li dt dd tr td th thead tbody tfoot option html head body";
const PARAGRAPHS: &str = "p blockquote table dl figure section article main header footer aside details form";
const LINES: &str = "div br tr dt dd summary figcaption caption";
/// Lists may be nested without end, and each level lengthens every line.
const MAX_INDENT: usize = 8;

type Attributes = BTreeMap<String, String>;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Token {
    Open {
        name: String,
        attributes: Attributes,
        #[serde(skip)]
        is_empty: bool,
    },
    Close {
        name: String,
    },
    Text {
        text: String,
    },
}

fn is_one_of(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

fn tokenize(html: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Tokenizer::new_with_emitter(html, emitter).flatten().filter_map(move |token| match token {
        html5gum::Token::StartTag(tag) => {
            let name = text(&tag.name);
            let attributes = tag.attributes.iter().map(|(name, value)| (text(name), text(value))).collect();
            Some(Token::Open { is_empty: tag.self_closing || is_one_of(VOID, &name), name, attributes })
        }
        html5gum::Token::EndTag(tag) => Some(Token::Close { name: text(&tag.name) }),
        html5gum::Token::String(string) => Some(Token::Text { text: text(&string) }),
        _ => None,
    })
}

pub fn tokens(_: &Cx, html: String) -> Result<Json> {
    Ok(tokenize(&html).map(|token| json!(token)).collect())
}

pub fn readable(_: &Cx, html: String, url: Option<String>) -> Result<Json> {
    Ok(read_page(&html, url.and_then(|url| Url::parse(&url).ok())))
}

/// The page's `title`, and its `text` as Markdown.
pub fn read_page(html: &str, base: Option<Url>) -> Json {
    let mut page = Page { base, ..Page::default() };
    let mut tokens = tokenize(html);
    while let Some(token) = tokens.next() {
        match token {
            Token::Open { name, attributes, is_empty } => {
                let role = attributes.get("role").map_or(name.as_str(), String::as_str);
                page.main = page.main.or((role == "main").then_some(page.text.len()));
                let is_aside = attributes.contains_key("hidden") || matches!(role, "navigation" | "search");
                let is_hidden = is_aside && !is_one_of(LOOSE, &name);
                if is_empty || !(is_hidden || name == "title" || is_one_of(UNREAD, &name)) {
                    page.open(&name, &attributes);
                } else {
                    let inside = skip(&mut tokens, &name);
                    page.title = page.title.or((name == "title").then(|| words(&inside)));
                }
            }
            Token::Close { name } => page.close(&name),
            Token::Text { text } => page.write(&text),
        }
    }
    let main = page.main.and_then(|start| page.text.get(start..)).filter(|main| !main.trim().is_empty());
    json!({ "title": page.title, "text": main.unwrap_or(&page.text).trim() })
}

/// Passes over an element that has just opened, and gives its text.
fn skip(tokens: &mut impl Iterator<Item = Token>, element: &str) -> String {
    let (mut depth, mut inside) = (1, String::new());
    while depth > 0 {
        match tokens.next() {
            Some(Token::Open { name, is_empty: false, .. }) if name == element => depth += 1,
            Some(Token::Close { name }) if name == element => depth -= 1,
            Some(Token::Text { text }) => inside.push_str(&text),
            Some(_) => {}
            None => break,
        }
    }
    inside
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Markdown, as far as it has been written. Breaks and marks are owed until there is text, so none stands alone.
#[derive(Default)]
struct Page {
    base: Option<Url>,
    title: Option<String>,
    text: String,
    /// Where in `text` the page says that its main content begins.
    main: Option<usize>,
    newlines: usize,
    space: bool,
    /// What begins the line: a heading's or an item's mark.
    prefix: String,
    /// The target of the open link, and whether its `[` has been written.
    link: Option<(String, bool)>,
    /// For each open list, the number of its last item if it is numbered.
    lists: Vec<Option<usize>>,
    in_code: bool,
    owes_backtick: bool,
    is_preformatted: bool,
    cells: usize,
}

impl Page {
    fn open(&mut self, name: &str, attributes: &Attributes) {
        let attribute = |name: &str| attributes.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        match name {
            "br" if self.is_preformatted => self.text.push('\n'),
            _ if self.is_preformatted => {}
            "base" => self.base = attribute("href").and_then(|href| self.resolve(href)).or(self.base.take()),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.newlines = 2;
                self.prefix = format!("{} ", "#".repeat(name[1..].parse().unwrap_or(1)));
            }
            "ul" | "ol" => {
                self.end_line(if self.lists.is_empty() { 2 } else { 1 });
                self.lists.push((name == "ol").then_some(0));
            }
            "li" => {
                self.end_line(1);
                let number = self.lists.last_mut().and_then(|last| Some(*last.insert((*last)? + 1)));
                let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT));
                self.prefix = format!("{indent}{} ", number.map_or("-".into(), |number| format!("{number}.")));
            }
            "pre" => {
                self.newlines = 2;
                self.put("```\n");
                self.is_preformatted = true;
            }
            "code" => (self.in_code, self.owes_backtick) = (true, true),
            "a" => {
                self.close("a");
                let href = attribute("href").filter(|href| !href.starts_with('#') && !href.starts_with("javascript:"));
                self.link = href.map(|href| (self.resolve(href).map_or_else(|| href.into(), String::from), false));
            }
            "img" => attribute("alt").into_iter().for_each(|alt| self.write(&format!(" {alt} "))),
            "hr" => self.newlines = 2,
            "td" | "th" => {
                if self.cells > 0 && !self.text.is_empty() {
                    self.newlines = 0;
                    self.text.push_str(" |");
                    self.space = true;
                }
                self.cells += 1;
            }
            _ => self.block(name),
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "pre" if self.is_preformatted => {
                self.text.truncate(self.text.trim_end().len());
                self.text.push_str("\n```");
                (self.is_preformatted, self.newlines) = (false, 2);
            }
            _ if self.is_preformatted => {}
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => (self.newlines, self.prefix) = (2, String::new()),
            "ul" | "ol" => {
                self.lists.pop();
                self.prefix.clear();
                self.end_line(if self.lists.is_empty() { 2 } else { 1 });
            }
            "code" => {
                let was_written = std::mem::take(&mut self.in_code) && !std::mem::take(&mut self.owes_backtick);
                self.text.extend(was_written.then_some('`'));
            }
            "a" => {
                if let Some((target, true)) = self.link.take() {
                    self.text.extend(["](", &target, ")"]);
                }
            }
            _ => self.block(name),
        }
    }

    fn block(&mut self, name: &str) {
        if name == "tr" {
            self.cells = 0;
        }
        if is_one_of(PARAGRAPHS, name) {
            self.end_line(if self.lists.is_empty() { 2 } else { 1 });
        } else if is_one_of(LINES, name) {
            self.end_line(1);
        }
    }

    fn end_line(&mut self, newlines: usize) {
        self.newlines = self.newlines.max(newlines);
    }

    fn resolve(&self, href: &str) -> Option<Url> {
        Url::options().base_url(self.base.as_ref()).parse(href).ok()
    }

    fn write(&mut self, text: &str) {
        if self.is_preformatted {
            let at_start = self.text.ends_with("```\n");
            return self.text.push_str(text.strip_prefix('\n').filter(|_| at_start).unwrap_or(text));
        }
        self.space |= text.starts_with(char::is_whitespace);
        if !text.trim().is_empty() {
            self.put(&words(text));
            self.space = text.ends_with(char::is_whitespace);
        }
    }

    /// Writes what is owed, then `text`.
    fn put(&mut self, text: &str) {
        let in_link = matches!(self.link, Some((_, true)));
        match (std::mem::take(&mut self.newlines), std::mem::take(&mut self.space), std::mem::take(&mut self.prefix)) {
            (0, false, _) => {}
            (newlines, ..) if newlines == 0 || in_link => self.text.push(' '),
            (newlines, _, prefix) => self.text.extend(["\n".repeat(newlines), prefix]),
        }
        if let Some((_, written @ false)) = &mut self.link {
            *written = true;
            self.text.push('[');
        }
        self.text.extend(std::mem::take(&mut self.owes_backtick).then_some('`'));
        self.text.push_str(text);
    }
}
