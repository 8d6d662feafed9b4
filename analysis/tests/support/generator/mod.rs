//! Random `.kir` kernels that have no errors, that end, and whose addresses and guards use no
//! loaded data. Most look like real index arithmetic, and some are wild.

mod accesses;
mod data;
mod expressions;
mod racing;
mod random;
mod redundant;
mod shifted;
mod statements;

use warpsight_syntax::descriptor::Type;

use accesses::Buffer;
#[allow(unused_imports)]
pub(crate) use data::steered_by_data;
#[allow(unused_imports)]
pub(crate) use racing::racing;
use random::Random;
#[allow(unused_imports)]
pub(crate) use redundant::redundant;
#[allow(unused_imports)]
pub(crate) use shifted::shifted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Options {
    /// Shuffles appear only in groups made of full warps of this size.
    pub(crate) warp_size: u32,
    /// Mixes what each thread loads into its word of the buffer `out`, and stores loaded data.
    pub(crate) outputs: bool,
    /// Keeps to what vyre's JSON can hold. There is then no grid, and every buffer is `clamped`.
    pub(crate) vyre: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { warp_size: 32, outputs: false, vyre: false }
    }
}

/// The same seed and options always give the same text.
pub(crate) fn kernel(seed: u64, options: Options) -> String {
    let random = Random::new(seed);
    let workgroup = workgroup(&random);
    let mut generator = Generator {
        wildness: random.pick(&[0, 0, 3, 3, 10, 40]),
        random,
        options,
        workgroup,
        text: String::new(),
        names: 0,
        buffers: Vec::new(),
        scope: Scope::default(),
        has_returned: false,
    };
    generator.kernel();
    generator.text
}

/// SplitMix64's finaliser: a different, unrelated number for each input.
pub(crate) fn scramble(number: u64) -> u64 {
    let number = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let number = (number ^ number >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    number ^ number >> 31
}

struct Generator {
    random: Random,
    options: Options,
    /// The percentage of index terms that are arbitrary expressions.
    wildness: u64,
    workgroup: [u64; 3],
    text: String,
    names: u32,
    buffers: Vec<Buffer>,
    scope: Scope,
    has_returned: bool,
}

/// What the statement being written may use.
#[derive(Clone, Default)]
struct Scope {
    depth: usize,
    loops: usize,
    /// `u32` expressions that depend on no loaded data.
    integers: Vec<String>,
    parameters: Vec<String>,
    /// The variables that no loop's end depends on.
    assignable: Vec<String>,
    loaded: Vec<(String, Type)>,
    /// Each enclosing label, and whether `continue` may name it.
    exits: Vec<(String, bool)>,
    /// Some lanes may be inactive here.
    is_divergent: bool,
    /// In a loop that keeps its lanes together, so that it can shuffle on every turn.
    forbids_return: bool,
}

fn workgroup(random: &Random) -> [u64; 3] {
    match random.below(10) {
        0..4 => [random.pick(&[32, 32, 64, 64, 96, 128]), 1, 1],
        4..7 => {
            random.pick(&[[32, 2, 1], [32, 4, 1], [16, 4, 1], [8, 8, 1], [16, 8, 1], [4, 4, 4]])
        }
        7 => [random.between(1, 100), 1, 1],
        _ => [random.between(1, 12), random.between(1, 5), random.between(1, 2)],
    }
}

impl Generator {
    fn kernel(&mut self) {
        let [x, y, z] = self.workgroup;
        let grids = [[1, 1, 1], [2, 1, 1], [3, 1, 1], [5, 1, 1], [12, 1, 1], [2, 2, 1], [2, 3, 2]];
        let [columns, rows, layers] = self.random.pick(&grids);
        let grid = format!(" grid({columns}, {rows}, {layers})");
        let grid = if self.options.vyre { "" } else { &grid };
        self.line(format!("kernel generated workgroup({x}, {y}, {z}){grid} {{"));
        self.scope.depth = 1;
        if !self.options.vyre {
            self.parameters();
        }
        self.declare_buffers();
        self.line(format!("%thread = (local_id.z * {y} + local_id.y) * {x} + local_id.x"));
        if self.options.outputs {
            self.line("var sum = 0".into());
        }
        for _ in 0..self.random.between(2, 6) {
            self.statement();
        }
        self.access();
        if self.options.outputs {
            let group = format!("(group_id.z * {rows} + group_id.y) * {columns} + group_id.x");
            self.line(format!("store out[({group}) * {} + %thread], sum", self.threads()));
        }
        self.text.push_str("}\n");
    }

    fn parameters(&mut self) {
        for _ in 0..self.random.below(3) {
            let name = self.name("n");
            let ty = self.random.pick(&["u32", "u32", "u32", "i32", "u64"]);
            let value = self.random.pick(&[0, 1, 7, 16, 32, 33, 48, 64, 100, 128, 1001, 1024]);
            let promises = value % 16 == 0 && self.random.chance(30);
            let multiple = if promises { " multiple_of 16" } else { "" };
            self.line(format!("param {name}: {ty}{multiple} = {value}"));
            self.scope.parameters.push(if ty == "u32" { name } else { format!("u32({name})") });
        }
    }

    fn threads(&self) -> u64 {
        self.workgroup.iter().product()
    }

    fn has_full_warps(&self) -> bool {
        let fills_warps = self.threads().is_multiple_of(self.options.warp_size.into());
        fills_warps && !self.scope.is_divergent && !self.has_returned
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: String) {
        self.text.push_str(&"  ".repeat(self.scope.depth));
        self.text.push_str(&line);
        self.text.push('\n');
    }
}
