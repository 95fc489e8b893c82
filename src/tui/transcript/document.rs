//! The blocks of the transcript. One is parsed and laid out when a row of it is asked for, and forgets both once it
//! has been out of use for long, so neither time nor memory follows the length of the conversation.

use std::{collections::VecDeque, ops::RangeInclusive};

use super::{
    images::Picture,
    item::{Item, Stored},
    look::{Look, Pen},
    renderers::{Rendered, Renderers},
};
use crate::tui::{markdown, text::Row};

/// How many blocks keep their layout, besides those in view.
const KEPT: usize = 200;
/// The rows that the scrollbar allows for a block that has not been seen.
const GUESSED_HEIGHT: u32 = 5;

/// A row of the transcript. A block's own rows count from 1; row 0 is the gap above it, which not every block has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub block: usize,
    pub row: usize,
}

#[derive(Default)]
struct Block {
    stored: Option<Stored>,
    item: Option<Box<Item>>,
    layout: Option<Box<Layout>>,
    /// As last laid out.
    height: Option<u32>,
    /// The user folded or unfolded this block alone.
    flipped: bool,
}

#[derive(Default)]
pub struct Layout {
    pub rows: Vec<Row>,
    pub pictures: Vec<Picture>,
    /// The look that it was made for, or `None` once its item has changed.
    epoch: Option<u64>,
    /// How far the rows of streaming text are final, and the look that they were made for.
    stream: Option<(markdown::Stream, u64)>,
    rendered: Rendered,
    /// What the block's clock shows.
    seconds: Option<u64>,
}

pub struct Document {
    /// The first is the header.
    blocks: Vec<Block>,
    /// The blocks that have a layout, oldest first.
    laid_out: VecDeque<usize>,
    pub look: Look,
    pub renderers: Renderers,
    /// Counts the changes after which any row may be another.
    epoch: u64,
    /// The block that shows in full because a match is hidden in it.
    revealed: Option<usize>,
}

impl Block {
    fn item(&mut self) -> &mut Item {
        self.item.get_or_insert_with(|| Box::new(self.stored.as_ref().map_or(Item::NOTHING, Stored::read)))
    }
}

impl Document {
    pub fn new(look: Look, renderers: Renderers) -> Self {
        Self { blocks: vec![Block::default()], laid_out: VecDeque::new(), look, renderers, epoch: 0, revealed: None }
    }

    /// Puts another history below the header. The notices at the end stay if nobody has seen them yet.
    pub fn replace(&mut self, history: Vec<Stored>) {
        let is_unseen =
            |block: &&Block| block.height.is_none() && matches!(block.item.as_deref(), Some(Item::Notice(..)));
        let unseen = self.blocks.len() - self.blocks.iter().rev().take_while(is_unseen).count();
        self.blocks.splice(1..unseen, history.into_iter().map(|it| Block { stored: Some(it), ..Block::default() }));
        (self.blocks[0].layout, self.revealed) = (None, None);
        self.laid_out.clear();
        self.restyle();
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Makes every layout stale.
    pub fn restyle(&mut self) {
        self.epoch += 1;
    }

    pub fn push(&mut self, item: Item) -> usize {
        self.blocks.push(Block { item: Some(Box::new(item)), ..Block::default() });
        self.blocks.len() - 1
    }

    pub fn item(&mut self, at: usize) -> &Item {
        self.blocks[at].item()
    }

    /// The item, to be laid out again. Text that is streaming may only be added to.
    pub fn change(&mut self, at: usize) -> &mut Item {
        let block = &mut self.blocks[at];
        if let Some(layout) = &mut block.layout {
            layout.epoch = None;
            layout.rendered.expire();
        }
        block.item()
    }

    pub fn is_prompt(&self, at: usize) -> bool {
        let Block { stored, item, .. } = &self.blocks[at];
        stored.as_ref().is_some_and(Stored::is_prompt)
            || matches!(item.as_deref(), Some(Item::Group(items)) if matches!(items.last(), Some(Item::Prompt(..))))
    }

    pub fn is_running(&self, at: usize) -> bool {
        self.blocks[at].item.as_ref().is_some_and(|item| item.running_since().is_some())
    }

    /// Folds or unfolds one block.
    pub fn flip(&mut self, at: usize) {
        if self.revealed.take_if(|revealed| *revealed == at).is_none() {
            self.blocks[at].flipped ^= true;
        }
        self.restyle();
    }

    pub fn unflip_all(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.flipped = false);
    }

    pub fn reveal(&mut self, at: Option<usize>) {
        if std::mem::replace(&mut self.revealed, at) != at {
            self.restyle();
        }
    }

    /// Takes in what scripts' renderers have drawn.
    pub fn collect(&mut self) {
        while let Some(answer) = self.renderers.answer() {
            if let Some(layout) = self.blocks.get_mut(answer.block).and_then(|block| block.layout.as_mut()) {
                layout.rendered.take(answer);
                layout.epoch = None;
            }
        }
    }

