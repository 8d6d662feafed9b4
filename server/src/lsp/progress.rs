//! Tells the client how far a long audit has got.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::Instant;

use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{self as lsp, ProgressToken, WorkDoneProgress, notification};

use super::outbox::Outbox;
use crate::PATIENCE;

/// It lasts from the first work on a document until its diagnostics are sent, or it is closed.
pub(super) struct Progress {
    outbox: Outbox,
    started: Instant,
    kernels: usize,
    /// With whether the client has taken it. Until then it may not be used.
    token: Option<(ProgressToken, Arc<AtomicBool>)>,
    has_begun: bool,
}

impl Progress {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self { outbox, started: Instant::now(), kernels: 0, token: None, has_begun: false }
    }

    pub(super) fn report(&mut self, left: usize) {
        static TOKENS: AtomicI32 = AtomicI32::new(0);
        self.kernels = self.kernels.max(left);
        if self.started.elapsed() < PATIENCE {
            return;
        }
        let (_, is_taken) = self.token.get_or_insert_with(|| {
            let token = ProgressToken::Number(TOKENS.fetch_add(1, Ordering::Relaxed));
            let is_taken = Arc::new(AtomicBool::new(false));
            let (params, flag) =
                (lsp::WorkDoneProgressCreateParams { token: token.clone() }, is_taken.clone());
            self.outbox.request::<WorkDoneProgressCreate>(params, move |_| {
                flag.store(true, Ordering::Relaxed)
            });
            (token, is_taken)
        });
        if !is_taken.load(Ordering::Relaxed) {
            return;
        }
        let percentage = Some((100 * (self.kernels - left) / self.kernels.max(1)) as u32);
        let title = "Auditing kernels".into();
        let progress = match std::mem::replace(&mut self.has_begun, true) {
            false => WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin {
                title,
                percentage,
                ..Default::default()
            }),
            true => WorkDoneProgress::Report(lsp::WorkDoneProgressReport {
                percentage,
                ..Default::default()
            }),
        };
        self.send(progress);
    }

    fn send(&self, progress: WorkDoneProgress) {
        if let Some((token, _)) = &self.token {
            let value = lsp::ProgressParamsValue::WorkDone(progress);
            self.outbox.notify::<notification::Progress>(lsp::ProgressParams {
                token: token.clone(),
                value,
            });
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.has_begun {
            self.send(WorkDoneProgress::End(Default::default()));
        }
    }
}
