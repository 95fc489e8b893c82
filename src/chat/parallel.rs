//! One pass over a long history, on all cores.

use std::{num::NonZero, thread};

/// Fewer messages than this are dealt with sooner than a thread starts.
const PER_THREAD: usize = 256;

/// Maps a long list on all cores, keeping its order.
pub fn map_parallel<T: Sync, U: Send>(list: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let run = |share: &[T]| share.iter().map(&map).collect::<Vec<_>>();
    if list.len() <= PER_THREAD {
        return run(list);
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let (own, rest) = list.split_at(list.len().div_ceil(cores).max(PER_THREAD));
    thread::scope(|scope| {
        let others: Vec<_> = rest.chunks(own.len()).map(|share| scope.spawn(|| run(share))).collect();
        let mut mapped = run(own);
        for other in others {
            mapped.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        mapped
    })
}
