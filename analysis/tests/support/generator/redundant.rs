//! Random kernels with much to optimise: corner-case numbers of every type, repeated expressions,
//! and a few places that are used again and again, some of them by several threads at once.

use super::random::Random;

const TYPES: &str = "u32 u32 u32 i32 i32 u8 i8 u16 u64 i64 f32 f32 f64 f16 bool";
const INDICES: &str = "%t %t %t %t+1 %t/2 31-%t %t*2 %t*0 3 global_id.x%32 %t+group_id.x";

struct Writer {
    random: Random,
    text: String,
    /// The values and variables in scope, each with its type.
    operands: Vec<(String, &'static str)>,
    exits: Vec<String>,
    names: u32,
}

pub(crate) fn redundant(seed: u64) -> String {
    let mut writer = Writer {
        random: Random::new(seed),
        text: "kernel redundant workgroup(32) grid(2) {
param n: u32 = 1
global out: u64[]
global data: u32[64]
global table: u32[64] read
shared tile: u32[64]
shared small: u32[16] clamped
scratch own: u32[64]
%t = local_id.x
var sum = 0u64
var a = n
var b = 0
"
        .into(),
        operands: ["%t", "n", "a", "b", "global_id.x"].map(|it| (it.into(), "u32")).into(),
        exits: Vec::new(),
        names: 0,
    };
    (0..16).for_each(|_| writer.statement(0));
    writer.text + "store out[global_id.x], sum + u64(a)\n}\n"
}

impl Writer {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: String) {
        self.text.extend([&line, "\n"]);
    }

    /// Defines a value, and usually lets it count towards the result.
    fn define(&mut self, ty: &'static str, text: String) {
        let name = self.name("%v");
        self.line(format!("{name} = {text}"));
        let bits = match ty {
            "f16" => format!("bitcast(u16, {name})"),
            "f32" => format!("bitcast(u32, {name})"),
            "f64" => format!("bitcast(u64, {name})"),
            _ => name.clone(),
        };
        if self.random.chance(80) {
            self.line(format!("sum = sum * 31 + u64({bits})"));
        }
        self.operands.push((name, ty));
    }

    fn statement(&mut self, depth: u32) {
        let buffer = self.random.word("data data tile tile small own");
        let place = format!("{buffer}[{}]", self.random.word(INDICES).replace('%', " %"));
        let word = self.expression("u32", 1);
        match self.random.below(if depth < 3 { 24 } else { 19 }) {
            0..6 => {
                let ty = self.random.word(TYPES);
                self.define(ty, self.expression(ty, 3));
            }
            6..9 => {
                for _ in 0..self.random.between(1, 3) {
                    match self.random.below(7) {
                        0..3 => self.define("u32", format!("load {place}")),
                        3..6 => self.line(format!("store {place}, {}", self.expression("u32", 1))),
                        _ => self.statement(depth + 1),
                    }
                }
            }
            9 | 10 => self.define("u32", format!("load {place}")),
            11 => self.define("u32", format!("load table[{}]", self.random.word("%t 3 n"))),
            12..15 => self.line(format!("{} = {word}", self.random.word("a b"))),
            15 if depth == 0 => self.line("barrier".into()),
            15 => self.define("u32", format!("subgroup_add({})", self.random.word("%t a 1"))),
            16 if buffer != "own" => self.line(format!("atomic.add {place}, {word}")),
            16..19 if !self.exits.is_empty() => {
                let exit = self.random.pick(&self.exits);
                self.line(format!("if {} {{ {exit} }}", self.expression("bool", 1)));
            }
            16..19 => self.line(format!("store {place}, {word}")),
            19 | 20 => {
                self.nested(format!("if {} {{", self.expression("bool", 1)), &[], depth);
                self.nested("} else {".into(), &[], depth);
                self.line("}".into());
            }
            _ => self.enclosed(depth),
        }
    }

