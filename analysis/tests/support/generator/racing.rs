//! Random kernels that pass values through shared memory, with every kind of barrier and too few of them.
//!
//! They never wait for ever, and their addresses, guards and stored values use no shared data.

use super::random::Random;

struct Writer {
    random: Random,
    threads: u64,
    text: String,
    names: u32,
    /// The counters of the enclosing loops.
    counters: Vec<String>,
    depth: usize,
    has_returned: bool,
    has_copies: bool,
    /// The percentage of accesses that keep to their thread's own element.
    tidiness: u64,
}

/// The threads that are sure to get to a statement together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Together {
    Thread,
    Warp,
    Block,
}

/// It has a parameter `n` with the value 3, which bounds loops and guards.
pub(crate) fn racing(seed: u64) -> String {
    let random = Random::new(seed);
    let [x, y] =
        random.pick(&[[32, 1], [64, 1], [64, 1], [128, 1], [32, 2], [16, 8], [48, 1], [96, 1]]);
    let (blocks, tidiness, has_copies) =
        (random.pick(&[1, 1, 3]), random.pick(&[20, 60, 80]), random.chance(30));
    let text = format!(
        "kernel generated workgroup({x}, {y}) grid({blocks}) {{\n  param n: u32 = 3\n  global src: u32[] read\n  \
         shared a: u32[256]\n  shared b: u32[2][128]\n  %t = local_id.y * {x} + local_id.x\n"
    );
    let (threads, counters) = (x * y, Vec::new());
    let mut writer = Writer {
        random,
        threads,
        text,
        names: 0,
        counters,
        depth: 1,
        has_returned: false,
        has_copies,
        tidiness,
    };
    for _ in 0..writer.random.between(3, 9) {
        writer.statement(Together::Block);
    }
    writer.text + "}\n"
}

impl Writer {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn nested(&mut self, header: &str, fill: impl FnOnce(&mut Self)) {
        self.line(&format!("{header} {{"));
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.line("}");
    }

    fn body(&mut self, together: Together) {
        for _ in 0..self.random.between(1, 4) {
            self.statement(together);
        }
    }

    fn uniform(&self) -> String {
        match self.random.below(6) {
            0..4 if !self.counters.is_empty() => self.random.pick(&self.counters),
            4 => "group_id.x".into(),
            _ => self.random.below(4).to_string(),
        }
    }

    fn statement(&mut self, together: Together) {
        let (may_nest, is_block) = (self.depth < 4, together == Together::Block);
        let has_warps = is_block && !self.has_returned && self.threads.is_multiple_of(64);
        match self.random.below(40) {
            0..8 if is_block => {
                self.line(if self.has_returned { "barrier.lenient" } else { "barrier" })
            }
            8..11 if together >= Together::Warp => self.line("barrier.warp"),
            11 if together >= Together::Warp => {
                let tiles =
                    ["0xff << (lane_id & 24)", "0xffff << (lane_id & 16)", "3 << (lane_id & 30)"];
                self.line(&format!("barrier.warp {}", self.random.pick(&tiles)));
            }
            12 if has_warps => self.line("barrier 1 + %t / 64, 64"),
            13 if has_warps && may_nest => self.hand_over(),
            14 if is_block && may_nest => {
                for test in ["<", ">="] {
                    self.nested(&format!("if %t {test} 24"), |this| {
                        this.access();
                        this.line("barrier.unaligned.lenient");
                        this.access();
                    });
                }
            }
            15 if self.depth == 1 => {
                self.has_returned = true;
                self.line(&format!(
                    "if %t >= {} {{ return }}",
                    self.random.pick(&[20, 32, 40, 64])
                ));
            }
            16..20 if may_nest => {
                let (test, inner) = match self.random.below(7) {
                    0 => ("%t == 0".into(), Together::Thread),
                    1 => {
                        (format!("%t < {}", self.random.pick(&["16", "40", "n"])), Together::Thread)
                    }
                    2 => (format!("%t % 2 == {} % 2", self.uniform()), Together::Thread),
                    3 | 4 => (format!("%t / 32 == {}", self.uniform()), Together::Warp),
                    _ => (
                        format!(
                            "{} {}",
                            self.uniform(),
                            self.random.pick(&["% 2 == 1", "< 2", "+ 1 < n"])
                        ),
                        Together::Block,
                    ),
                };
                self.nested(&format!("if {test}"), |this| this.body(inner.min(together)));
            }
            20..24 if may_nest && self.counters.len() < 2 => {
                let ends: &[&str] =
                    if self.depth == 1 { &["2", "n", "n", "5", "23"] } else { &["2", "n"] };
                let (counter, end) = (self.name(), self.random.pick(ends));
                self.counters.push(counter.clone());
                self.nested(&format!("for {counter} in 0..{end}"), |this| this.body(together));
                self.counters.pop();
            }
            24..29 if self.has_copies => self.line(self.random.pick(&[
                "call \"cp.async.commit_group\"",
                "call \"cp.async.commit_group\"",
                "call \"cp.async.wait_group\", 0",
                "call \"cp.async.wait_group\", 1",
                "async_wait \"all\"",
            ])),
            _ => self.access(),
        }
    }

    /// One warp produces and another consumes, on lines of their own.
    fn hand_over(&mut self) {
        let mut sides = [("%t < 32", "barrier.arrive 5, 64"), ("%t / 32 == 1", "barrier 5, 64")];
        sides.rotate_left(self.random.below(2) as usize);
        for (test, barrier) in sides {
            self.nested(&format!("if {test}"), |this| {
                this.access();
                this.line(barrier);
                this.access();
            });
        }
        // The producer must not get to the barrier again before the consumer has.
        self.line(&format!("barrier 6, {}", self.threads));
    }

    fn place(&self) -> String {
        let last = self.threads - 1;
        let index = match self.random.below(9) {
            _ if self.random.chance(self.tidiness) => "%t".into(),
            0 => format!("{last} - %t"),
            1 | 2 => format!("%t ^ {}", self.random.pick(&[1, 4, 8, 16, 32])),
            3 => format!("(%t + {}) % 128", self.uniform()),
            4 => "%t % 32".into(),
            5 => "%t / 32".into(),
            6 => format!("%t / {}", self.random.pick(&[2, 8])),
            _ => self.uniform(),
        };
        match self.random.below(4) {
            0 => format!("a[{index}]"),
            1 => format!("a[({index}) + {}]", self.random.pick(&[0, 64, 128])),
            _ => format!("b[({} + {}) % 2][{index}]", self.uniform(), self.random.below(2)),
        }
    }

    fn access(&mut self) {
        let (place, name) = (self.place(), self.name());
        let source = self.random.pick(&["%t", "%t", "%t % 32", "%t / 32", "7"]);
        match self.random.below(20) {
            0..4 if self.has_copies => self.line(&format!("copy {place}, src[{source}]")),
            4 => self.line(&format!("atomic.add {place}, 1")),
            5 => self.line(&format!("{name}, {name}b = load.v2 a[%t * 2]")),
            6 => self.line(&format!("store.v2 a[%t / 2 * 2], %t / 2, {source}")),
            7 | 8 => {
                self.line(&format!("{name} = load src[{source}]"));
                self.line(&format!("store {place}, {name}"));
            }
            9..13 => self.line(&format!("store {place}, {source} + {}", self.uniform())),
            _ => self.line(&format!("{name} = load {place}")),
        }
    }
}
