//! An open CUDA or Python file, and the builds that were made of it.

use std::path::Path;
use std::sync::Arc;

use tower_lsp::lsp_types::{self as lsp, DiagnosticSeverity, Location, Url};
use warpsight_analysis::{Diagnostic, SourceDiagnostic, SourceLocation, SourceView};
use warpsight_syntax::Span;
use warpsight_syntax::source::{Definition, Language, SourceText};

use super::fixes::Fixes;
use super::status::{Reason, State, Status};
use crate::builds::{Obstacle, Outcome, SourceBuild};
use crate::compiler::Failure;
use crate::files::kinds::{self, Kind};
use crate::lsp::to_protocol::{self, link_location};
use crate::render::regions::{CALL_SITE, INSTRUCTION};
use crate::render::relocation::absence;
use crate::text::Text;

pub(in crate::lsp) struct Source {
    pub language: Language,
    /// Each with the text of its PTX, if that is in a file.
    pub builds: Vec<(SourceBuild, Option<Text>)>,
    /// Also until the first outcome comes.
    is_compiling: bool,
    obstacle: Option<Obstacle>,
    /// These are `None` after an edit, until they are needed.
    parsed: Option<Arc<SourceText>>,
    view: Option<SourceView>,
    /// The last that the client was told.
    pub status: Option<Status>,
    pub fixes: Fixes,
}

impl Source {
    pub(super) fn new(language: Language) -> Self {
        Self {
            language,
            builds: Vec::new(),
            is_compiling: true,
            obstacle: None,
            parsed: None,
            view: None,
            status: None,
            fixes: Fixes::default(),
        }
    }

    pub(super) fn take(&mut self, outcome: Outcome, text: &Text) {
        if !self.builds.iter().map(|it| &it.0).eq(&outcome.builds) {
            let with_text = |it: SourceBuild| {
                let ptx =
                    (!it.build.is_own).then(|| Text::new(&it.build.ptx.text, text.encoding()));
                (it, ptx)
            };
            (self.builds, self.view) = (outcome.builds.into_iter().map(with_text).collect(), None);
            self.fixes.check = None;
        }
        self.fixes.check.take_if(|_| outcome.is_compiling || outcome.setup != self.fixes.setup);
        self.fixes.setup = outcome.setup;
        (self.is_compiling, self.obstacle) = (outcome.is_compiling, outcome.obstacle);
    }

    pub(super) fn note_edit(&mut self) {
        (self.parsed, self.view, self.fixes.check) = (None, None, None);
    }

    /// `text` is that of the file now.
    pub(in crate::lsp) fn parsed(&mut self, text: &Text) -> Arc<SourceText> {
        self.parsed
            .get_or_insert_with(|| Arc::new(SourceText::new(self.language, text.contents())))
            .clone()
    }

    pub(in crate::lsp) fn view(&mut self, text: &Text) -> &mut SourceView {
        let parsed = self.parsed(text);
        self.view.get_or_insert_with(|| {
            let builds = self
                .builds
                .iter()
                .map(|(it, _)| (it.build.audited.clone(), it.link.recorded.clone()));
            SourceView::new(builds, parsed)
        })
    }

    /// Of the kernels that have been built. `None` if their results hold.
    pub(in crate::lsp) fn delay(&mut self, text: &Text) -> Option<(State, Reason)> {
        let is_outdated =
            self.view(text).is_edited() || self.builds.iter().any(|it| it.0.link.is_stale);
        match &self.obstacle {
            _ if self.is_compiling => Some((State::Compiling, Reason::default())),
            Some(obstacle) if is_outdated || matches!(obstacle, Obstacle::Failed(_)) => {
                Some((State::OutOfDate, Reason::of(obstacle)))
            }
            // Word of the compile is on its way.
            None if is_outdated => Some((State::Compiling, Reason::default())),
            _ => None,
        }
    }

    /// The kernels that no build has, each with why.
    pub(in crate::lsp) fn unchecked(&mut self, text: &Text) -> Vec<(Span, State, Reason)> {
        let is_compiling = matches!(self.delay(text), Some((State::Compiling, _)));
        let is_built = self.delay(text).is_none()
            && !self.builds.is_empty()
            && self.language != Language::Triton;
        let explain = |kernel: Definition| match &self.obstacle {
            _ if is_compiling => (kernel.name, State::Compiling, Reason::default()),
            Some(obstacle) if !is_built => (kernel.name, State::NotChecked, Reason::of(obstacle)),
            _ => {
                (kernel.name, State::NotChecked, Reason::new(absence(kernel).0, absence(kernel).1))
            }
        };
        self.view.iter().flat_map(SourceView::unchecked).map(explain).collect()
    }

