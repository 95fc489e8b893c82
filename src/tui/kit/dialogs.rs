//! The usual questions, each one call.

use super::{Action, Editor, Page, Pick, Picker, Press, Row, Screen, Ui, preamble::Preamble};

/// With more options than this, a list can be searched.
const FEW: usize = 7;

/// One field under a title and a message. Its outcome is the text, or `None` if cancelled.
pub struct Form {
    pub title: String,
    pub message: String,
    pub field: Editor,
    preamble: Preamble,
}

impl Form {
    /// Lines of the title after its first are shown as a message.
    pub fn new(title: &str, field: Editor) -> Self {
        let (title, message) = split(title);
        Self { title: title.into(), message: message.into(), field, preamble: Preamble::default() }
    }
}

impl Picker {
    /// A question with these answers. Lines of the title after its first are shown as a message.
    pub fn of(title: &str, options: &[impl AsRef<str>]) -> Self {
        let (title, message) = split(title);
        let rows = options.iter().map(|option| Row::new(option.as_ref())).collect();
        let picker = Self::new(title, rows).message(message);
        if options.len() > FEW { picker } else { picker.without_search() }
    }
}

impl Screen for Form {
    type Outcome = Option<String>;

    fn press(&mut self, press: &Press) -> Option<Option<String>> {
        if press.is(Action::Cancel) {
            return Some(None);
        }
        let submitted = press.is(Action::Submit) && !self.field.break_at_backslash();
        if !press.is(Action::Submit) && !self.preamble.press(press) {
            self.field.press(press);
        }
        submitted.then(|| Some(self.field.text()))
    }

    fn draw(&mut self, page: &mut Page) {
        page.title.clone_from(&self.title);
        let mut hints = vec![(Action::Submit, "done"), (Action::Cancel, "cancel")];
        let one_line = self.editor().is_none();
        if !one_line {
            hints.splice(1..1, [(Action::NewLine, "new line"), (Action::ExternalEditor, "your editor")]);
        }
        page.hints(&hints);
        self.preamble.draw(&self.message, page, if one_line { 1 } else { page.room() / 2 });
        let hidden = self.field.draw(page, if one_line { "> " } else { "" }, page.room());
        page.corner = hidden.to_string();
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        Some(&mut self.field).filter(|field| !field.is_one_line())
    }
}

/// Each gives `None`, or false, if the user cancels. Lines of a title after its first are shown as a message.
impl Ui {
    pub async fn pick(&self, picker: Picker) -> Option<usize> {
        if let Pick::Chosen(row) = self.show(picker).await { Some(row) } else { None }
    }

    pub async fn select(&self, title: &str, options: &[impl AsRef<str> + Sync]) -> Option<usize> {
        self.pick(Picker::of(title, options)).await
    }

    pub async fn confirm(&self, title: &str, message: &str) -> bool {
        self.select(&format!("{title}\n{message}"), &["Yes", "No"]).await == Some(0)
    }

    /// Asks for text: `Editor::line("")` for one line, `.masked()` for a secret, `Editor::new(text)` for many lines.
    pub async fn input(&self, title: &str, field: Editor) -> Option<String> {
        self.show(Form::new(title, field)).await
    }
}

/// A first line too long for a rule is part of the message.
fn split(title: &str) -> (&str, &str) {
    const LONGEST: usize = 60;
    let (first, rest) = title.split_once('\n').unwrap_or((title, ""));
    if first.chars().count() > LONGEST { ("", title.trim_end()) } else { (first, rest.trim_matches('\n')) }
}
