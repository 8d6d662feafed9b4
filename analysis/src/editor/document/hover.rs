//! What to say about the access under the cursor.

use warpsight_syntax::Span;

use super::Document;
use super::actions::remedy;
use crate::audit::{AccessReport, Anchor};
use crate::fix::FixKind;
use crate::wording::code;
use crate::{AuditedKernel, Hover, Picture};

impl Document {
    pub fn hover(&mut self, offset: usize) -> Option<Hover> {
        let cursor = Span::new(offset, offset);
        let kernel = self.kernels_touching(cursor).pop()?;
        let span_of = |access: &AccessReport| kernel.span(Anchor::Op(access.op));
        let accesses = &kernel.audit.accesses;
        let hovered = accesses.iter().find(|access| span_of(access).touches(cursor))?;
        let accesses = accesses.iter().filter(|access| access.op == hovered.op);
        let pictures = accesses.clone().map(|it| Picture::new(it.figures.as_ref()?)).collect();
        let sections = accesses.map(|access| {
            let shown = self.shown(&kernel, &[]);
            let (mut details, wanted) =
                (shown.details(access), shown.findings_of(access).find_map(remedy));
            let source = kernel.compiled().and_then(|it| it.source_of(access.op));
            details.extend(source.map(|it| format!("compiled from {}", code(&it.to_string()))));
            let wanted = wanted.filter(|_| kernel.compiled().is_none());
            details.extend(wanted.map(|wanted| self.fix_line(&kernel, wanted)));
            (access.headline(), details)
        });
        let mut hover = Hover { span: span_of(hovered), sections: sections.collect(), pictures };
        let races = self.shown(&kernel, &[]).races_at(|it| it.0 == Anchor::Op(hovered.op));
        for race in races.cloned().collect::<Vec<_>>() {
            let wanted = remedy(&race).filter(|_| kernel.compiled().is_none());
            let fix = wanted.map(|it| self.fix_line(&kernel, it));
            self.shown(&kernel, &[]).lead_with(&race, fix, &mut hover);
        }
        Some(hover)
    }

    fn fix_line(&mut self, kernel: &AuditedKernel, wanted: (FixKind, Anchor)) -> String {
        match self.offer(kernel, wanted) {
            Ok(fixes) => format!("quick fix: {}", fixes[0].title),
            Err(reason) if wanted.0 == FixKind::Promotion => {
                format!("no staging in shared memory: {reason}")
            }
            Err(reason) => format!("no quick fix: {reason}"),
        }
    }
}
