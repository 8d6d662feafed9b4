//! A bar on the terminal, once an audit has taken long enough to wonder about.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use warpsight_analysis::Document;

use crate::PATIENCE;

/// Each file is this many steps, which its kernels share.
const STEPS: u64 = 1000;

pub(super) struct Progress {
    bar: ProgressBar,
    /// The thread that shows the bar, unless its sender is dropped first.
    delay: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub(super) fn start(files: usize) -> Self {
        let style = ProgressStyle::with_template("Auditing {wide_bar} {percent:>3}%");
        let bar =
            ProgressBar::with_draw_target(Some(files as u64 * STEPS), ProgressDrawTarget::hidden());
        bar.set_style(style.expect("the template is valid"));
        let ((sender, done), shown) = (mpsc::channel(), bar.clone());
        let show = move || {
            if done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                // It stays hidden unless standard error is a terminal.
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.tick();
            }
        };
        Self { bar, delay: thread::Builder::new().spawn(show).ok().map(|it| (sender, it)) }
    }

    pub(super) fn audit(&self, document: &mut Document) {
        let (mut all, mut counted) = (None, 0);
        let mut advance = |to: u64| self.bar.inc(to - std::mem::replace(&mut counted, to));
        document.audit_in_parallel(|left| {
            let all = *all.get_or_insert(left);
            advance(STEPS * (all - left) as u64 / all as u64);
            true
        });
        advance(STEPS);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.delay.take() {
            drop(sender);
            let _ = thread.join();
        }
        self.bar.finish_and_clear();
    }
}
