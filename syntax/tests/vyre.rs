//! vyre's JSON, in and out.

mod common;

use common::{in_kernel, kernel};
use serde_json::{Value, json};
use warpsight_syntax::ProblemCode;
use warpsight_syntax::kir::{SourceFile, print};
use warpsight_syntax::vyre::{is_descriptor, read, write};

fn op(kind: impl Into<Value>, operands: &[u32], result: impl Into<Option<u32>>) -> Value {
    json!({"kind": kind.into(), "operands": operands, "result": result.into()})
}

/// Every body has the same pool of literals.
fn body(ops: &[Value], children: &[Value]) -> Value {
    let literals = json!([{"U32": 7}, {"I32": -2}, {"F32": 1.5}, {"Bool": true}, {"F32": null}]);
    json!({"ops": ops, "child_bodies": children, "literals": literals})
}

fn slot(number: u32, name: &str, ty: impl Into<Value>, class: &str, visibility: &str) -> Value {
    json!({
        "slot": number, "element_type": ty.into(), "element_count": 8,
        "memory_class": class, "visibility": visibility, "name": name,
    })
}

fn descriptor(slots: &[Value], body: Value) -> Value {
    json!({"id": "k", "bindings": {"slots": slots}, "dispatch": {"workgroup_size": [8, 2, 1]}, "body": body})
}

/// A descriptor with the buffers `g` and `s`, whose results 0 to 3 are 7, -2, 1.5 and true.
fn with_ops(ops: &[Value], children: &[Value]) -> Value {
    let slots =
        [slot(0, "g", "U32", "Global", "ReadWrite"), slot(9, "s", "F32", "Shared", "ReadWrite")];
    let literals = (0..4).map(|id| op("Literal", &[id], id));
    descriptor(&slots, body(&Vec::from_iter(literals.chain(ops.iter().cloned())), children))
}

/// Takes `json` to `.kir` and back, and returns both.
#[track_caller]
fn round_trip(json: &Value) -> (String, Value) {
    let to_kir = |text: &str| {
        let reading = read(text);
        print(&reading.kernel.unwrap_or_else(|| panic!("{:?}", reading.problems)).descriptor)
    };
    let kir = to_kir(&json.to_string());
    let parsed = kernel(&kir);
    assert_eq!(print(&parsed.descriptor), kir);
    let written = write(&parsed).unwrap();
    kernel(&to_kir(&written));
    let back: Value = serde_json::from_str(&written).unwrap();
    for key in ["id", "bindings", "dispatch"] {
        assert_eq!(back[key], json[key]);
    }
    (kir, back)
}

/// `expected` is the `.kir` of `ops`. Returns the JSON that it gives back.
#[track_caller]
fn check(ops: &[Value], children: &[Value], expected: &str) -> Value {
    let (kir, back) = round_trip(&with_ops(ops, children));
    let lines: Vec<_> = kir.lines().skip(4).filter_map(|line| line.strip_prefix("  ")).collect();
    assert_eq!(lines.join("\n"), expected);
    back
}

/// One op reads as `expected`, and is written back as the same kind.
#[track_caller]
fn check_op(kind: impl Into<Value>, operands: &[u32], expected: &str) {
    let kind = kind.into();
    let result = expected.starts_with('%').then_some(10);
    let back = check(&[op(kind.clone(), operands, result)], &[], expected);
    assert_eq!(back["body"]["ops"].as_array().unwrap().last().unwrap()["kind"], kind);
}

/// The pairs of a list such as `Theirs=ours Other=other`.
fn pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(' ').map(|pair| pair.split_once('=').unwrap())
}

