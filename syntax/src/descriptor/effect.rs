//! What a call means for the order of accesses to shared memory.
//!
//! A PTX instruction that has no op of its own is a call of its mnemonic, so the name tells.

use super::Callee;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallEffect {
    /// It neither touches shared memory nor waits for another thread.
    None,
    /// The lanes of a warp run it together, as they do an `mma`.
    Converges,
    /// `cp.async.commit_group`
    CommitsCopies,
    /// `cp.async.wait_group`. The operand says how many of the newest groups may stay pending.
    AwaitsGroups,
    /// `cp.async.wait_all`
    AwaitsCopies,
    /// `mapa`, after which an address may be in another block's shared memory.
    LeavesBlock,
    /// `printf`, which waits for no thread but may read a string in shared memory.
    Prints,
    /// It may touch shared memory, or wait for another thread.
    Unknown,
}

impl Callee {
    /// What `printf` compiles to.
    pub(crate) const PRINT: &str = "vprintf";

    #[doc(hidden)]
    pub fn effect(&self) -> CallEffect {
        let name = match self {
            Self::Function(name) if name == Self::PRINT => return CallEffect::Prints,
            Self::Function(name) => name,
            Self::Opaque { id: None, .. } => return CallEffect::Unknown,
            Self::Operator(_) | Self::Opaque { .. } => return CallEffect::None,
        };
        let Some((opcode, modifiers)) = name.split_once('.') else { return CallEffect::Unknown };
        let has = |word| modifiers.split(['.', ':']).any(|it| it == word);
        match (opcode, modifiers) {
            ("cp", "async.commit_group") => CallEffect::CommitsCopies,
            ("cp", "async.wait_group") => CallEffect::AwaitsGroups,
            ("cp", "async.wait_all") => CallEffect::AwaitsCopies,
            ("mapa", _) => CallEffect::LeavesBlock,
            // It stands for the votes alone, and follows the barrier's own op.
            ("bar" | "barrier", _) if has("red") => CallEffect::None,
            ("mma" | "movmatrix" | "match" | "shfl" | "vote" | "redux", _) => CallEffect::Converges,
            // Of a load or a store, it stands for the registers, beside the accesses if those are known.
            ("wmma", _) => CallEffect::Converges,
            ("ld" | "ldu" | "st" | "atom" | "red", _)
                if ["global", "const", "local", "param"].into_iter().any(has) =>
            {
                CallEffect::None
            }
            (
                "ld" | "ldu" | "st" | "atom" | "red" | "ldmatrix" | "stmatrix" | "cp" | "bar"
                | "barrier" | "mbarrier" | "wgmma" | "tcgen05" | "call" | "bra" | "brx",
                _,
            ) => CallEffect::Unknown,
            _ => CallEffect::None,
        }
    }
}
