//! Definitions, branches and loops.

use super::Generator;

impl Generator {
    pub(super) fn statement(&mut self) {
        let may_nest = self.scope.depth < 4;
        let may_loop = may_nest && self.scope.loops < 2;
        match self.random.below(32) {
            0..3 => self.define(self.index(2)),
            3 | 4 => self.declare_variable(),
            5..8 if !self.scope.assignable.is_empty() => self.assign(),
            8..12 if may_nest => self.branch(),
            12..16 if may_loop => self.counted_loop(),
            16..19 if may_loop && !self.options.vyre => self.open_loop(),
            19 if may_nest => self.labelled_block(),
            20..23 if !self.scope.exits.is_empty() => self.leave(),
            23 if !self.scope.forbids_return => {
                self.has_returned = true;
                self.line(format!("if {} {{ return }}", self.condition(1)));
            }
            24 | 25 if !self.scope.is_divergent || self.random.chance(40) => {
                self.line("barrier".into());
            }
            26 | 27 => self.subgroup(),
            _ => self.access(),
        }
    }

    fn define(&mut self, expression: String) {
        let name = self.name("%index");
        self.line(format!("{name} = {expression}"));
        self.scope.integers.push(name);
    }

    fn declare_variable(&mut self) {
        let name = self.name("offset");
        let start = if self.random.chance(30) { "1".into() } else { self.index(1) };
        self.line(format!("var {name} = {start}"));
        self.scope.integers.push(name.clone());
        self.scope.assignable.push(name);
    }

    fn assign(&mut self) {
        let name = self.random.pick(&self.scope.assignable);
        let value = match self.random.below(10) {
            0..3 => format!("{name} + {}", self.stride()),
            3 => format!("{name} + {}", self.atom()),
            4 => format!("{name} - {}", self.stride()),
            5 => format!("{name} {}", self.random.pick(&["* 2", "<< 1", ">> 1", "* 3 + 1"])),
            6 => format!("{name} ^ {}", self.stride()),
            7 => format!("({name} + 1) % {}", self.stride()),
            _ => self.index(1),
        };
        self.line(format!("{name} = {value}"));
    }

    fn subgroup(&mut self) {
        let value = self.index(1);
        let expression = match self.random.below(6) {
            0..3 if self.has_full_warps() => {
                let lane = self.random.pick(&["lane_id ^ 1", "lane_id + 4", "lane_id / 2", "0"]);
                format!("subgroup_shuffle({value}, {lane})")
            }
            3 if self.has_full_warps() => {
                format!("subgroup_broadcast({value}, {})", self.uniform())
            }
            0 | 4 => format!("popcount(subgroup_ballot({}))", self.condition(0)),
            1 => format!("subgroup_ballot({})", self.condition(0)),
            _ => format!("subgroup_{}({value})", self.random.word("add min max and or xor mul")),
        };
        self.define(expression);
    }

    /// Writes a block, whose names end with it.
    fn nested(&mut self, header: String, fill: impl FnOnce(&mut Self)) {
        self.line(format!("{header} {{"));
        let outer = self.scope.clone();
        self.scope.depth += 1;
        fill(self);
        self.scope = outer;
        self.line("}".into());
    }

    fn body(&mut self) {
        for _ in 0..self.random.below(3) {
            self.statement();
        }
        if self.random.chance(75) {
            self.access();
        }
        if self.scope.loops > 0 && !self.scope.assignable.is_empty() && self.random.chance(60) {
            self.assign();
        }
    }

    fn branch(&mut self) {
        let arm = |this: &mut Self| {
            this.scope.is_divergent = true;
            this.body();
        };
        self.nested(format!("if {}", self.condition(1)), arm);
        if self.random.chance(35) {
            // `else` shares a line with the brace before it.
            self.text.pop();
            let indentation = self.text.len()..self.text.len() + 2 * self.scope.depth;
            self.nested("else".into(), arm);
            self.text.replace_range(indentation, " ");
        }
    }

    fn labelled_block(&mut self) {
        let label = self.name("'block");
        self.nested(format!("{label}: block"), |this| {
            this.allow_exits(label, false);
            this.body();
        });
    }

    fn allow_exits(&mut self, label: String, may_continue: bool) {
        self.scope.is_divergent = true;
        if !self.options.vyre {
            self.scope.exits.push((label, may_continue));
        }
    }

