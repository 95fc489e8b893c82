//! Syntax colours for the code in view. A thread works them out, and code is drawn plain until it has.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    sync::{Arc, mpsc},
    thread,
};

use parking_lot::Mutex;
use ratatui::text::Line;

use crate::{
    tui::{
        kit::Ui,
        text::{self, Code, Row},
        theme::Theme,
    },
    ui::{Role, highlight::Highlighter},
};

/// Past this many lines the colours are forgotten, and those in view are worked out again.
const MOST_LINES: usize = 30_000;
/// How many listings can go on from where they stopped.
const MOST_TIPS: usize = 16;

/// By [`Code::key`].
type Known = Mutex<HashMap<u64, Box<[(Range<usize>, Role)]>>>;

pub struct Colours {
    known: Arc<Known>,
    /// The lines of this frame that have no colours yet.
    wanted: Vec<Arc<Code>>,
    worker: Option<mpsc::Sender<Vec<Arc<Code>>>>,
    ui: Ui,
}

impl Colours {
    pub fn new(ui: Ui) -> Self {
        Self { known: Arc::default(), wanted: Vec::new(), worker: None, ui }
    }

    /// The row in colour, if it is code whose colours are known.
    pub fn line<'a>(&mut self, row: &'a Row, theme: &Theme) -> Option<Line<'a>> {
        let (code, start) = row.code.as_ref().filter(|_| theme.has_color())?;
        let known = self.known.lock();
        let Some(runs) = known.get(&code.key) else {
            self.wanted.push(code.clone());
            return None;
        };
        let start = *start;
        let runs = runs
            .iter()
            .map(|(range, role)| (range.start.saturating_sub(start)..range.end.saturating_sub(start), theme.fg(*role)));
        let (lead, spans) = row.split();
        let spans = text::restyle(lead, []).into_iter().chain(text::restyle(spans, runs));
        Some(spans.collect::<Line>().style(row.line.style))
    }

    /// Asks for the colours that the frame lacked.
    pub fn fetch(&mut self) {
        if self.wanted.is_empty() {
            return;
        }
        let worker = self.worker.get_or_insert_with(|| {
            let ((sender, frames), known, ui) = (mpsc::channel(), self.known.clone(), self.ui.clone());
            // Without the thread, code stays plain.
            _ = thread::Builder::new().name("highlight".into()).spawn(move || work(&frames, &known, &ui));
            sender
        });
        _ = worker.send(std::mem::take(&mut self.wanted));
    }
}

fn work(frames: &mpsc::Receiver<Vec<Arc<Code>>>, known: &Known, ui: &Ui) {
    // The state after the last line of recent listings; `None` for a language that has no grammar.
    let mut tips = VecDeque::<(u64, Option<Highlighter>)>::new();
    while let Ok(first) = frames.recv() {
        let wanted = frames.try_iter().last().unwrap_or(first);
        if known.lock().len() > MOST_LINES {
            known.lock().clear();
        }
        for code in wanted.iter().filter(|code| !known.lock().contains_key(&code.key)) {
            let (mut lines, mut tip) = (Vec::new(), None);
            for line in std::iter::successors(Some(&**code), |line| line.after.as_deref()) {
                tip = tips.iter().position(|(key, _)| *key == line.key).filter(|_| !lines.is_empty());
                if tip.is_some() {
                    break;
                }
                lines.push(line);
            }
            let tip = tip.and_then(|at| tips.remove(at));
            let mut state = tip.map_or_else(|| Highlighter::new(&code.language), |(_, state)| state);
            for line in lines.into_iter().rev() {
                let runs = state.iter_mut().flat_map(|state| state.line(&line.text));
                let runs = runs.filter_map(|(range, role)| Some((range, role?))).collect();
                known.lock().insert(line.key, runs);
            }
            tips.push_front((code.key, state));
            tips.truncate(MOST_TIPS);
        }
        ui.redraw();
    }
}
