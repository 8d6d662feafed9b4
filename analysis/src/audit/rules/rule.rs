//! What a rule is made of, and when each is run.

use warpsight_syntax::reading::Compiled;

use super::{About, Claim, Code, DEFINITIONS};
use crate::audit::advice::Advice;
use crate::audit::{
    AccessReport, Barriers, Context, Figures, Finding, KernelAudit, Note, Scope, Subject,
    opportunities,
};
use crate::machine::target::Features;

/// The type is what a finding of the rule claims, and its doc comment is the rule's [`page`].
pub(super) trait Rule {
    const KIND: Kind;
    const SEVERITY: Severity;
    const CHECK: Check;
    /// Rules that fire on most ordinary code wait for the settings to give them a severity.
    const IS_ON_BY_DEFAULT: bool = true;
    /// It is worked out for one shape of block, so it keeps quiet where that is a guess.
    const DEPENDS_ON_BLOCK: bool = false;

    /// The message and the notes.
    fn word(&self, about: &About<'_>) -> (String, Vec<Note>);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
    Hint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The kernel spends more than it needs to.
    Cost,
    /// The kernel is wrong. Such a finding needs a witness that rests on no assumption.
    Fault,
    /// The kernel counts on what GPUs do, but do not promise.
    Portability,
    /// An instruction or a schedule would serve better, by how much is not known.
    Opportunity,
    /// The compiler keeps in memory what could be in registers, at a cost that is not known.
    Placement,
    /// The audit had to guess at something, or to leave it out.
    Coverage,
}

/// What a rule looks at.
#[derive(Clone, Copy)]
pub(in crate::audit) enum Check {
    /// The figures of each access.
    Figures(fn(&Figures) -> Option<Claim>),
    /// The lanes of each access.
    Access(fn(&mut Context<'_>, &Subject<'_>) -> Option<Finding>),
    /// The whole kernel, and the lanes that reach its barriers.
    Kernel(fn(&mut Context<'_>, &Barriers<'_>) -> Vec<Finding>),
    /// The kernel and its audit, on the targets that have any of these features.
    Opportunity(Features, fn(&opportunities::Context<'_>) -> Vec<Finding>),
    /// What the reader knows of a compiled kernel, and its audit.
    Compiled(fn(&Compiled, &KernelAudit) -> Vec<Finding>),
    /// Nothing: whoever plans a fix, makes a guess or looks for races makes its findings.
    Planned,
}

/// A rule's constants, as a row of data.
pub(super) struct Definition {
    code: Code,
    kind: Kind,
    severity: Severity,
    check: Check,
    is_on_by_default: bool,
    depends_on_block: bool,
    page: &'static [&'static str],
}

impl Definition {
    pub(super) const fn of<R: Rule>(code: Code, page: &'static [&'static str]) -> Self {
        Self {
            code,
            kind: R::KIND,
            severity: R::SEVERITY,
            check: R::CHECK,
            is_on_by_default: R::IS_ON_BY_DEFAULT,
            depends_on_block: R::DEPENDS_ON_BLOCK,
            page,
        }
    }
}

/// Declares a rule's type, and keeps its doc comment as the page: a summary on one line, then the
/// explanation, with an example and a remedy that the tests run.
macro_rules! page {
    ($(#[doc = $line:literal])+ pub(crate) struct $name:ident $($fields:tt)+) => {
        $(#[doc = $line])+
        #[derive(Debug, Clone, PartialEq)]
        pub(crate) struct $name $($fields)+

        pub(super) const PAGE: &[&str] = &[$($line),+];
    };
}

/// Gives each rule its module, its [`Code`], its [`Claim`] and its [`Definition`].
macro_rules! rules {
    ($($module:ident::$rule:ident,)+) => {
        $(pub(crate) mod $module;)+

        #[derive(
            Debug, Clone, Copy, PartialEq, Eq,
            strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
        )]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Code {
            $($rule,)+
        }

        #[derive(Debug, Clone, PartialEq)]
        pub(crate) enum Claim {
            $($rule($module::$rule),)+
        }

        static DEFINITIONS: &[Definition] =
            &[$(Definition::of::<$module::$rule>(Code::$rule, $module::PAGE),)+];

        $(impl From<$module::$rule> for Claim {
            fn from(claim: $module::$rule) -> Self {
                Self::$rule(claim)
            }
        })+

        impl Claim {
            pub(super) fn code(&self) -> Code {
                match self {
                    $(Self::$rule(_) => Code::$rule,)+
                }
            }

            pub(super) fn word(&self, about: &About<'_>) -> (String, Vec<super::Note>) {
                match self {
                    $(Self::$rule(claim) => claim.word(about),)+
                }
            }
        }
    };
}

pub(super) use {page, rules};

impl Code {
    fn definition(self) -> &'static Definition {
        &DEFINITIONS[self as usize]
    }

