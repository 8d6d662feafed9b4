//! What each pass is, apart from any run of it.

use super::passes::STANDARD;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Catalog {
    entries: Vec<CatalogEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CatalogEntry {
    pub name: String,
    /// The path of the Rust module that owns the pass.
    pub module: String,
    pub phase: Phase,
    pub boundary: Boundary,
    /// What it keeps true.
    pub invariant: String,
    /// What it must not raise.
    pub cost_model: String,
    /// A filter for `cargo bench`.
    pub benchmark: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Phase {
    Simplify,
    Memory,
    Cleanup,
    Layout,
    Loops,
    Lower,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Boundary {
    TargetNeutral,
    /// What it does depends on the target's banks, sectors or shared memory.
    TargetSpecific,
}

impl CatalogEntry {
    /// The other fields start empty.
    pub fn new(name: impl Into<String>, phase: Phase, boundary: Boundary) -> Self {
        let (module, invariant, cost_model, benchmark) = Default::default();
        Self { name: name.into(), module, phase, boundary, invariant, cost_model, benchmark }
    }
}

impl Catalog {
    /// Every pass, in the order that they run.
    pub fn standard() -> Self {
        let entries = STANDARD.iter().map(|pass| CatalogEntry {
            name: pass.name.into(),
            module: pass.module.into(),
            phase: pass.phase,
            boundary: pass.boundary,
            invariant: pass.invariant.into(),
            cost_model: pass.cost.name().into(),
            benchmark: format!("optimizer/{}", pass.name),
        });
        entries.collect()
    }

    pub fn entries(&self) -> &[CatalogEntry] {
        &self.entries
    }

    /// The last entry of that name.
    pub fn entry(&self, pass: &str) -> Option<&CatalogEntry> {
        self.entries.iter().rfind(|entry| entry.name == pass)
    }
}

impl FromIterator<CatalogEntry> for Catalog {
    fn from_iter<I: IntoIterator<Item = CatalogEntry>>(entries: I) -> Self {
        Self { entries: entries.into_iter().collect() }
    }
}
