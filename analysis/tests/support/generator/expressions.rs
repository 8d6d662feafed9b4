//! Index expressions and conditions. Each result can be an operand as it stands.

use warpsight_syntax::descriptor::Scalar::{self, I8, I16, I32, I64, U8, U16, U32, U64};

use super::Generator;

const INTEGERS: [Scalar; 11] = [U8, U16, U32, U32, U64, U64, I8, I16, I32, I32, I64];
const COMPARISONS: &str = "< < < <= > >= == !=";

impl Generator {
    /// A `u32` that usually differs between lanes.
    pub(super) fn lane(&self) -> String {
        let words = "%thread %thread local_id.x local_id.x local_id.x local_id.y local_id.z \
                     lane_id global_id.x global_id.x global_id.y global_id.z";
        self.random.word(words).into()
    }

    /// A `u32` that is the same throughout a group.
    pub(super) fn uniform(&self) -> String {
        match self.random.below(10) {
            0..4 if !self.scope.parameters.is_empty() => self.random.pick(&self.scope.parameters),
            4 if !self.options.vyre => self.random.word("group_count.x group_count.y").into(),
            5 => self.random.word("group_id.z subgroup_size").into(),
            _ => self.random.word("group_id.x group_id.x group_id.y").into(),
        }
    }

    pub(super) fn atom(&self) -> String {
        match self.random.below(10) {
            0..4 if !self.scope.integers.is_empty() => self.random.pick(&self.scope.integers),
            4 | 5 => self.uniform(),
            _ => self.lane(),
        }
    }

    pub(super) fn stride(&self) -> u64 {
        self.random.pick(&[2, 2, 3, 4, 4, 5, 8, 8, 9, 16, 16, 17, 24, 32, 32, 33, 64, 128])
    }

    /// A `u32` such as a kernel's author would write.
    pub(super) fn index(&self, depth: u32) -> String {
        if self.random.chance(self.wildness) {
            return format!("u32({})", self.wild(self.random.pick(&INTEGERS), depth + 1));
        }
        if depth == 0 {
            return self.atom();
        }
        let (a, b, stride) = (self.index(depth - 1), self.index(depth - 1), self.stride());
        let bits = self.random.between(1, 5);
        let mask = (1 << bits) - 1;
        match self.random.below(22) {
            0..3 => self.atom(),
            3..7 => format!("({a} * {stride} + {b})"),
            7 | 8 => format!("({a} + {b})"),
            9 => format!("({a} * {stride})"),
            10 => format!("({a} + {})", self.random.below(40)),
            11 => format!("({a} / {stride})"),
            12 => format!("({a} % {stride})"),
            13 => format!("({a} % {stride} * {} + {a} / {stride})", self.stride()),
            14 => format!("({a} ^ ({b} & {mask}))"),
            15 => format!("({a} ^ ({a} >> {} & {mask}))", self.random.between(2, 5)),
            16 => format!("({a} << {bits} | {b} & {mask})"),
            17 => format!("({a} * {} + {b})", self.uniform()),
            18 => format!("{}({a}, {stride})", self.random.word("min max")),
            19 => format!("({} - {a})", self.random.pick(&[31, 127, 1023])),
            20 => format!("select({}, {a}, {b})", self.condition(0)),
            _ => format!("({a} >> {bits})"),
        }
    }

    pub(super) fn condition(&self, depth: u32) -> String {
        let comparison = self.random.word(COMPARISONS);
        if self.random.chance(self.wildness) {
            let ty = self.random.pick(&INTEGERS);
            return format!("({} {comparison} {})", self.wild(ty, depth), self.wild(ty, depth));
        }
        match self.random.below(if depth == 0 { 7 } else { 10 }) {
            0..3 => format!("({} {comparison} {})", self.atom(), self.random.below(40)),
            3 => format!("({} % {} == {})", self.atom(), self.stride(), self.random.below(2)),
            4 => format!("({} {comparison} {})", self.uniform(), self.random.below(4)),
            5 => format!("({} {comparison} {})", self.index(depth), self.uniform()),
            6 => format!("({} < {})", self.index(depth), self.random.below(300)),
            7 => format!("!{}", self.condition(depth - 1)),
            _ => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                format!("({a} {} {b})", self.random.word("&& && || || ^ =="))
            }
        }
    }

    /// Any expression of the integer type `ty`. It is never a bare number.
    fn wild(&self, ty: Scalar, depth: u32) -> String {
        if depth == 0 {
            return format!("{ty}({})", self.atom());
        }
        let other = self.random.pick(&INTEGERS);
        let operand = |ty| match self.random.chance(50) {
            true => self.literal(ty),
            false => self.wild(ty, depth - 1),
        };
        let (a, b) = (self.wild(ty, depth - 1), operand(ty));
        let (a, b) = if self.random.chance(15) { (b, a) } else { (a, b) };
        match self.random.below(18) {
            0..6 => format!("({a} {} {b})", self.random.word("+ + - - * * / % & | ^")),
            6 => format!("({a} {} {})", self.random.word("<< >>"), operand(other)),
            7 => {
                format!("{}({a}, {})", self.random.word("rotate_left rotate_right"), operand(other))
            }
            8 | 9 => {
                let names =
                    "min max abs_diff mul_high saturating_add saturating_sub saturating_mul";
                format!("{}({a}, {b})", self.random.word(names))
            }
            10 | 11 => {
                let names = "- ~ abs sign popcount clz ctz reverse_bits unpack4_low unpack4_high \
                             unpack8_low unpack8_high";
                format!("({}({}))", self.random.word(names), self.wild(ty, depth - 1))
            }
            12 => format!("select({}, {a}, {b})", self.condition(0)),
            13 => format!("fma({a}, {b}, {})", operand(ty)),
            14 => format!("{ty}({})", self.float(&a)),
            15 => format!("{ty}({})", self.condition(0)),
            _ => format!("{ty}({})", self.wild(other, depth - 1)),
        }
    }

    /// Uses only operators whose results are the same on every machine.
    fn float(&self, integer: &str) -> String {
        let float = format!("{}({integer})", self.random.word("f32 f32 f32 f64 f16 bf16"));
        let operator = self.random.word("* * / + -");
        let number = self.random.word("0.5 0.25 1.5 3.0 7.0 0.0");
        let function = self.random.word("floor ceil round trunc abs sqrt");
        format!("{function}({float} {operator} {number})")
    }

    fn literal(&self, ty: Scalar) -> String {
        // vyre's literals have 32 bits.
        let is_too_wide = self.options.vyre && ty.bits() > 32;
        let (least, greatest) = if is_too_wide { (0, i32::MAX.into()) } else { ty.limits() };
        let number = match self.random.below(10) {
            0 => self.random.pick(&[least, greatest, greatest - 1, greatest / 2 + 1]),
            1 => -i128::from(self.random.between(1, 9)),
            2 => self.random.below(u64::MAX) as i128 % greatest,
            3..6 => self.stride().into(),
            _ => self.random.below(9).into(),
        };
        format!("({}{ty})", number.clamp(least, greatest))
    }
}