    /// Unless the settings give it another.
    pub fn severity(self) -> Severity {
        self.definition().severity
    }

    /// In Markdown: a title, a summary on one line, and then what the rule means and what to do.
    pub fn page(self) -> String {
        let (name, severity): (&str, &str) = (self.into(), self.severity().into());
        let mut lines = self.definition().page.iter().map(|it| it.strip_prefix(' ').unwrap_or(it));
        let summary = lines.next().unwrap_or_default();
        let off = match self.is_on_by_default() {
            true => "",
            false => {
                " It is off in the editor and in `check` until the settings give it a severity."
            }
        };
        let head = format!("# {name}\n\n{summary}\n\nDefault severity: {severity}.{off}\n");
        lines.fold(head, |page, line| page + line + "\n")
    }

    pub(crate) fn is_cost(self) -> bool {
        self.definition().kind == Kind::Cost
    }

    pub(crate) fn is_fault(self) -> bool {
        self.definition().kind == Kind::Fault
    }

    pub(crate) fn is_opportunity(self) -> bool {
        self.definition().kind == Kind::Opportunity
    }

    pub(crate) fn is_on_by_default(self) -> bool {
        self.definition().is_on_by_default
    }

    pub(crate) fn depends_on_block(self) -> bool {
        self.definition().depends_on_block
    }
}

pub(in crate::audit) fn checks() -> impl Iterator<Item = (Code, Check)> + Clone {
    DEFINITIONS.iter().map(|it| (it.code, it.check))
}

impl Figures {
    fn claim(&self) -> Option<Claim> {
        checks().find_map(|(_, it)| if let Check::Figures(check) = it { check(self) } else { None })
    }

    /// The finding that these figures call for.
    pub(crate) fn code(&self) -> Option<Code> {
        self.claim().map(|it| it.code())
    }
}

pub(in crate::audit) fn check_access(
    context: &mut Context<'_>,
    subject: &Subject<'_>,
    report: &AccessReport,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Nothing says what the lanes of an instruction that the target lacks would do.
    if subject.is_matrix() && !context.target.is_nvidia() {
        return findings;
    }
    for (_, check) in checks() {
        if let (Check::Access(check), Scope::Whole | Scope::Buffer(_)) = (check, context.scope) {
            findings.extend(check(context, subject));
        }
    }
    // A misaligned access traps, so what it would have cost is beside the point.
    if let Some(figures) = &report.figures
        && report.merged_into.is_none()
        && findings.iter().all(|finding| finding.code != Code::MisalignedVector)
        && let Some(claim) = figures.claim()
    {
        let finding = subject.finding(claim, figures.witness.clone());
        findings.push(Finding { advice: Some(Advice::of(figures)), ..finding });
    }
    findings
}

pub(in crate::audit) fn check_kernel(
    context: &mut Context<'_>,
    barriers: &Barriers<'_>,
) -> Vec<Finding> {
    let found = checks().map(|(_, it)| {
        if let Check::Kernel(check) = it { check(context, barriers) } else { Vec::new() }
    });
    found.flatten().collect()
}

pub(crate) fn check_compiled(compiled: &Compiled, audit: &KernelAudit) -> Vec<Finding> {
    let found = checks().map(|(_, it)| {
        if let Check::Compiled(check) = it { check(compiled, audit) } else { Vec::new() }
    });
    found.flatten().collect()
}
