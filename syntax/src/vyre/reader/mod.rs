//! Reads vyre's JSON: its bindings, its bodies and the ids that tie them together.

mod ops;
mod placed;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::vocabulary::{read_type, write_type};
use super::wire;
use crate::descriptor::{
    Binding, BindingId, BlockId, Builder, Dispatch, KernelDescriptor, OpId, OpKind, Type, ValueId,
    VariableId,
};
use crate::problem::Checked;
use crate::{BindingSpans, Kernel, Problem, ProblemCode, Span};
use placed::{AsVyreWrites, Placed};

type Raw<'a> = &'a RawValue;
type Descriptor<'a, Op> = wire::Descriptor<Raw<'a>, Raw<'a>, Raw<'a>, Op>;

/// A result, and which of its elements if it is that of a vector load.
type Id = (u32, Option<u8>);

/// A kernel and notes about it, or no kernel and the error that prevents one.
/// Spans count from the start of the text.
#[derive(Debug)]
pub struct Reading {
    pub kernel: Option<Kernel>,
    pub problems: Vec<Problem>,
}

pub fn read(text: &str) -> Reading {
    Reader::read(text).unwrap_or_else(|problem| Reading { kernel: None, problems: vec![problem] })
}

struct Reader<'a> {
    text: &'a str,
    builder: Builder,
    notes: Vec<Problem>,
    slots: FxHashMap<u32, BindingId>,
    /// The latest definition of each id, and the block that holds it.
    results: FxHashMap<Id, (ValueId, BlockId)>,
    /// The definitions that inner bodies have hidden, to restore when those end.
    hidden: Vec<(Id, (ValueId, BlockId))>,
    is_open: IndexVec<BlockId, bool>,
    carriers: FxHashMap<String, VariableId>,
    counters: Vec<(String, ValueId)>,
    /// Variables that carry a value out of the body that defines it.
    escapes: FxHashMap<ValueId, VariableId>,
    /// The op being read.
    span: Span,
}

fn span_of(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Span::new(start, start + part.len())
}

/// Parses `part`, a slice of `text`, and places any error within `text`.
fn parse<'a, T: Deserialize<'a>>(text: &str, part: &'a str) -> Checked<T> {
    serde_json::from_str(part).map_err(|error| {
        let line_start: usize =
            part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let offset = (line_start + error.column().saturating_sub(1)).min(part.len());
        let start = (0..=offset).rfind(|&it| part.is_char_boundary(it)).unwrap_or(0);
        let length = part[start..].chars().next().map_or(0, char::len_utf8);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        // The list of every op kind would bury the name that matters.
        let space = part[start..].chars().next().filter(|it| it.is_whitespace() && !it.is_ascii());
        let space =
            space.map(|it| format!("U+{:04X} is not a plain space; retype it", u32::from(it)));
        let cause = match cause.split_once(", expected one of") {
            _ if error.is_syntax() && space.is_some() => space.as_deref().unwrap_or(cause),
            _ if cause == "recursion limit exceeded" => "its JSON nests over the limit of 128 deep",
            Some((brief, choices)) if choices.len() > 120 => brief,
            _ => cause,
        };
        // A binding or an op that is well-formed JSON is underlined whole, as for its other faults.
        let is_whole_file = part.len() == text.trim_start_matches('\u{feff}').len();
        let span = span_of(text, if is_whole_file { &part[start..start + length] } else { part });
        Problem::new(
            ProblemCode::InvalidDescriptor,
            span,
            format!("not a valid vyre descriptor: {cause}"),
        )
    })
}

impl<'a> Reader<'a> {
    fn read(text: &'a str) -> Checked<Reading> {
        let json = text.trim_start_matches('\u{feff}');
        match serde_json::from_str::<Descriptor<'_, AsVyreWrites<'_>>>(json) {
            Ok(source) => Self::descriptor(text, json, source),
            Err(_) => Self::descriptor::<Raw<'_>>(text, json, parse(text, json)?),
        }
    }

    fn descriptor<Op: Placed>(
        text: &'a str,
        json: &str,
        source: Descriptor<'_, Op>,
    ) -> Checked<Reading> {
        let size = source.dispatch.workgroup_size.get();
        let workgroup = parse(text, size)?;
        Dispatch::check_workgroup(workgroup).map_err(|message| {
            Problem::new(ProblemCode::LimitExceeded, span_of(text, size), message)
        })?;
        let name = source.id.get();
        let mut builder =
            Builder::new(parse(text, name)?, span_of(text, name), span_of(text, json));
        builder.set_dispatch(Dispatch { workgroup, grid: None });
        let mut reader = Self {
            text,
            builder,
            notes: Vec::new(),
            slots: FxHashMap::default(),
            results: FxHashMap::default(),
            hidden: Vec::new(),
            is_open: index_vec::index_vec![false],
            carriers: FxHashMap::default(),
            counters: Vec::new(),
            escapes: FxHashMap::default(),
            span: Span::default(),
        };
        reader.reserve(source.body.count_ops());
        source.bindings.slots.iter().try_for_each(|slot| reader.binding(slot))?;
        reader.body(source.body, KernelDescriptor::ENTRY)?;
        Ok(Reading { kernel: Some(reader.builder.finish(false)), problems: reader.notes })
    }

