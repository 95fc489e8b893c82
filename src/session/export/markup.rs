//! Others' text as HTML. Nothing reaches the page but through here.

use std::{cell::Cell, fmt, ops::Range};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{
    chat::Image,
    ui::{Role, diff, highlight::Highlighter},
};

/// Highlighting is slow, so each [`Markup`] leaves code plain after this many bytes.
const HIGHLIGHT_BUDGET: usize = 512 << 10;

pub(super) const EXTENSIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// Displays as text in an element or a quoted attribute.
pub(super) struct Text<'a>(pub &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        pulldown_cmark_escape::escape_html(pulldown_cmark_escape::FmtWriter(f), &visible(self.0))
    }
}

/// The text with a picture, such as ␛, for each control character, and without carriage returns that end lines.
pub(super) fn visible(text: &str) -> String {
    let picture = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(c),
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(picture).collect()
}

pub(super) fn image(image: &Image) -> String {
    match &*image.mime_type {
        kind @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp") => {
            format!(r#"<img alt="An attached image" src="data:{kind};base64,{}">"#, Text(&image.data))
        }
        other => format!(r#"<p class="quiet">An attachment of type {}</p>"#, Text(other)),
    }
}

pub(super) struct Markup {
    budget: Cell<usize>,
}

impl Markup {
    pub fn new() -> Self {
        Self { budget: HIGHLIGHT_BUDGET.into() }
    }

    /// HTML in it is shown as text, images become links, and a link leads only to the web or to mail.
    pub fn markdown(&self, text: &str) -> String {
        let text = visible(text);
        let mut parser = Parser::new_ext(&text, EXTENSIONS);
        let mut closers = Vec::new();
        let events = std::iter::from_fn(|| {
            Some(match parser.next()? {
                Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
                Event::Start(Tag::HtmlBlock) => Event::Html(r#"<p class="plain">"#.into()),
                Event::End(TagEnd::HtmlBlock) => Event::Html("</p>".into()),
                Event::Start(Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. }) => {
                    let is_safe = ["https://", "http://", "mailto:"].iter().any(|scheme| url.starts_with(scheme));
                    let (tag, attribute, closer) = if is_safe { ("a", "href", "</a>") } else { ("u", "title", "</u>") };
                    closers.push(closer);
                    Event::Html(format!(r#"<{tag} {attribute}="{}">"#, Text(&url)).into())
                }
                Event::End(TagEnd::Link | TagEnd::Image) => Event::Html(closers.pop()?.into()),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let pieces = parser
                        .by_ref()
                        .map_while(|event| if let Event::Text(piece) = event { Some(piece) } else { None });
                    let code: String = pieces.map(|piece| piece.into_string()).collect();
                    let info = if let CodeBlockKind::Fenced(info) = &kind { &**info } else { "" };
                    Event::Html(self.code(&code, info.split([' ', ',']).next().unwrap_or_default()).into())
                }
                other => other,
            })
        });
        let mut html = String::from(r#"<div class="prose">"#);
        pulldown_cmark::html::push_html(&mut html, events);
        html + "</div>"
    }

    pub fn code(&self, code: &str, language: &str) -> String {
        let mut highlighter = self.highlighter(language, code.len());
        let lines: Vec<_> = code.trim_end().lines().map(|line| styled(line, highlighter.as_mut(), &[])).collect();
        format!("<pre><code>{}</code></pre>", lines.join("\n"))
    }

    pub fn diff(&self, lines: &[diff::Line], language: &str) -> String {
        let fresh = self.highlighter(language, lines.iter().map(|line| line.text.len()).sum());
        let (mut old, mut new) = (fresh.clone(), fresh.clone());
        let mut html = String::from(r#"<div class="diff">"#);
        for line in lines {
            let (tag, sign, side) = match line.kind {
                diff::Kind::Added => ("ins", "+", &mut new),
                diff::Kind::Removed => ("del", "−", &mut old),
                diff::Kind::Context => ("div", "", &mut new),
                diff::Kind::Gap => {
                    new.clone_from(&fresh);
                    ("div", "⋮", &mut new)
                }
            };
            let text = styled(&line.text, side.as_mut(), &line.changed);
            if tag == "div" {
                old.clone_from(&new);
            }
            let number = line.number.map(|number| number.to_string()).unwrap_or_default();
            html += &*format!("<{tag}><i>{number}</i><i>{sign}</i><code>{text}</code></{tag}>");
        }
        html + "</div>"
    }

    fn highlighter(&self, language: &str, bytes: usize) -> Option<Highlighter> {
        let left = self.budget.get().checked_sub(bytes).filter(|_| !language.is_empty())?;
        Highlighter::new(language).inspect(|_| self.budget.set(left))
    }
}

/// A line in its colours, with the `changed` ranges marked.
fn styled(line: &str, highlighter: Option<&mut Highlighter>, changed: &[Range<usize>]) -> String {
    let runs = highlighter.map_or_else(|| vec![(0..line.len(), None)], |highlighter| highlighter.line(line));
    let mut html = String::new();
    for (range, role) in runs {
        let edges = changed.iter().flat_map(|part| [part.start, part.end]).filter(|edge| range.contains(edge));
        let mut start = range.start;
        for end in edges.chain([range.end]) {
            let tag = if changed.iter().any(|part| part.contains(&start)) { "mark" } else { "span" };
            let text = Text(&line[start..end]);
            html += &*match role.and_then(class) {
                _ if start == end => continue,
                Some(class) => format!(r#"<{tag} class="{class}">{text}</{tag}>"#),
                None if tag == "mark" => format!("<mark>{text}</mark>"),
                None => text.to_string(),
            };
            start = end;
        }
    }
    html
}

fn class(role: Role) -> Option<&'static str> {
    Some(match role {
        Role::SyntaxComment => "c",
        Role::SyntaxKeyword | Role::SyntaxOperator => "k",
        Role::SyntaxFunction => "f",
        Role::SyntaxString => "s",
        Role::SyntaxNumber => "n",
        Role::SyntaxType | Role::SyntaxVariable => "t",
        Role::ToolDiffAdded => "added",
        Role::ToolDiffRemoved => "removed",
        _ => return None,
    })
}