    fn enclosed(&mut self, depth: u32) {
        let (label, counter) = (self.name("'l"), self.name("%i"));
        let exits = ["break", "continue"].map(|word| format!("{word} {label}"));
        let ranges = ["0..3", "0..n", "2..2", "0..12", "%t..4", "1..9 step 4", "0..5 step 1 - 1"];
        match self.random.below(5) {
            0 => self.nested(format!("{label}: block {{"), &exits[..1], depth),
            1 => {
                let count = self.name("count");
                self.line(format!("var {count} = 0"));
                let header = format!("{label}: while {count} < 3 {{\n{count} = {count} + 1");
                self.nested(header, &exits, depth);
            }
            _ => {
                let header = format!("{label}: for {counter} in {} {{", self.random.pick(&ranges));
                self.operands.push((counter, "u32"));
                self.nested(header, &exits, depth);
                self.operands.pop();
            }
        }
        self.line("}".into());
    }

    fn nested(&mut self, header: String, exits: &[String], depth: u32) {
        let outer = (self.operands.len(), self.exits.len());
        self.line(header);
        self.exits.extend_from_slice(exits);
        (0..self.random.below(5)).for_each(|_| self.statement(depth + 1));
        if !self.exits.is_empty() && self.random.chance(15) {
            self.line(self.random.pick(&self.exits));
        }
        self.operands.truncate(outer.0);
        self.exits.truncate(outer.1);
    }

    fn leaf(&self, ty: &str) -> String {
        let (name, own) = self.random.pick(&self.operands);
        match ty {
            _ if self.random.chance(55) && own == ty => name,
            _ if self.random.chance(40) => format!("{ty}({name})"),
            "bool" => self.random.word("true false").into(),
            "f16" | "f32" | "f64" => {
                format!("{ty}({})", self.random.word("0.0 -0.0 1.0 -1.0 0.1 2.5 1e-7 inf nan"))
            }
            _ if ty.starts_with('i') && self.random.chance(30) => {
                format!("({}{ty})", self.random.word("-1 -2 -128"))
            }
            _ if self.random.chance(10) => format!("(~0{ty})"),
            _ => format!("{}{ty}", self.random.word("0 0 1 1 2 3 4 7 8 16 31 32 33 64 127")),
        }
    }

    fn expression(&self, ty: &'static str, depth: u32) -> String {
        if depth == 0 || self.random.chance(15) {
            return self.leaf(ty);
        }
        let (other, is_float) = (self.random.word(TYPES), ty.starts_with('f'));
        let pair = |ty| {
            let a = self.expression(ty, depth - 1);
            let b = match self.random.below(5) {
                0 => a.clone(),
                1 | 2 => self.leaf(ty),
                _ => self.expression(ty, depth - 1),
            };
            (a, b)
        };
        let (a, b) = pair(ty);
        let pick = |floats, integers| self.random.word(if is_float { floats } else { integers });
        match (self.random.below(12), ty) {
            (0, _) => format!("{ty}({})", self.expression(other, depth - 1)),
            (1, _) => format!("select({}, {a}, {b})", self.expression("bool", depth - 1)),
            (2, "bool") => format!("(!{a})"),
            (3..6, "bool") => format!("({a} {} {b})", self.random.word("&& || ^ & | == !=")),
            (_, "bool") => {
                let (a, b) = pair(if other == "bool" { "u32" } else { other });
                format!("({a} {} {b})", self.random.word("< <= > >= == !="))
            }
            (2, _) => format!("{}({a})", pick("- abs floor sqrt sign", "- ~ abs clz popcount")),
            (3, _) => format!("fma({a}, {b}, {})", self.leaf(ty)),
            (4 | 5, _) => {
                let integers = "min max mul_high abs_diff rotate_left saturating_add saturating_sub saturating_mul";
                format!("{}({a}, {b})", pick("min max", integers))
            }
            _ => format!("({a} {} {b})", pick("+ - * /", "+ + - - * * / % & | ^ << >>")),
        }
    }
}
