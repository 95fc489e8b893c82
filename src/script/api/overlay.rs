//! `pi.ui.overlay`: keys, the mouse and ticks in; styled lines and pixels out.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, MissedTickBehavior, interval},
};

use super::{
    Area,
    args::{Args, Options},
    ui,
};
use crate::{
    registry::Scope,
    script::{Cx, Function, Native, Value},
    ui::{Frame, Mode, Overlay, OverlayInput, Pixels, Request},
};

/// The longest side of a canvas.
const MAX_SIDE: usize = 2000;

pub const AREA: Area = Area {
    title: "Overlays",
    doc: "",
    functions: functions! {
        /// Opens a surface that has the keys, while the agent goes on beneath it, and waits until it closes. It gives
        /// what `view.close` was given. Esc closes it, unless the handler returns `true` for that key. Outside the
        /// terminal it gives nothing at once.
        "ui.overlay"("options": "pi.OverlayOptions", "handler": "fun(event: pi.OverlayEvent, view: pi.View): boolean?")
            -> "any" = waits writes, overlay;
    },
    types: types! {
        Record "pi.OverlayOptions" {
            "title?": "string",
            "width?": "integer" => "In cells; the whole screen's by default.",
            "height?": "integer",
            "fps?": "number" => "Ticks a second, up to 120. Those that the handler is too slow for are skipped.",
        };
        /// The first is always a `resize`. Which fields it has depends on its type.
        Open "pi.OverlayEvent" {
            "type": r#""resize"|"key"|"mouse"|"tick""#,
            "width": "integer",
            "height": "integer",
            "key": "string" => "Such as `up` or `ctrl+x`.",
            "text?": "string" => "What the key would type.",
            "action": r#""down"|"up"|"drag"|"scrollUp"|"scrollDown""#,
            "x": "integer" => "The cell, from 1.",
            "y": "integer",
            "elapsed": "number" => "Milliseconds since the last tick.",
        };
        /// Pixels count from 1, a cell shows two of them one above the other, and a colour is a number `0xRRGGBB`. What
        /// falls outside the canvas is left out.
        Open "pi.View" {
            "draw": "fun(lines?: pi.Lines)" => "Shows the canvas, if there is one, with these lines below it.",
            "close": "fun(result?: any)",
            "canvas": "fun(width: number, height: number, color?: number)" => "Starts a canvas of one colour.",
            "rect": "fun(x: number, y: number, width: number, height: number, color: number)",
            "pixels": "fun(x: number, y: number, width: number, colors: number[])" => "Fills rows of `width` pixels.",
        };
    },
};

/// What the view's methods work on.
struct Surface {
    canvas: Option<Pixels>,
    /// Gone once the overlay has closed.
    frames: Option<watch::Sender<Frame>>,
    closed: Option<oneshot::Sender<Json>>,
}

type Shared = Arc<Mutex<Surface>>;

/// Closes the overlay however its task ends, though the script may keep the view.
struct Open(Shared);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.lock().frames = None;
    }
}

async fn overlay(cx: Cx, mut options: Options, handler: Function) -> Result<Value> {
    let (title, width, height) = (options.take("title")?, options.data("width")?, options.data("height")?);
    let fps: Option<f64> = options.take("fps")?;
    ensure!(fps.is_none_or(|fps| (0.01..=120.0).contains(&fps)), "fps is above 0 and at most 120");
    ensure!(!cx.is_staged(), "the script would not finish loading; open it from a command, a key or a timer");
    if cx.agent.mode() != Mode::Tui {
        return Ok(Value::Null);
    }
    let ((sender, frames), (input, inputs)) = (watch::channel(Frame::default()), mpsc::unbounded_channel());
    let ((close, closed), (mut done, outcome)) = (oneshot::channel(), oneshot::channel());
    let open = Open(Arc::new(Mutex::new(Surface { canvas: None, frames: Some(sender), closed: Some(close) })));
    cx.agent.ui(Request::Overlay(Overlay { title, width, height, frames, input }));

    // As a task of the script's, it ends when the script is unloaded; it also ends when this call is dropped.
    let scope = cx.scope.clone();
    cx.spawn(async move {
        let result = tokio::select! {
            result = run(&handler, view(&open.0), inputs, closed, fps, scope) => result,
            () = done.closed() => return,
        };
        drop(open);
        done.send(result).ok();
    });
    outcome.await.unwrap_or(Ok(Json::Null)).map(Value::from)
}

