//! Findings on the open `.cu` and `.py` files, from the PTX that was built of them.
//!
//! A thread of its own looks for PTX and audits it, so that neither holds up typing. It only reads:
//! no compiler is ever run.

mod findings;
mod watcher;

use std::path::PathBuf;
use std::sync::mpsc;

use warpsight_analysis::Settings;

use super::worker::Worker;
use crate::text::Encoding;
pub(super) use findings::{SourceFinding, link_location, placed};

/// What the findings are wanted for.
#[derive(Clone, PartialEq)]
pub(super) struct Interest {
    pub sources: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    pub editor_settings: Settings,
    pub encoding: Encoding,
}

enum Message {
    Interest(Box<Interest>),
    /// The client has seen files come or go.
    Search,
}

pub(super) struct Builds {
    worker: Worker,
    /// The thread starts when the first source is opened.
    watcher: Option<(mpsc::Sender<Message>, Interest)>,
}

impl Builds {
    pub(super) fn new(worker: Worker) -> Self {
        Self { worker, watcher: None }
    }

    pub(super) fn follow(&mut self, interest: Interest) {
        let sender = match self.watcher.take() {
            Some((sender, known)) if known == interest => {
                return self.watcher = Some((sender, known));
            }
            Some((sender, _)) => sender,
            None if interest.sources.is_empty() => return,
            None => {
                let ((sender, messages), worker) = (mpsc::channel(), self.worker.clone());
                // Without the thread, sources merely have no findings.
                let _ = crate::analysis_thread("builds")
                    .spawn(move || watcher::run(&messages, &worker));
                sender
            }
        };
        let _ = sender.send(Message::Interest(Box::new(interest.clone())));
        self.watcher = Some((sender, interest));
    }

    pub(super) fn search(&self) {
        self.watcher.iter().for_each(|(sender, _)| _ = sender.send(Message::Search));
    }
}