    /// With room for the conversions that reading adds.
    fn reserve(&mut self, ops: usize) {
        let ops = ops + ops / 8;
        self.builder.reserve(ops);
        self.results.reserve(ops);
    }

    fn invalid(&self, message: impl Into<String>) -> Problem {
        Problem::new(ProblemCode::InvalidDescriptor, self.span, message)
    }

    fn binding(&mut self, raw: Raw<'_>) -> Checked<()> {
        self.span = span_of(self.text, raw.get());
        let slot: wire::Slot = parse(self.text, raw.get())?;
        let element = read_type(&slot.element_type).map_err(|message| self.invalid(message))?;
        let binding = Binding {
            name: slot.name,
            space: slot.memory_class,
            visibility: slot.visibility,
            element,
            rows: slot.element_count.map(u64::from),
            inner_extents: Vec::new(),
            slot: slot.slot,
            alignment: None,
            clamped: true,
            vyre_type: (write_type(element) != slot.element_type)
                .then(|| slot.element_type.to_string()),
        };
        let id = self
            .builder
            .binding(binding, BindingSpans { declaration: self.span, extents: Vec::new() });
        match self.slots.insert(slot.slot, id) {
            Some(_) => Err(self.invalid(format!("two bindings have slot {}", slot.slot))),
            None => Ok(()),
        }
    }

    fn body<Op: Placed>(&mut self, body: wire::Body<Op>, block: BlockId) -> Checked<()> {
        let outer = self.builder.switch_to(block);
        let hidden = self.hidden.len();
        self.is_open[block] = true;
        let mut children: Vec<_> = body.child_bodies.into_iter().map(Some).collect();
        for placed in body.ops {
            let op;
            (self.span, op) = placed.into_op(self.text)?;
            self.op(op, &body.literals, &mut children)?;
        }
        self.is_open[block] = false;
        self.results.extend(self.hidden.drain(hidden..).rev());
        self.builder.switch_to(outer);
        Ok(())
    }

    fn new_block(&mut self) -> BlockId {
        self.is_open.push(false);
        self.builder.new_block()
    }

    fn emit(&mut self, kind: OpKind, result_types: &[Type]) -> OpId {
        self.builder.op(kind, result_types, self.span)
    }

    fn emit_value(&mut self, kind: OpKind, ty: Type) -> ValueId {
        self.builder.value(kind, ty, self.span)
    }

    fn define(&mut self, id: Id, value: ValueId) {
        let block = self.builder.current_block();
        if let Some(earlier) = self.results.insert(id, (value, block))
            && earlier.1 != block
            && self.is_open[earlier.1]
        {
            self.hidden.push((id, earlier));
        }
    }

    fn value(&mut self, id: u32) -> Checked<ValueId> {
        self.element((id, None))
    }

    fn element(&mut self, (id, lane): Id) -> Checked<ValueId> {
        let Some(&(value, block)) = self.results.get(&(id, lane)) else {
            return Err(self.invalid(match lane {
                Some(lane) => format!("result {id} is no vector load with a lane {lane}"),
                None if self.results.contains_key(&(id, Some(0))) => {
                    format!("result {id} is a vector, which only `ExtractLane` takes")
                }
                None => format!("this op uses result {id}, which no earlier op defines"),
            }));
        };
        if self.is_open[block] {
            return Ok(value);
        }
        // vyre lets a value outlive its body, which here takes a variable.
        let ty = self.builder.type_of(value);
        let variable = *self.escapes.entry(value).or_insert_with(|| {
            let variable = self.builder.variable(format!("result_{id}"), ty);
            let here = self.builder.switch_to(block);
            self.builder.op(OpKind::WriteVariable(variable, value), &[], self.span);
            self.builder.switch_to(here);
            variable
        });
        Ok(self.emit_value(OpKind::ReadVariable(variable), ty))
    }

    /// vyre's back ends convert an operand of the wrong type. Here the conversion is an op.
    fn converted(&mut self, value: ValueId, ty: Type) -> ValueId {
        if self.builder.type_of(value) == ty {
            value
        } else {
            self.emit_value(OpKind::Cast(value), ty)
        }
    }

    fn value_as(&mut self, id: u32, ty: Type) -> Checked<ValueId> {
        let value = self.value(id)?;
        Ok(self.converted(value, ty))
    }

    fn slot(&self, slot: u32) -> Checked<BindingId> {
        self.slots
            .get(&slot)
            .copied()
            .ok_or_else(|| self.invalid(format!("no binding has slot {slot}")))
    }
}