async fn run(
    handler: &Function,
    view: Value,
    mut inputs: mpsc::UnboundedReceiver<OverlayInput>,
    mut closed: oneshot::Receiver<Json>,
    fps: Option<f64>,
    scope: Scope,
) -> Result<Json> {
    let mut ticks = interval(Duration::from_secs_f64(1.0 / fps.unwrap_or(1.0)));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    // Unset until the size is known.
    let mut last_tick: Option<Instant> = None;
    loop {
        let event = tokio::select! {
            biased;
            result = &mut closed => return Ok(result.unwrap_or_default()),
            input = inputs.recv() => match input {
                Some(input) => json!(input),
                None => return Ok(Json::Null),
            },
            _ = ticks.tick(), if fps.is_some() && last_tick.is_some() => {
                let elapsed = last_tick.replace(Instant::now()).map(|last| last.elapsed().as_secs_f64() * 1000.0);
                json!({ "type": "tick", "elapsed": elapsed })
            }
        };
        last_tick.get_or_insert_with(Instant::now);
        let is_escape = event["key"] == "escape";
        let result = handler.call(vec![event.into(), view.clone()], scope.clone()).await?;
        if is_escape && !matches!(result, Value::Bool(true)) {
            return Ok(closed.try_recv().unwrap_or_default());
        }
    }
}

fn view(surface: &Shared) -> Value {
    let method = |body: fn(&mut Surface, Vec<Value>) -> Result<()>| {
        let surface = surface.clone();
        Value::Native(Native::now(move |_, values| body(&mut surface.lock(), values).map(Into::into)))
    };
    Value::map([
        ("draw", method(Surface::draw)),
        ("close", method(Surface::close)),
        ("canvas", method(Surface::start_canvas)),
        ("rect", method(Surface::rect)),
        ("pixels", method(Surface::pixels)),
    ])
}

/// A place that counts from 1, as one that counts from 0.
fn coordinate(args: &mut Args, name: &str) -> Result<isize> {
    Ok(args.take::<f64>(name)?.floor().clamp(-1e9, 1e9) as isize - 1)
}

fn color(number: f64) -> u32 {
    number as u32 & 0xff_ffff
}

impl Surface {
    fn draw(&mut self, values: Vec<Value>) -> Result<()> {
        let lines = ui::lines(Args::checked(&[("lines?", "pi.Lines")], values)?.take("lines")?)?.unwrap_or_default();
        self.frames.as_ref().map(|frames| frames.send_replace(Frame { pixels: self.canvas.clone(), lines }));
        Ok(())
    }

    fn close(&mut self, values: Vec<Value>) -> Result<()> {
        let result = Args::of(values).take("result")?;
        self.closed.take().map(|closed| closed.send(result));
        Ok(())
    }

    fn start_canvas(&mut self, values: Vec<Value>) -> Result<()> {
        let mut args = Args::of(values);
        let (width, height): (usize, usize) = (args.take("width")?, args.take("height")?);
        ensure!(width.max(height) <= MAX_SIDE, "a canvas is at most {MAX_SIDE} pixels wide and high");
        let ground = args.take::<Option<f64>>("color")?.map_or(0, color);
        self.canvas = Some(Pixels { width: width.max(1), data: vec![ground; width * height] });
        Ok(())
    }

    /// Sets each pixel of a rectangle to what `paint` gives for its row and column within that rectangle.
    fn fill(
        &mut self,
        corner: [isize; 2],
        size: [usize; 2],
        paint: impl Fn(usize, usize) -> Option<u32>,
    ) -> Result<()> {
        let canvas = self.canvas.as_mut().context("there is no canvas yet; call view.canvas first")?;
        let visible = |start: isize, length: usize, limit: usize| {
            let clip = |at: isize| at.clamp(0, limit as isize) as usize;
            clip(start)..clip(start.saturating_add_unsigned(length))
        };
        let [left, top] = corner;
        for y in visible(top, size[1], canvas.data.len() / canvas.width) {
            for x in visible(left, size[0], canvas.width) {
                let pixel = &mut canvas.data[y * canvas.width + x];
                *pixel = paint((y as isize - top) as usize, (x as isize - left) as usize).unwrap_or(*pixel);
            }
        }
        Ok(())
    }

    fn rect(&mut self, values: Vec<Value>) -> Result<()> {
        let mut args = Args::of(values);
        let corner = [coordinate(&mut args, "x")?, coordinate(&mut args, "y")?];
        let size = [args.take::<f64>("width")? as usize, args.take::<f64>("height")? as usize];
        let color = color(args.take("color")?);
        self.fill(corner, size, |_, _| Some(color))
    }

    fn pixels(&mut self, values: Vec<Value>) -> Result<()> {
        let mut args = Args::of(values);
        let corner = [coordinate(&mut args, "x")?, coordinate(&mut args, "y")?];
        let width = args.take::<usize>("width")?.clamp(1, u32::MAX as usize);
        let colors: Vec<f64> = args.take("colors")?;
        let size = [width, colors.len().div_ceil(width)];
        self.fill(corner, size, |row, column| colors.get(row * width + column).copied().map(color))
    }
}