#[test]
fn unary_operators() {
    let integers = "Abs=abs Sign=sign Popcount=popcount Clz=clz Ctz=ctz ReverseBits=reverse_bits \
        Unpack4Low=unpack4_low Unpack4High=unpack4_high Unpack8Low=unpack8_low Unpack8High=unpack8_high";
    for (theirs, ours) in pairs(integers) {
        check_op(json!({"UnOpKind": theirs}), &[0], &format!("%1 = {ours}(7)"));
    }
    let floats = "Floor=floor Ceil=ceil Round=round Trunc=trunc Sqrt=sqrt InverseSqrt=inverse_sqrt \
        Reciprocal=reciprocal Exp=exp Exp2=exp2 Log=log Log2=log2 Sin=sin Cos=cos Tan=tan Asin=asin \
        Acos=acos Atan=atan Sinh=sinh Cosh=cosh Tanh=tanh IsNan=is_nan IsInf=is_inf IsFinite=is_finite";
    for (theirs, ours) in pairs(floats) {
        check_op(json!({"UnOpKind": theirs}), &[2], &format!("%1 = {ours}(1.5)"));
    }
    check_op(json!({"UnOpKind": "BitNot"}), &[0], "%1 = ~7");
    check_op(json!({"UnOpKind": "LogicalNot"}), &[3], "%1 = !true");
    check_op(json!({"UnOpKind": {"Opaque": 5}}), &[2], "%1 = extension(5, 1.5)");
    check(
        &[op("SubgroupSize", &[], 4), op(json!({"UnOpKind": "Negate"}), &[4], 5)],
        &[],
        "%1 = -subgroup_size",
    );
}

#[test]
fn binary_operators() {
    let binary = |name: &str| json!({"BinOpKind": name});
    let infix = "Add=+ Sub=- Mul=* Div=/ Mod=% BitAnd=& BitOr=| BitXor=^ Shl=<< Shr=>> Eq=== Ne=!= \
        Lt=< Le=<= Gt=> Ge=>=";
    for (theirs, ours) in pairs(infix) {
        check_op(binary(theirs), &[0, 0], &format!("%1 = 7 {ours} 7"));
    }
    let calls = "Min=min Max=max AbsDiff=abs_diff MulHigh=mul_high RotateLeft=rotate_left \
        RotateRight=rotate_right SaturatingAdd=saturating_add SaturatingSub=saturating_sub \
        SaturatingMul=saturating_mul";
    for (theirs, ours) in pairs(calls) {
        check_op(binary(theirs), &[0, 0], &format!("%1 = {ours}(7, 7)"));
    }
    check_op(binary("And"), &[3, 3], "%1 = true && true");
    check_op(binary("Or"), &[3, 3], "%1 = true || true");
    check_op(json!({"BinOpKind": {"Opaque": 5}}), &[0, 2], "%1 = extension(5, 7, 1.5)");
    for (synonym, expected) in [
        ("WrappingAdd", "%1 = 7 + 7"),
        ("WrappingSub", "%1 = 7 - 7"),
        ("Shuffle", "%1 = subgroup_shuffle(7, 7)"),
        ("Ballot", "%1 = subgroup_ballot(bool(7))"),
        ("WaveReduce", "%1 = subgroup_add(7)"),
        ("WaveBroadcast", "%1 = subgroup_broadcast(7, 7)"),
    ] {
        check(&[op(binary(synonym), &[0, 0], 4)], &[], expected);
    }
}

#[test]
fn atomics_orderings_and_subgroup_ops() {
    let atomic = |op: Value| json!({"Atomic": {"op": op, "ordering": "SeqCst"}});
    let plain = "Add=add And=and Or=or Xor=xor FetchNand=nand Min=min Max=max Exchange=exchange \
        LruUpdate=lru_update";
    for (theirs, ours) in pairs(plain) {
        check_op(atomic(theirs.into()), &[0, 0, 0], &format!("%1 = atomic.{ours} g[7], 7"));
    }
    for (theirs, ours) in
        pairs("CompareExchange=compare_exchange CompareExchangeWeak=compare_exchange_weak")
    {
        check_op(atomic(theirs.into()), &[0, 0, 0, 0], &format!("%1 = atomic.{ours} g[7], 7, 7"));
    }
    check_op(atomic(json!({"Opaque": 5})), &[0, 0, 0], "%1 = atomic.extension g[7], 5, 7");
    let orderings = "Relaxed=.relaxed Acquire=.acquire Release=.release AcqRel=.acq_rel SeqCst= \
        GridSync=.grid_sync";
    for (theirs, ours) in pairs(orderings) {
        check_op(json!({"Barrier": {"ordering": theirs}}), &[], &format!("barrier{ours}"));
    }
    for (theirs, ours) in pairs("Add=add Mul=mul Min=min Max=max And=and Or=or Xor=xor") {
        check_op(
            json!({"SubgroupReduce": {"op": theirs}}),
            &[0],
            &format!("%1 = subgroup_{ours}(7)"),
        );
    }
    check_op("SubgroupBallot", &[3], "%1 = subgroup_ballot(true)");
    check_op("SubgroupShuffle", &[2, 0], "%1 = subgroup_shuffle(1.5, 7)");
    check_op("SubgroupBroadcast", &[2, 0], "%1 = subgroup_broadcast(1.5, 7)");
}

