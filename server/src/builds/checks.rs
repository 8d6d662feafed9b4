//! Checks the fixes of an open CUDA file, on a thread that ends when its handle is dropped.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use warpsight_analysis::{Code, Remedy, Repair, Repaired, Setback};
use warpsight_syntax::Span;

use super::Setup;
use super::units::Stop;
use super::workshop::Workshop;
use crate::compiler::{Buffers, Failure};

/// No one has asked for a fix yet, so the check waits for a longer pause than a compile does.
const PAUSE: Duration = Duration::from_millis(300);

pub(crate) struct Task {
    pub setup: Arc<Setup>,
    /// Without links.
    pub file: PathBuf,
    pub text: Arc<str>,
    pub buffers: Buffers,
}

/// Of each fix by itself.
pub(crate) struct Check {
    _stop: Stop,
    pub progress: watch::Receiver<Progress>,
}

#[derive(Default)]
pub(crate) struct Progress {
    pub remedies: Vec<Remedy>,
    /// Why there are none, if the file itself was not compiled.
    pub failure: Option<String>,
    pub is_done: bool,
}

impl Progress {
    pub(crate) fn at(&self, span: Span) -> impl Iterator<Item = &Remedy> {
        self.remedies.iter().filter(move |it| it.places.iter().any(|it| it.touches(span)))
    }

    /// That of one finding. Of several, one with a fix.
    pub(crate) fn of(&self, code: Code, place: Span) -> Option<&Remedy> {
        let own = self.remedies.iter().filter(|it| it.code == code && it.places.contains(&place));
        own.min_by_key(|it| it.fixes.is_err())
    }
}

impl Task {
    pub(crate) fn check(self) -> Check {
        let (sender, progress) = watch::channel(Progress::default());
        let stop = self.spawn(PAUSE, move |repair| {
            match repair {
                Ok(repair) => repair
                    .remedies()
                    .for_each(|found| sender.send_modify(|it| it.remedies.push(found))),
                Err(cause) => sender.send_modify(|it| it.failure = Some(cause)),
            }
            sender.send_modify(|it| it.is_done = true);
        });
        Check { _stop: stop, progress }
    }

    /// Dropping the future ends the work.
    pub(crate) fn fix_all(self) -> impl Future<Output = Result<Repaired, String>> {
        let (reply, answer) = oneshot::channel();
        let stop = self.spawn(Duration::ZERO, |repair| _ = reply.send(repair.map(Repair::fix_all)));
        async move {
            let _stop = stop;
            answer
                .await
                .unwrap_or_else(|_| Err("internal error; the details are on standard error".into()))
        }
    }

    /// If the thread does not start, or panics, `work` is dropped, which those who wait for it see.
    fn spawn(
        self,
        pause: Duration,
        work: impl FnOnce(Result<Repair<'_>, String>) + Send + 'static,
    ) -> Stop {
        let (Self { setup, file, text, buffers }, stop) = (self, Stop::default());
        let flag = stop.0.clone();
        let _ = crate::analysis_thread("fixes").spawn(move || {
            let _span = tracing::info_span!("fixes", ?file).entered();
            std::thread::sleep(pause);
            let _: Result<(), Failure> = setup.with_compiler(&file, &buffers, &flag, |compiler| {
                let workshop = Workshop::new(*compiler, setup.settings.clone(), &file);
                work(Repair::new(&workshop, &text).map_err(|setback| match setback {
                    Setback::Stopped => "the check was cancelled".into(),
                    Setback::Errors(cause) | Setback::Failed(cause) => cause,
                }));
                Ok(())
            });
        });
        stop
    }
}
