//! Buffers, and the statements that use them.

use warpsight_syntax::descriptor::{Scalar, Type};

use super::Generator;

#[derive(Clone)]
pub(super) struct Buffer {
    name: String,
    is_shared: bool,
    element: Type,
    /// `None` is a run-time size.
    extents: Vec<Option<u64>>,
}

fn size(ty: Type) -> u64 {
    ty.bytes().expect("no buffer is opaque").into()
}

impl Generator {
    pub(super) fn declare_buffers(&mut self) {
        let clamped = if self.options.vyre { " clamped" } else { "" };
        if self.options.outputs {
            self.line(format!("global out: u32[] write{clamped}"));
        }
        for number in 0..self.random.between(2, 4) {
            let is_shared = number % 2 == 0;
            let types = "u32 u32 u32 f32 f32 f32 i32 u8 u16 f16 u64 f64 u32x2 f32x4";
            let element = self.random.word(types).parse().expect("a type's name");
            let columns = Some(self.random.pick(&[8, 16, 17, 24, 32, 32, 32, 33, 64]));
            let mut extents = match self.random.below(10) {
                0..5 => vec![Some(self.random.pick(&[64, 100, 256, 1024, 1024]))],
                5..9 => vec![Some(self.random.pick(&[4, 8, 16, 32])), columns],
                _ => vec![Some(2), Some(self.random.pick(&[3, 8])), columns],
            };
            if !is_shared && self.random.chance(70) {
                extents[0] = None;
            }
            let space = if is_shared { "shared" } else { "global" };
            let name = self.name(if is_shared { "tile" } else { "data" });
            let written = |extent: &Option<u64>| extent.map_or("[]".into(), |it| format!("[{it}]"));
            let shape: String = extents.iter().map(written).collect();
            self.line(format!("{space} {name}: {element}{shape}{clamped}"));
            self.buffers.push(Buffer { name, is_shared, element, extents });
        }
    }

    pub(super) fn access(&mut self) {
        let buffer = self.random.pick(&self.buffers);
        let is_atomic =
            matches!(buffer.element, Type::Scalar(Scalar::U32 | Scalar::I32 | Scalar::U64));
        let has_matrices = buffer.is_shared && self.has_full_warps() && !self.options.vyre;
        match self.random.below(20) {
            0..3 if is_atomic => self.atomic(&buffer),
            3 if has_matrices => self.matrix_access(&buffer),
            4 if buffer.is_shared && !self.options.vyre => self.copy(&buffer),
            0..12 => {
                let (modifiers, ty, count) = self.shape(&buffer);
                let place = self.place(&buffer, size(ty) * count);
                self.define_loaded(format!("load{modifiers} {place}"), ty, count);
            }
            _ => {
                let (modifiers, ty, count) = self.shape(&buffer);
                let place = self.place(&buffer, size(ty) * count);
                self.line(format!("store{modifiers} {place}, {}", self.stored(ty, count)));
            }
        }
    }

    fn atomic(&mut self, buffer: &Buffer) {
        let operators = "add add add min max and or xor exchange compare_exchange";
        let operator = self.random.word(operators);
        let place = self.place(buffer, size(buffer.element));
        let operands = self.stored(buffer.element, 1 + u64::from(operator == "compare_exchange"));
        self.define_loaded(format!("atomic.{operator} {place}, {operands}"), buffer.element, 1);
    }

    fn matrix_access(&mut self, buffer: &Buffer) {
        let count = self.random.pick(&[1, 2, 4]);
        let transposed = self.random.pick(&["", ".trans"]);
        let rest = format!("x{count}{transposed} {}", self.place(buffer, 16));
        if self.random.chance(70) {
            self.define_loaded(format!("ldmatrix.{rest}"), Type::U32, count);
        } else {
            self.line(format!("stmatrix.{rest}, {}", self.stored(Type::U32, count)));
        }
    }

    fn copy(&mut self, destination: &Buffer) {
        let (modifiers, ty, count) = self.shape(destination);
        let [to, from] = [destination, &self.buffers[1]].map(|it| self.place(it, size(ty) * count));
        self.line(format!("copy{modifiers} {to}, {from}"));
    }

    /// The modifiers of an access of up to 16 bytes, and the type and count that they give it.
    fn shape(&self, buffer: &Buffer) -> (String, Type, u64) {
        if self.options.vyre || self.random.chance(70) {
            return (String::new(), buffer.element, 1);
        }
        let retypes = self.random.chance(25);
        let other = Type::Scalar(self.random.pick(&[Scalar::U8, Scalar::U32, Scalar::U64]));
        let ty = if retypes { other } else { buffer.element };
        let count = self.random.pick(&[2, 2, 4, 4, 8, 16]).min(16 / size(ty));
        let width = if count > 1 { format!(".v{count}") } else { String::new() };
        (if retypes { format!("{width}.{ty}") } else { width }, ty, count)
    }

    /// An element from which `bytes` bytes are usually aligned and within the buffer.
    fn place(&self, buffer: &Buffer, bytes: u64) -> String {
        let mut place = buffer.name.clone();
        for (axis, &extent) in buffer.extents.iter().enumerate() {
            let is_last = axis + 1 == buffer.extents.len();
            let is_aligned = is_last && self.random.chance(92);
            let unit = if is_aligned { (bytes / size(buffer.element)).max(1) } else { 1 };
            let mut subscript = self.index(self.random.between(0, 1 + u64::from(is_last)) as u32);
            if let Some(extent) = extent.filter(|_| self.random.chance(90)) {
                subscript = format!("{subscript} % {}", (extent / unit).max(1));
            }
            if unit > 1 {
                subscript = format!("{subscript} * {unit}");
            }
            if self.random.chance(4 + self.wildness / 2) {
                subscript = format!("{}({subscript})", self.random.word("i32 i32 u64 i64 u16 i8"));
            }
            place += &format!("[{subscript}]");
        }
        place
    }

    fn stored(&self, ty: Type, count: u64) -> String {
        let loaded: Vec<_> = self.scope.loaded.iter().filter(|(_, other)| *other == ty).collect();
        let value = |_| match self.random.below(6) {
            0 | 1 if !loaded.is_empty() => self.random.pick(&loaded).0.clone(),
            0..3 if self.options.outputs => format!("{ty}(sum + %thread)"),
            3 => format!("{ty}({})", self.random.below(9)),
            _ => format!("{ty}({})", self.atom()),
        };
        (0..count).map(value).collect::<Vec<_>>().join(", ")
    }

    fn define_loaded(&mut self, instruction: String, ty: Type, count: u64) {
        let names: Vec<String> = (0..count).map(|_| self.name("%loaded")).collect();
        self.line(format!("{} = {instruction}", names.join(", ")));
        if !self.options.outputs {
            return;
        }
        for name in names {
            // A cast of noise to an integer would nearly always saturate or give zero.
            if ty == Type::F32 && !self.options.vyre {
                self.line(format!("sum = sum * 31 + bitcast(u32, {name})"));
            } else if ty.scalar().is_some() {
                self.line(format!("sum = sum * 31 + u32({name})"));
            }
            self.scope.loaded.push((name, ty));
        }
    }
}
