//! The JSON report. `docs/command-line.md` describes it. Fields may be added, but never changed.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use warpsight_analysis::{self as analysis, AccessReport, Anchor, AuditedKernel, Certainty, Unit};
use warpsight_syntax::Span;
use warpsight_syntax::descriptor::Space;
use warpsight_syntax::launch::LaunchOrigin;

use super::Report;
use super::regions::Region;

#[derive(Serialize)]
struct Root<'a> {
    version: u32,
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    diagnostics: Vec<Diagnostic<'a>>,
    kernels: Vec<Kernel<'a>>,
}

#[derive(Serialize)]
pub(super) struct Range {
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Serialize)]
pub(super) struct Diagnostic<'a> {
    code: &'a str,
    severity: &'a str,
    message: &'a str,
    #[serde(flatten)]
    range: Range,
    notes: Vec<Note<'a>>,
    witness: Option<Witness<'a>>,
    copies: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    kernels: Vec<usize>,
    #[serde(flatten)]
    source: Option<InSource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    call_sites: Vec<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<Other<'a>>,
}

/// The second end of a finding that has two.
#[derive(Serialize)]
struct Other<'a> {
    #[serde(flatten)]
    range: Range,
    kind: &'a str,
    witness: Witness<'a>,
    #[serde(flatten)]
    source: Option<InSource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    call_sites: Vec<Source>,
}

#[derive(Serialize)]
struct SharedBuffer<'a> {
    buffer: &'a str,
    races: &'a str,
}

#[derive(Serialize)]
struct Source {
    path: String,
    line: usize,
    column: usize,
}

#[derive(Serialize)]
struct InSource {
    /// Where the compiler says that it is.
    source: Source,
    /// What is underlined, if the file was found.
    source_range: Option<Range>,
}

#[derive(Serialize)]
struct Compiled<'a> {
    symbol: &'a str,
    signature: &'a str,
    block_is_assumed: bool,
    registers: Option<u32>,
    is_in_library: bool,
    launch: Option<Launch>,
    unmodelled: Vec<Unmodelled<'a>>,
}

/// The facts that were read from host code or from a profile.
#[derive(Serialize)]
pub(super) struct Launch {
    source: Option<Source>,
    profile: Option<String>,
    grid: Option<[u32; 3]>,
    dynamic_shared_bytes: Option<u64>,
    arguments: BTreeMap<String, i64>,
    microseconds: Option<f64>,
    count: Option<u64>,
}

#[derive(Serialize)]
struct Unmodelled<'a> {
    #[serde(flatten)]
    range: Range,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
}

#[derive(Serialize)]
struct Note<'a> {
    message: &'a str,
    #[serde(flatten)]
    range: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Witness<'a> {
    group: [u32; 3],
    warp: u32,
    iterations: &'a [u64],
    lanes: &'a [u8],
    addresses: &'a [i64],
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: &'a str,
    target: &'a str,
    block: [u32; 3],
    #[serde(flatten)]
    compiled: Option<Compiled<'a>>,
    accesses: Vec<Access<'a>>,
    shared_buffers: Vec<SharedBuffer<'a>>,
}

#[derive(Serialize)]
pub(super) struct Access<'a> {
    #[serde(flatten)]
    range: Range,
    kind: &'a str,
    space: &'a str,
    buffer: &'a str,
    bytes: Option<u32>,
    certainty: &'a str,
    ways: Option<u32>,
    wavefronts: Option<u32>,
    sectors: Option<u32>,
    distinct_addresses: Option<u32>,
    efficiency: Option<f64>,
    broadcast: bool,
    per_group: Option<Totals>,
    assumptions: Vec<Note<'a>>,
    reasons: Vec<Note<'a>>,
    #[serde(flatten)]
    source: Option<InSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    merged_into: Option<Range>,
}

#[derive(Serialize)]
struct Totals {
    requests: f64,
    cost: f64,
    ideal: f64,
    excess: f64,
}

pub(super) fn write(reports: &[Report], output: &mut dyn Write) -> io::Result<()> {
    let files = reports.iter().map(|report| File {
        path: &report.path,
        diagnostics: report.diagnostics.iter().map(|it| diagnostic(report, it)).collect(),
        kernels: report.kernels.iter().map(|it| kernel(report, it)).collect(),
    });
    super::escaping::write_json(&Root { version: 1, files: files.collect() }, output)
}

pub(super) fn range(report: &Report, span: Span) -> Range {
    let Region { start: (line, column), end: (end_line, end_column), .. } = report.region(span);
    Range { line, column, end_line, end_column }
}

fn source(report: &Report, location: &analysis::SourceLocation) -> Source {
    let path = report.source_path(location).to_owned();
    Source { path, line: location.line as usize, column: location.column.max(1) as usize }
}

fn in_source(report: &Report, location: &analysis::SourceLocation) -> InSource {
    let source_range = report.source_code(location).map(|(file, span)| range(file, span));
    InSource { source: source(report, location), source_range }
}

pub(super) fn diagnostic<'a>(
    report: &Report,
    diagnostic: &'a analysis::Diagnostic,
) -> Diagnostic<'a> {
    let notes = diagnostic.notes.iter().map(|message| Note { message, range: None, key: None });
    let related = diagnostic.related.iter().map(|(span, message)| Note {
        message,
        range: Some(range(report, *span)),
        key: None,
    });
    Diagnostic {
        code: diagnostic.code,
        severity: diagnostic.severity.into(),
        message: &diagnostic.message,
        range: range(report, diagnostic.span),
        notes: notes.chain(related).collect(),
        witness: diagnostic.witness.as_ref().map(Witness::from),
        copies: diagnostic.copies,
        key: diagnostic.key.as_deref(),
        kernels: diagnostic
            .topic
            .iter()
            .flat_map(|it| &it.instances)
            .map(|it| it.position)
            .collect(),
        source: diagnostic.source.as_ref().map(|it| in_source(report, it)),
        call_sites: diagnostic.call_sites.iter().map(|it| source(report, it)).collect(),
        other: diagnostic.other.as_ref().map(|(span, race)| other(report, *span, race)),
    }
}