#[test]
fn other_plain_ops() {
    check_op("LoadGlobal", &[0, 0], "%g = load g[7]");
    check_op("LoadShared", &[9, 1], "%s = load s[-2i32]");
    check_op("StoreGlobal", &[0, 0, 0], "store g[7], 7");
    check_op("StoreShared", &[9, 0, 2], "store s[7], 1.5");
    check_op("Fma", &[2, 2, 2], "%1 = fma(1.5, 1.5, 1.5)");
    check_op("Select", &[3, 1, 1], "%1 = select(true, -2i32, -2)");
    check_op(json!({"Cast": {"target": "F16"}}), &[0], "%1 = f16(7)");
    check_op("Return", &[], "return");
    check_op(json!({"AsyncLoad": {"tag": "t"}}), &[0, 9, 0, 0], r#"async_load "t", s, g, 7, 7"#);
    check_op(json!({"AsyncStore": {"tag": "t"}}), &[9, 0, 0, 0], r#"async_store "t", g, s, 7, 7"#);
    check_op(json!({"AsyncWait": {"tag": "t"}}), &[], r#"async_wait "t""#);
    check_op(json!({"Trap": {"tag": "\"\n"}}), &[0], r#"trap "\"\u{a}", 7"#);
    check_op(json!({"Resume": {"tag": "t"}}), &[], r#"resume "t""#);
    check_op(json!({"IndirectDispatch": {"count_offset": 4}}), &[0], "indirect_dispatch g, 4");
    check_op(json!({"Call": {"op_id": "f"}}), &[0, 2], r#"%1 = call.u32 "f", 7, 1.5"#);
    check_op(json!({"Call": {"op_id": "f"}}), &[], r#"call "f""#);
    let node = json!({"OpaqueNode": {"extension_kind": "e", "payload": [1, 255]}});
    check_op(node, &[], r#"opaque "e", "01ff""#);
    let expression =
        json!({"OpaqueExpr": {"extension_id": 3, "extension_kind": "e", "payload": []}});
    check_op(expression, &[], r#"%1 = opaque.u32 "e", "", 3"#);
    let multiply = json!({"MatrixMma": {
        "shape": "M16N8K16", "a_layout": "RowMajor", "b_layout": "ColMajor",
        "a_type": "BF16", "b_type": "TF32", "accum_type": "F32",
    }});
    let expected =
        "%1, %2, %3, %4 = mma.m16n8k16.row.col.bf16.tf32.f32 7, 7, 7, 7, 7, 7, 1.5, 1.5, 1.5, 1.5";
    check_op(multiply, &[0, 0, 0, 0, 0, 0, 2, 2, 2, 2], expected);
}

#[test]
fn builtins_and_copies() {
    for (kind, operands, expected) in [
        ("LocalInvocationId", &[0][..], "local_id.x"),
        ("GlobalInvocationId", &[1], "global_id.y"),
        ("WorkgroupId", &[2], "group_id.z"),
        ("SubgroupLocalId", &[], "lane_id"),
        ("SubgroupSize", &[], "subgroup_size"),
        ("BufferLength", &[9], "len(s)"),
    ] {
        let ops = [op(kind, operands, 4), op("StoreGlobal", &[0, 0, 4], None)];
        let back = check(&ops, &[], &format!("store g[7], {expected}"));
        assert_eq!(back["body"]["ops"][1], op(kind, operands, 1));
    }
    check(&[op("LoadConstant", &[0, 0], 4), op("Copy", &[4], 5)], &[], "%g = load g[7]\n%1 = %g");
}

#[test]
fn control_flow_and_carriers() {
    let carrier = |kind: &str| json!({kind: {"name": "sum"}});
    let step = [
        op(json!({"LoopIndex": {"loop_var": "i.0"}}), &[], 4),
        op(carrier("LoopCarrier"), &[], 5),
        op(json!({"BinOpKind": "Add"}), &[5, 4], 6),
        op(carrier("LoopCarrierEnd"), &[6], None),
    ];
    let ops = [
        op(carrier("LoopCarrierInit"), &[0], None),
        op(json!({"StructuredForLoop": {"loop_var": "i.0"}}), &[0, 0, 0], None),
        op("StructuredIfThenElse", &[3, 1, 2], None),
        op(json!({"Region": {"generator": "r"}}), &[3], None),
    ];
    let around = |op| body(&[op], &[body(&[], &[])]);
    let children = [
        body(&step, &[]),
        body(&[op("Return", &[], None)], &[]),
        around(op("StructuredIfThen", &[3, 0], None)),
        around(op("StructuredBlock", &[0], None)),
    ];
    let expected = "var sum = 7\nfor %i_0 in 7..7 {\n  sum = sum + %i_0\n}\n\
        if true {\n  return\n} else if true {\n}\nregion \"r\" {\n  block {\n  }\n}";
    check(&ops, &children, expected);
}

#[test]
fn operands_of_mixed_types_are_cast() {
    check_op(json!({"BinOpKind": "Add"}), &[0, 1], "%1 = 7 + u32(-2i32)");
    check_op(json!({"BinOpKind": "Mul"}), &[0, 2], "%1 = f32(7) * 1.5");
    check_op(json!({"BinOpKind": "And"}), &[0, 3], "%1 = bool(7) && true");
    check_op("StoreShared", &[9, 2, 3], "store s[u32(1.5)], f32(true)");
}

#[test]
fn any_mixture_of_operands_gives_valid_text() {
    let operators = ["Add", "BitAnd", "Shl", "Eq", "Lt", "Or", "Min", "MulHigh"];
    let targets = ["U8", "I64", "F64", "Bool", "FP4", "Vec2U32", "Tensor"];
    for (target, first, second) in
        targets.iter().flat_map(|target| (0..25).map(move |it| (target, it / 5, it % 5)))
    {
        let mut ops = vec![op(json!({"Cast": {"target": target}}), &[first % 4], 4)];
        ops.extend(operators.map(|name| op(json!({"BinOpKind": name}), &[first, second], 5)));
        ops.extend([op("Select", &[second, first, second], 5), op("Fma", &[first, second, 0], 6)]);
        ops.push(op("StoreGlobal", &[0, 5, 6], None));
        assert!(round_trip(&with_ops(&ops, &[])).0.contains("store g["));
    }
}

#[test]
fn a_value_used_outside_its_body_goes_through_a_variable() {
    let ops = [op("StructuredIfThen", &[3, 0], None), op("StoreGlobal", &[0, 0, 4], None)];
    let expected =
        "var result_4 = 0\nif true {\n  %g = load g[7]\n  result_4 = %g\n}\nstore g[7], result_4";
    check(&ops, &[body(&[op("LoadGlobal", &[0, 0], 4)], &[])], expected);
}

#[test]
fn an_id_reused_in_a_body_means_the_outer_value_after_it() {
    let store = op("StoreGlobal", &[0, 0, 0], None);
    let child = body(&[op("SubgroupLocalId", &[], 0), store.clone()], &[]);
    let expected = "block {\n  store g[lane_id], lane_id\n}\nstore g[7], 7";
    check(&[op("StructuredBlock", &[0], None), store], &[child], expected);
}

#[test]
fn a_null_literal_loads_with_a_note() {
    let ops = [op("Literal", &[4], 4), op("StoreShared", &[9, 0, 4], None)];
    let back = check(&ops, &[], "store s[7], nonfinite");
    assert_eq!(back["body"]["literals"][1], json!({"F32": null}));
    let text = with_ops(&ops, &[]).to_string();
    let [note] = &read(&text).problems[..] else { panic!("expected one note") };
    assert_eq!((note.code, note.is_error()), (ProblemCode::LostValue, false));
    assert_eq!(text[note.span.range()], ops[0].to_string());
}

#[test]
fn every_data_type_is_kept() {
    let plain = "U8=u8 U16=u16 U32=u32 U64=u64 I8=i8 I16=i16 I32=i32 I64=i64 Bool=bool Bytes=u8 F16=f16 \
        BF16=bf16 F32=f32 F64=f64 F8E4M3=f8e4m3 F8E5M2=f8e5m2 I4=i4 FP4=fp4 NF4=nf4 Vec2U32=u32x2 \
        Vec4U32=u32x4 Tensor=opaque";
    let structured = [
        (json!({"Array": {"element_size": 12}}), "u8x12"),
        (json!({"Array": {"element_size": 4096}}), "opaque"),
        (json!({"Handle": 3}), "u32"),
        (json!({"Vec": {"element": "F32", "count": 3}}), "f32x3"),
        (json!({"Vec": {"element": "U32", "count": 2}}), "u32x2"),
        (json!({"TensorShaped": {"element": "F32", "shape": [2, 2]}}), "opaque"),
        (json!({"SparseCsr": {"element": "F32"}}), "opaque"),
        (json!({"SparseCoo": {"element": "F32"}}), "opaque"),
        (json!({"SparseBsr": {"element": "F32", "block_rows": 2, "block_cols": 2}}), "opaque"),
        (json!({"DeviceMesh": {"axes": [2]}}), "u32"),
        (
            json!({"Quantized": {"storage": "I8", "scale": "PerTensor", "zero_point": "Absent"}}),
            "i8",
        ),
        (json!({"Opaque": 9}), "opaque"),
    ];
    let ops =
        [op("Literal", &[0], 0), op("LoadGlobal", &[0, 0], 1), op("StoreGlobal", &[0, 0, 1], None)];
    for (theirs, ours) in pairs(plain).map(|(theirs, ours)| (json!(theirs), ours)).chain(structured)
    {
        let slots = [slot(0, "b", theirs, "Global", "ReadWrite")];
        let (kir, _) = round_trip(&descriptor(&slots, body(&ops, &[])));
        assert!(kir.contains(&format!("global b: {ours}[8] clamped")), "{kir}");
    }
}

#[test]
fn every_class_and_visibility_is_kept_even_when_the_body_ignores_it() {
    let ops =
        [op("Literal", &[0], 0), op("LoadGlobal", &[0, 0], 1), op("StoreGlobal", &[0, 0, 1], None)];
    for (class, visibility, expected) in [
        ("Global", "ReadWrite", "global b: u32[8] clamped"),
        ("Global", "ReadOnly", "global b: u32[8] read unchecked clamped"),
        ("Global", "WriteOnly", "global b: u32[8] write unchecked clamped"),
        ("Constant", "ReadOnly", "constant b: u32[8] unchecked clamped"),
        ("Uniform", "ReadWrite", "uniform b: u32[8] read_write unchecked clamped"),
        ("Shared", "ReadWrite", "shared b: u32[8] clamped slot 0"),
        ("Scratch", "ReadWrite", "scratch b: u32[8] clamped slot 0"),
    ] {
        let slots = [slot(0, "b", "U32", class, visibility)];
        let (kir, _) = round_trip(&descriptor(&slots, body(&ops, &[])));
        assert_eq!(kir.lines().nth(1).unwrap().trim(), expected);
    }
}

#[test]
fn odd_and_repeated_names_are_kept() {
    for name in
        ["", "a b", "%a", "1", "1e", "true", "lane_id", "load", "kernel", "é`\\\r\n", "workgroup"]
    {
        let mut slots = [3, 1].map(|number| slot(number, name, "U32", "Global", "ReadWrite"));
        slots[1]["element_count"] = Value::Null;
        let ops = [
            op("SubgroupLocalId", &[], 0),
            op("LoadGlobal", &[3, 0], 1),
            op(json!({"LoopCarrierInit": {"name": name}}), &[1], None),
            op(json!({"LoopCarrier": {"name": name}}), &[], 2),
            op("StoreGlobal", &[1, 2, 1], None),
        ];
        let mut json = descriptor(&slots, body(&ops, &[]));
        json["id"] = name.into();
        assert_eq!(round_trip(&json).1["body"]["ops"][4], ops[4]);
    }
}

#[test]
fn an_op_has_its_span_however_it_is_written() {
    let compact = with_ops(&[op(json!({"BinOpKind": "Add"}), &[0, 0], 4)], &[]);
    let pretty = serde_json::to_string_pretty(&compact).unwrap();
    let reordered =
        compact.to_string().replace(r#"{"kind":"Literal","#, r#"{"note":"}","kind":"Literal","#);
    for text in [compact.to_string(), pretty.replace("kind", r"\u006bind"), pretty, reordered] {
        let kernel = read(&text).kernel.unwrap();
        let last: Value =
            serde_json::from_str(&text[kernel.source_map.ops.last().unwrap().range()]).unwrap();
        assert_eq!(last, compact["body"]["ops"][4]);
    }
}

#[test]
fn a_damaged_op_is_underlined() {
    for (damaged, message) in [
        (op("Copy", &[8], 4), "this op uses result 8, which no earlier op defines"),
        (op("Copy", &[], 4), "this op takes 1 operand, not 0"),
        (op("LoadGlobal", &[5, 0], 4), "no binding has slot 5"),
        (op("Literal", &[5], 4), "this body has no literal 5"),
        (op("WorkgroupId", &[3], 4), "an axis is 0, 1 or 2, not 3"),
        (op("StructuredBlock", &[1], None), "there is no child body 1"),
        (op("StructuredIfThenElse", &[3, 0, 0], None), "child body 0 is used twice"),
        (op(json!({"BinOpKind": "Pow"}), &[0, 0], 4), "unknown operator `Pow`"),
        (op(json!({"Cast": {"target": "U7"}}), &[0], 4), "unknown type \"U7\""),
        (op(json!({"LoopIndex": {"loop_var": "i"}}), &[], 4), "no enclosing loop counts `i`"),
        (
            op(json!({"LoopCarrier": {"name": "c"}}), &[], 4),
            "the carrier `c` is read before it is set",
        ),
        (op("Jump", &[], None), "not a valid vyre descriptor: unknown variant `Jump`"),
        (json!({"kind": "Return"}), "not a valid vyre descriptor: missing field `operands`"),
    ] {
        let text =
            format!("\u{feff}{:#}", with_ops(std::slice::from_ref(&damaged), &[body(&[], &[])]));
        let reading = read(&text);
        let [problem] = &reading.problems[..] else { panic!("expected one error") };
        assert_eq!((problem.code, &*problem.message), (ProblemCode::InvalidDescriptor, message));
        assert_eq!(serde_json::from_str::<Value>(&text[problem.span.range()]).unwrap(), damaged);
        assert_eq!(reading.kernel, None);
    }
}

#[test]
fn damage_outside_the_body_is_placed() {
    let text = with_ops(&[], &[]).to_string();
    for (old, new, underlined, message) in [
        (
            "[8,2,1]",
            "[64,32,1]",
            "[64,32,1]",
            "a workgroup of 2048 threads is over the limit of 1024",
        ),
        ("[8,2,1]", "[8;2,1]", ";", "not a valid vyre descriptor: expected `,` or `]`"),
        ("\"slot\":9", "\"slot\":0", "\"name\":\"s\"", "two bindings have slot 0"),
    ] {
        let text = text.replace(old, new);
        let problem = &read(&text).problems[0];
        assert_eq!(problem.message, message);
        assert!(text[problem.span.range()].contains(underlined));
    }
    let text = text.replace("\"s\"", "\"é\"");
    for (end, _) in text.char_indices() {
        let problem = &read(&text[..end]).problems[0];
        assert!(text[..end].get(problem.span.range()).is_some());
    }
}

#[test]
fn descriptors_are_told_from_other_json() {
    let text = with_ops(&[], &[]).to_string();
    for descriptor in [
        &text,
        &format!("\u{feff}{text}"),
        &text[..text.len() / 2],
        r#"{"bindings": 1, "body": 2}"#,
    ] {
        assert!(is_descriptor(descriptor), "{descriptor}");
    }
    for other in ["", "null", "{}", r#"{"body": "text"}"#, "{ // comment\n}", &format!("[{text}]")]
    {
        assert!(!is_descriptor(other), "{other}");
    }
}

fn refusals(text: &str) -> Vec<(&str, String)> {
    let file = SourceFile::new(text);
    let refusals = write(file.kernels().next().unwrap().1).unwrap_err();
    refusals.into_iter().map(|(span, what)| (&text[span.range()], what)).collect()
}

#[test]
fn what_the_format_cannot_hold_is_refused_by_name() {
    for (body, underlined, what) in [
        ("param n: u32\n%a = n", "param n: u32", "the `param` `n`"),
        ("global b: u8[] align 4", "global b: u8[] align 4", "the `align` of `b`"),
        (
            "global b: u8[1 << 32]",
            "global b: u8[1 << 32]",
            "the size of `b`, which is over 32 bits",
        ),
        (
            "global b: u8[] vyre_type \"1\"",
            "global b: u8[] vyre_type \"1\"",
            "the `vyre_type` of `b`, which is no form of `u8`",
        ),
        ("%a = group_count.y", "group_count.y", "`group_count.y`"),
        ("%a = bitcast(f32, %t)", "bitcast(f32, %t)", "`bitcast`"),
        ("%a = unknown(u32)", "unknown(u32)", "an `unknown` value"),
        ("%a = inf", "inf", "`inf` or `nan`, which it would write as `null`"),
        ("%a = 0.1f64", "0.1f64", "the `f64` literal 0.1"),
        ("%a = 5000000000u64", "5000000000u64", "the `u64` literal 5000000000"),
        ("var a: f32x2 = 0", "0", "a `f32x2` literal"),
        ("%a, %b = load.v2 s[0]", "load.v2 s[0]", "a wide or retyped access to `s`"),
        ("store.f32 s[0], 1", "store.f32 s[0]", "a wide or retyped access to `s`"),
        ("%a = ldmatrix.x1 s[0]", "ldmatrix.x1 s[0]", "`ldmatrix` or `stmatrix`"),
        ("stmatrix.x1 s[0], 1", "stmatrix.x1 s[0]", "`ldmatrix` or `stmatrix`"),
        ("fence.block", "fence.block", "a `fence`"),
        ("barrier.warp", "barrier.warp", "a `barrier` with more than an ordering"),
        ("copy s[0], f[0]", "copy s[0], f[0]", "a per-lane `copy`"),
        ("%a = call.f32 \"f\"", "call.f32", "the `f32` type of a call's result"),
        ("%a, %b = call.u32.u32 \"f\"", "call.u32.u32", "a call with several results"),
        ("for %i in 0..4 step 2 { }", "for %i in 0..4 step 2 {", "a `for` with a `step`"),
        ("for %i in 0..4 { break }", "break", "`break`"),
        ("for %i in 0..4 { continue }", "continue", "`continue`"),
        ("while true { }", "while true {", "a `while` or `loop`"),
        ("stor s[0], 1", "k", "a kernel with errors"),
    ] {
        assert_eq!(refusals(&in_kernel(body)), [(underlined, what.to_owned())]);
    }
}

#[test]
fn every_refusal_is_listed_in_order() {
    let found = refusals("kernel k workgroup(1) grid(2) {\n  loop { %a = group_count.x }\n}");
    let expected = ["a `grid`", "a `while` or `loop`", "`group_count.x`"];
    assert_eq!(Vec::from_iter(found.into_iter().map(|it| it.1)), expected);
}

#[test]
fn nothing_is_written_that_is_too_deep_to_read() {
    let nested =
        |depth| in_kernel(&("block {\n".repeat(depth) + "store s[0], 1\n" + &"}\n".repeat(depth)));
    assert_eq!(read(&write(&kernel(&nested(60))).unwrap()).problems, []);
    assert_eq!(refusals(&nested(61)), [("block {", "blocks nested over 60 deep".to_owned())]);
}

#[test]
fn rows_are_flattened_and_other_literals_are_cast() {
    let text = "kernel k workgroup(1) {\n  global b: f16[4][8]\n  store b[lane_id][2], 0.5\n}";
    let back = read(&write(&kernel(text)).unwrap()).kernel.unwrap();
    let expected = "kernel k workgroup(1) {\n  global b: f16[32] clamped\n\n  store b[lane_id * 8 + 2], f16(0.5)\n}\n";
    assert_eq!(print(&back.descriptor), expected);
}