    fn leave(&mut self) {
        let (label, may_continue) = self.random.pick(&self.scope.exits);
        let word = if may_continue && self.random.chance(50) { "continue" } else { "break" };
        let innermost = self.scope.exits.iter().rfind(|(label, _)| label.starts_with("'loop"));
        let is_implied = innermost.is_some_and(|(innermost, _)| *innermost == label);
        let exit = if is_implied { word.into() } else { format!("{word} {label}") };
        self.line(format!("if {} {{ {exit} }}", self.condition(1)));
    }

    /// A `u32` from 0 to `limit` that may differ between lanes and groups.
    fn bounded(&self, limit: u64) -> String {
        match self.random.below(3) {
            0 => format!("min({}, {limit})", self.atom()),
            1 => format!("{} % {}", self.uniform(), limit + 1),
            _ => format!("{} % {}", self.index(1), limit + 1),
        }
    }

    fn counted_loop(&mut self) {
        let (counter, label) = (self.name("%counter"), self.name("'loop"));
        let is_long = self.scope.loops == 0 && self.random.chance(8);
        let turns = if is_long { self.random.between(33, 150) } else { self.random.between(1, 6) };
        let (stride, threads) = (self.stride(), self.threads());
        let form = self.random.below(if self.options.vyre { 6 } else { 12 });
        let range = match form {
            0..3 => format!("0..{turns}"),
            3 => format!("{}..{}", self.bounded(2), self.bounded(turns + 2)),
            4 => format!("{0}..{0} + {turns}", self.atom()),
            5 => format!("-2..i32({})", self.bounded(turns)),
            6 | 7 => format!("0..{} step {stride}", turns * stride),
            8 | 9 => format!("%thread..{} step {threads}", self.random.below(turns * threads) + 1),
            10 => format!("0..{} step {}", turns + 2, self.bounded(3)),
            // Its counter would wrap if the loop went on.
            _ => format!("u8({} + 230)..255 step 7", self.bounded(20)),
        };
        let stays_together = matches!(form, 0..3 | 6 | 7) && self.random.chance(50);
        self.nested(format!("{label}: for {counter} in {range}"), |this| {
            this.scope.loops += if is_long { 2 } else { 1 };
            let is_u32 = !matches!(form, 5 | 11);
            this.scope.integers.push(if is_u32 { counter } else { format!("u32({counter})") });
            if stays_together {
                this.scope.exits.clear();
                this.scope.forbids_return = true;
            } else {
                this.allow_exits(label, true);
            }
            this.body();
        });
    }

    /// A `while` or `loop` on a counter that nothing else assigns.
    fn open_loop(&mut self) {
        let (counter, label) = (self.name("count"), self.name("'loop"));
        let is_long = self.scope.loops == 0 && self.random.chance(8);
        let turns = if is_long { self.random.between(33, 150) } else { self.random.between(1, 6) };
        let stride = if self.random.chance(50) { 1 } else { self.stride() };
        let end = turns * stride;
        let (start, test, update) = match self.random.below(8) {
            0 => ("0".into(), format!("< {end}"), format!("+ {stride}")),
            1 => (self.bounded(end), format!("<= {end}"), format!("+ {stride}")),
            2 => ("0".into(), format!("< {}", self.bounded(end)), format!("+ {stride}")),
            3 => ("0".into(), format!("!= {end}"), format!("+ {stride}")),
            4 => (self.bounded(turns), self.random.pick(&["> 0", "!= 0"]).into(), "- 1".into()),
            5 => (format!("i32({})", self.bounded(end)), ">= 0".into(), format!("- {stride}")),
            6 => ("1".into(), format!("< {}", self.stride()), "* 2".into()),
            _ => {
                (self.stride().to_string(), "> 0".into(), self.random.pick(&["/ 2", ">> 1"]).into())
            }
        };
        let is_signed = start.starts_with("i32");
        self.line(format!("var {counter} = {start}"));
        self.scope.integers.push(if is_signed {
            format!("u32({counter})")
        } else {
            counter.clone()
        });
        let (test, update) =
            (format!("{counter} {test}"), format!("{counter} = {counter} {update}"));
        let is_while = self.random.chance(65);
        let header = if is_while { format!("while {test}") } else { "loop".into() };
        self.nested(format!("{label}: {header}"), |this| {
            this.scope.loops += if is_long { 2 } else { 1 };
            if !is_while {
                this.line(format!("if !({test}) {{ break }}"));
            }
            // A `continue` before the update would never end.
            let updates_first = this.random.chance(35);
            this.allow_exits(label, updates_first);
            if updates_first {
                this.line(update);
                this.body();
            } else {
                this.body();
                this.line(update);
            }
        });
    }
}