    pub fn layout(&mut self, at: usize) -> &Layout {
        let block = &mut self.blocks[at];
        let mut layout = block.layout.take().unwrap_or_else(|| {
            self.laid_out.push_back(at);
            Box::default()
        });
        let revealed = self.revealed == Some(at);
        let pen = if revealed { Pen::unfolded(&self.look) } else { Pen::new(&self.look, block.flipped) };
        let item = block.item();
        let seconds = item.running_since().map(|since| since.elapsed().as_secs());
        if (layout.epoch, layout.seconds) != (Some(self.epoch), seconds) {
            (layout.epoch, layout.seconds) = (Some(self.epoch), seconds);
            let stream = layout.stream.take().filter(|(_, epoch)| *epoch == self.epoch);
            if let Some((text, format)) = pen.streaming(item) {
                let (mut stream, _) = stream.unwrap_or_default();
                stream.update(text, format, &mut layout.rows);
                layout.stream = Some((stream, self.epoch));
            } else {
                let scripted = self.renderers.draw(at, item, &pen, self.epoch, &mut layout.rendered);
                // A match that is revealed was found in the usual look.
                let scripted = scripted.filter(|_| !revealed || matches!(item, Item::Entry(..)));
                layout.rows = scripted.unwrap_or_else(|| pen.rows(item));
                layout.pictures = pen.pictures(item, &mut layout.rows);
            }
            block.height = Some(layout.rows.len() as u32);
        }
        block.layout.insert(layout)
    }

    /// Every row that a block has when nothing is folded. It keeps nothing, and calls no script.
    pub fn unfolded(&self, at: usize) -> Vec<Row> {
        let (block, pen) = (&self.blocks[at], Pen::unfolded(&self.look));
        match (block.item.as_deref(), &block.stored) {
            (Some(Item::Entry(..)), _) => block.layout.as_ref().map(|layout| layout.rows.clone()).unwrap_or_default(),
            (Some(item), _) => pen.rows(item),
            (None, stored) => stored.as_ref().map(|stored| pen.rows(&stored.read())).unwrap_or_default(),
        }
    }

    /// Frees the oldest layouts outside `in_view`.
    pub fn trim(&mut self, in_view: RangeInclusive<usize>) {
        for _ in KEPT..self.laid_out.len() {
            let Some(at) = self.laid_out.pop_front() else { break };
            if in_view.contains(&at) {
                self.laid_out.push_back(at);
                continue;
            }
            let block = &mut self.blocks[at];
            // A frame may pass over any number of blocks that show nothing, and must not read them again.
            if block.height != Some(0) {
                block.layout = None;
                block.item.take_if(|_| block.stored.is_some());
            }
        }
    }

    /// The height of each block with its gap, guessed where it has not been seen.
    pub fn heights(&self) -> impl Iterator<Item = usize> {
        let heights = self.blocks.iter().map(|block| block.height.unwrap_or(GUESSED_HEIGHT) as usize);
        heights.map(|height| height + usize::from(height > 0))
    }

    pub fn height(&mut self, at: usize) -> usize {
        self.layout(at).rows.len()
    }

    /// `None` for a gap.
    pub fn row(&mut self, spot: Spot) -> Option<&Row> {
        self.layout(spot.block).rows.get(spot.row.checked_sub(1)?)
    }

    /// The first row of the first block, from `at` on, that has any.
    pub fn first_from(&mut self, at: usize) -> Option<Spot> {
        let block = (at..self.len()).find(|at| self.height(*at) > 0)?;
        Some(Spot { block, row: usize::from(!self.has_gap(block)) })
    }

    /// The last row above a block.
    pub fn last_before(&mut self, at: usize) -> Option<Spot> {
        (0..at).rev().map(|block| Spot { block, row: self.height(block) }).find(|spot| spot.row > 0)
    }

    pub fn is_in_picture(&mut self, spot: Spot) -> bool {
        self.layout(spot.block).pictures.iter().any(|picture| picture.row_at(spot).is_some())
    }

    /// The row nearest to one that may be gone.
    pub fn settle(&mut self, spot: Spot) -> Option<Spot> {
        let first = self.first_from(spot.block)?;
        Some(first.max(Spot { row: spot.row.min(self.height(spot.block)), ..spot }))
    }

    pub fn below(&mut self, spot: Spot) -> Option<Spot> {
        if spot.row < self.height(spot.block) {
            return Some(Spot { row: spot.row + 1, ..spot });
        }
        self.first_from(spot.block + 1)
    }

    pub fn above(&mut self, spot: Spot) -> Option<Spot> {
        if spot.row > 1 || (spot.row == 1 && self.has_gap(spot.block)) {
            return Some(Spot { row: spot.row - 1, ..spot });
        }
        self.last_before(spot.block)
    }

    /// Calls that take one row each, and notices, stand together.
    fn has_gap(&mut self, at: usize) -> bool {
        let Some(before) = self.last_before(at) else { return false };
        match (self.blocks[before.block].item.as_deref(), self.blocks[at].item.as_deref()) {
            (Some(Item::Call(_)), Some(Item::Call(_))) | (Some(Item::Notice(..)), Some(Item::Notice(..))) => {
                before.row > 1
            }
            _ => true,
        }
    }
}
