//! Kernels whose variables, guards, loops and addresses depend on loaded data.

use super::random::Random;

struct Writer {
    random: Random,
    text: String,
    /// The values in scope, and the variables.
    names: Vec<String>,
}

pub(crate) fn steered_by_data(seed: u64) -> String {
    let text = "kernel steered workgroup(48) grid(2) {\nglobal data: u32[] read\nglobal src: f32[] read\n\
                shared s: u32[4096]\n%t = local_id.x\nvar a = 0\nvar b = 1\nvar c = 0\n";
    let mut writer = Writer {
        random: Random::new(seed),
        text: text.into(),
        names: ["a", "b", "c"].map(String::from).into(),
    };
    writer.block(0, false);
    writer.access();
    writer.text + "}\n"
}

impl Writer {
    fn atom(&self) -> String {
        match self.random.below(10) {
            0 => "%t".into(),
            1 | 2 => self.random.word("0 1 2 3 32 group_id.x").into(),
            _ => self.random.pick(&self.names),
        }
    }

    fn expression(&self) -> String {
        match self.random.chance(50) {
            true => self.atom(),
            false => {
                format!("({} {} {})", self.atom(), self.random.word("+ + - - * & ^ %"), self.atom())
            }
        }
    }

    fn condition(&self) -> String {
        format!("{} {} {}", self.expression(), self.random.word("< > == != <="), self.atom())
    }

    fn access(&mut self) {
        let index = match self.random.below(3) {
            0 => format!("%t * {}", self.expression()),
            1 => format!("%t * {} + {}", self.random.word("1 2 32"), self.expression()),
            _ => self.expression(),
        };
        self.text += &match self.random.below(3) {
            0 => format!("store s[{index}], {}\n", self.expression()),
            1 => format!("%v{} = load s[{index}]\n", self.text.len()),
            _ => format!("%v{} = load src[{index}]\n", self.text.len()),
        };
    }

    fn block(&mut self, depth: u32, in_loop: bool) {
        let scope = self.names.len();
        for _ in 0..self.random.between(2, 6) {
            let name = format!("%v{}", self.text.len());
            match self.random.below(if depth < 2 { 12 } else { 8 }) {
                0 | 1 => {
                    self.text += &format!("{name} = load data[{} % 64]\n", self.expression());
                    self.names.push(name);
                }
                2..=4 => {
                    self.text += &format!("{} = {}\n", self.random.word("a b c"), self.expression())
                }
                5 | 6 => self.access(),
                7 => {
                    let exit = if in_loop {
                        self.random.word("break break continue return barrier")
                    } else {
                        "barrier"
                    };
                    self.text += &format!("if {} {{\n{exit}\n}}\n", self.condition());
                }
                8 | 9 => {
                    self.text += &format!("if {} {{\n", self.condition());
                    self.block(depth + 1, in_loop);
                    self.text += "}\n";
                }
                _ => {
                    let end = if self.random.chance(70) {
                        self.random.word("2 5 20").into()
                    } else {
                        format!("{} % 24", self.atom())
                    };
                    self.text += &format!("for {name} in 0..{end} {{\n");
                    // Two variables that hold what two iterations loaded, as with the ends of a sparse row.
                    let lags = self.random.chance(40);
                    if lags {
                        self.text +=
                            &format!("b = a\n{name}_next = load data[{name}]\na = {name}_next\n");
                    }
                    self.names.push(name);
                    self.block(depth + 1, true);
                    self.names.pop();
                    self.text += "}\n";
                    if lags {
                        self.text += &format!("%v{} = load s[%t * (a - b)]\n", self.text.len());
                    }
                }
            }
        }
        self.names.truncate(scope);
    }
}
