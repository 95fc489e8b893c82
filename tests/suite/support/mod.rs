//! What the tests share: a scratch home, a scripted model, and ways to drive the binary.

pub mod model;
mod process;
mod reply;
mod rpc;
mod sandbox;
pub mod terminal;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use model::{Model, Request};
pub use process::{Process, Run, is_running};
pub use reply::{Gate, Reply, call, calls, ending, frame, refuse, say};
pub use rpc::Rpc;
pub use sandbox::Sandbox;

/// How long any wait may take. It only ends a test that would hang, so it allows for a very busy machine.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Waits for `probe` to give a value.
#[track_caller]
pub fn until_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "waited in vain for {what}");
        sleep(Duration::from_millis(5));
    }
}

/// Waits for `condition` to hold.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    until_some(what, || condition().then_some(()));
}

/// Asserts that `text` contains `part`, and shows the text if not.
#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` does not contain `part`, and shows the text if it does.
#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    let text = text.as_ref();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
