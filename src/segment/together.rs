//! Independent steps side by side. Natively they share the cores. In a browser there is one, and it works on a step
//! while the others wait for the GPU.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Progress, Stage};
use crate::network::DeviceError;

/// The results are in the order of the items.
pub async fn together<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl AsyncFn(T) -> Result<R, DeviceError> + Sync,
) -> Result<Vec<R>, DeviceError> {
    #[cfg(not(target_family = "wasm"))]
    {
        use rayon::prelude::*;
        Vec::from_iter(items).into_par_iter().map(|item| pollster::block_on(work(item))).collect()
    }
    #[cfg(target_family = "wasm")]
    {
        use futures_util::{StreamExt, TryStreamExt};
        // Each step that waits holds its inputs.
        const MOST_WAITING: usize = 4;
        futures_util::stream::iter(items).map(|item| work(item)).buffered(MOST_WAITING).try_collect().await
    }
}

/// Work on the device, and other work beside it.
pub async fn beside<A: Send, B: Send>(
    device: impl AsyncFnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    #[cfg(not(target_family = "wasm"))]
    return rayon::join(|| pollster::block_on(device()), other);
    #[cfg(target_family = "wasm")]
    futures_util::future::join(device(), async { other() }).await
}

/// Reports a stage whose steps end in any order.
pub struct Tally<'a> {
    stage: Stage,
    total: usize,
    done: AtomicUsize,
    progress: Progress<'a>,
}

impl<'a> Tally<'a> {
    pub fn start(stage: Stage, total: usize, progress: Progress<'a>) -> Self {
        progress(stage, 0.0);
        Self { stage, total, done: AtomicUsize::new(0), progress }
    }

    pub fn add(&self) {
        (self.progress)(self.stage, (self.done.fetch_add(1, Ordering::Relaxed) + 1) as f32 / self.total as f32);
    }
}