fn other<'a>(report: &Report, span: Span, race: &'a analysis::Race) -> Other<'a> {
    let provenance = race.first.provenance.as_ref();
    let call_sites = provenance.iter().flat_map(|it| &it.call_sites);
    Other {
        range: range(report, span),
        kind: race.first.kind.into(),
        witness: Witness::from(&race.first.witness),
        source: provenance.map(|it| in_source(report, &it.location)),
        call_sites: call_sites.map(|it| source(report, it)).collect(),
    }
}

impl<'a> From<&'a analysis::Witness> for Witness<'a> {
    fn from(witness: &'a analysis::Witness) -> Self {
        let analysis::Witness { group, warp, iterations, lanes, addresses, .. } = witness;
        Self { group: *group, warp: *warp, iterations, lanes, addresses }
    }
}

pub(super) fn launch(report: &Report, kernel: &AuditedKernel) -> Option<Launch> {
    let launch = kernel.compiled()?.launch();
    let (source, profile) = match launch.origin.as_ref()? {
        LaunchOrigin::Code(location) => (Some(source(report, location)), None),
        LaunchOrigin::Profile(name) => (None, Some(name.to_string())),
    };
    let parameters = kernel.kernel.descriptor.parameters.iter();
    let (microseconds, count) = kernel.time().unzip();
    Some(Launch {
        source,
        profile,
        grid: launch.grid,
        dynamic_shared_bytes: launch.dynamic_shared,
        arguments: parameters
            .filter_map(|it| Some((it.name.clone(), it.signed_value()?)))
            .collect(),
        microseconds,
        count,
    })
}

fn kernel<'a>(report: &Report, kernel: &'a AuditedKernel) -> Kernel<'a> {
    let compiled = kernel.compiled().map(|compiled| {
        let unmodelled = compiled.unmodelled.iter().map(|(span, location, reason)| Unmodelled {
            range: range(report, *span),
            reason,
            source: location.as_ref().map(|it| source(report, it)),
        });
        Compiled {
            symbol: &compiled.symbol,
            signature: &compiled.signature,
            block_is_assumed: !compiled.plausible_blocks.is_empty(),
            is_in_library: kernel.is_in_library(),
            registers: compiled.assembled().map(|it| it.registers),
            launch: launch(report, kernel),
            unmodelled: unmodelled.collect(),
        }
    });
    let bindings = kernel.kernel.descriptor.bindings.iter_enumerated();
    let shared_buffers = bindings.filter(|it| it.1.space == Space::Shared).map(|(id, it)| {
        SharedBuffer { buffer: &it.name, races: kernel.audit.race_verdict(id).into() }
    });
    Kernel {
        shared_buffers: shared_buffers.collect(),
        block: kernel.audit.workgroup,
        compiled,
        name: &kernel.kernel.descriptor.name,
        target: kernel.audit.target.name(),
        accesses: kernel.audit.accesses.iter().map(|it| access(report, kernel, it)).collect(),
    }
}

pub(super) fn access<'a>(
    report: &Report,
    kernel: &'a AuditedKernel,
    access: &'a AccessReport,
) -> Access<'a> {
    let binding = &kernel.kernel.descriptor.bindings[access.binding];
    let figures = access.figures.as_ref();
    let in_unit = |unit| figures.filter(|figures| figures.unit == unit);
    let notes_if = |certainty| {
        let keys =
            if access.certainty == certainty { kernel.note_keys(access) } else { Vec::new() };
        let notes = access.notes.iter().zip(keys);
        notes
            .map(|(note, key)| Note {
                key: Some(key),
                message: &note.text,
                range: note.anchor.map(|it| range(report, kernel.span(it))),
            })
            .collect()
    };
    Access {
        range: range(report, kernel.span(Anchor::Op(access.op))),
        kind: access.kind.into(),
        space: binding.space.into(),
        buffer: &binding.name,
        bytes: access.bytes,
        certainty: access.certainty.into(),
        ways: in_unit(Unit::Wavefront).map(|figures| figures.ways),
        wavefronts: in_unit(Unit::Wavefront).map(|figures| figures.largest),
        sectors: in_unit(Unit::Sector).map(|figures| figures.largest),
        distinct_addresses: in_unit(Unit::Address).map(|figures| figures.largest),
        efficiency: figures.map(|figures| figures.worst.efficiency()),
        broadcast: figures.is_some_and(|figures| figures.is_broadcast),
        per_group: (figures.and_then(|figures| figures.totals)).map(|totals| Totals {
            requests: totals.requests,
            cost: totals.actual,
            ideal: totals.ideal,
            excess: totals.actual - totals.ideal,
        }),
        assumptions: notes_if(Certainty::Assumed),
        reasons: notes_if(Certainty::Unknown),
        source: kernel
            .compiled()
            .and_then(|it| it.source_of(access.op))
            .map(|it| in_source(report, &it)),
        merged_into: access.merged_into.map(|op| range(report, kernel.span(Anchor::Op(op)))),
    }
}