    /// Given its present diagnostics.
    pub(super) fn status(
        &mut self,
        uri: &Url,
        text: &Text,
        diagnostics: &[lsp::Diagnostic],
    ) -> Status {
        let (delay, mut unchecked) = (self.delay(text), self.unchecked(text).into_iter());
        let (has_code, missing) = (self.view(text).has_code(), unchecked.len());
        let has_device_code =
            self.language != Language::Triton && kinds::has_device_code(self.parsed(text).text());
        let (state, reason) = match (delay, unchecked.next()) {
            (Some((state, reason)), _) if has_code => (Some(state), reason),
            (_, Some((name, state, mut reason))) => {
                if let (true, Some(cause)) = (has_code, &mut reason.cause) {
                    let others = if missing > 1 {
                        format!(" and {} more", missing - 1)
                    } else {
                        String::new()
                    };
                    *cause = format!("`{}`{others}: {cause}", text.slice(name));
                }
                (Some(state), reason)
            }
            _ if has_code => (Some(State::Checked), Reason::default()),
            _ if !has_device_code => (None, Reason::default()),
            _ if self.is_compiling => (Some(State::Compiling), Reason::default()),
            _ => {
                let unused = || {
                    Reason::new(
                        "no compiled kernel has an access here",
                        "call its functions from a kernel",
                    )
                };
                (Some(State::NotChecked), self.obstacle.as_ref().map_or_else(unused, Reason::of))
            }
        };
        let is_warning = |it: &&lsp::Diagnostic| it.severity <= Some(DiagnosticSeverity::WARNING);
        Status {
            uri: uri.clone(),
            state,
            warnings: diagnostics.iter().filter(is_warning).count(),
            reason,
        }
    }

    pub(in crate::lsp) fn diagnostics(&mut self, uri: &Url, text: &Text) -> Vec<lsp::Diagnostic> {
        let (found, parsed) = (self.view(text).diagnostics(), self.parsed(text));
        let mut all: Vec<_> = found.iter().map(|it| self.convert(it, uri, text)).collect();
        if let (Some(Obstacle::Failed(Failure::Errors(errors))), Ok(path)) =
            (&self.obstacle, uri.to_file_path())
        {
            let path = crate::files::real(&path);
            // Of those elsewhere, the first says enough.
            let shown = errors
                .iter()
                .enumerate()
                .filter(|(position, it)| it.path == path || *position == 0 && !is_header(&path));
            let shown = shown.map(|(_, it)| it.diagnostic(&path, &parsed));
            all.extend(shown.map(|it| {
                to_protocol::diagnostic_at(to_protocol::range(text, it.span), &it, [].into_iter())
            }));
        }
        all
    }

    fn convert(&self, found: &SourceDiagnostic, uri: &Url, text: &Text) -> lsp::Diagnostic {
        let (SourceBuild { build, link }, ptx) = &self.builds[found.build];
        let Diagnostic { source, call_sites, related_in_source, span, .. } = &found.diagnostic;
        let locate = |location: &SourceLocation| match *location.path == *link.recorded {
            true => {
                let span = self.view.as_ref()?.moves(found.build)?.follow(location.span?)?;
                Some(Location::new(uri.clone(), to_protocol::range(text, span)))
            }
            false => link_location(&build.links, location, text.encoding()),
        };
        // A launch has only a line, and may be in a file with no device code.
        let locate = |location: &SourceLocation| {
            locate(location).or_else(|| {
                let start = lsp::Position::new(
                    location.line.checked_sub(1).filter(|_| location.span.is_none())?,
                    0,
                );
                Some(Location::new(
                    Url::from_file_path(&*location.path).ok()?,
                    lsp::Range::new(start, start),
                ))
            })
        };
        let access =
            source.iter().filter(|_| found.is_at_call).map(|it| (it, "the access is here"));
        let others = related_in_source.iter().map(|(it, message)| (it, message.as_str()));
        let in_sources = access.chain(call_sites.iter().map(|it| (it, CALL_SITE))).chain(others);
        let in_sources = in_sources.filter_map(|(it, message)| Some((locate(it)?, message)));
        let instruction = Url::from_file_path(&build.ptx.file).ok().zip(ptx.as_ref());
        let instruction = instruction
            .map(|(it, ptx)| (Location::new(it, to_protocol::range(ptx, *span)), INSTRUCTION));

        let range = to_protocol::range(text, found.span);
        let mut diagnostic =
            to_protocol::diagnostic_at(range, &found.diagnostic, in_sources.chain(instruction));
        if link.is_stale || found.is_edited {
            let name = build.ptx.file.file_name().unwrap_or_default().display();
            let event =
                if build.is_own { "it was compiled".into() } else { format!("`{name}` was built") };
            diagnostic.message =
                format!("stale: {}\nthis file has changed since {event}", diagnostic.message);
        }
        diagnostic
    }
}

fn is_header(path: &Path) -> bool {
    Kind::of(path) == Some(Kind::Header)
}
