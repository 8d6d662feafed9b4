//! Each integer instruction against the PTX ISA's definition, written out on wide numbers and
//! single bits. The operands are loaded, and are also given as constants, which are folded.

use crate::support::generator::scramble;
use crate::{lower, module, run};

const CASES: usize = 256;
const CONSTANT_CASES: usize = 48;

/// Takes the operands, each cut to its register and unsigned.
type Definition<'a> = &'a dyn Fn([i128; 4]) -> i128;

/// Amounts around every width, the ends of every range, and noise.
fn operand(case: usize, position: usize) -> u64 {
    let noise = scramble((case * 4 + position) as u64);
    let edge = 1u64 << [7, 15, 23, 31, 63][(noise >> 8) as usize % 5];
    match noise % 8 {
        0..3 => [0, 1, 4, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 255, 260]
            [(noise >> 8) as usize % 16],
        3 => edge.wrapping_sub(noise >> 16 & 1),
        4 => edge.wrapping_neg(),
        5 => (noise >> 8 & 3).wrapping_neg(),
        _ => scramble(noise),
    }
}

/// In `text`, `D` is the result and `A`, `B`, `C` and `E` are the operands. `widths` are theirs.
#[track_caller]
fn check(text: &str, widths: [u32; 5], definition: Definition<'_>) {
    let register =
        |at: usize| format!("%{}{}", ["h", "r", "d"][widths[at].ilog2() as usize - 4], at + 1);
    let mask = |at: usize| u64::MAX >> (64 - widths[at]);
    let spelt =
        (0..5).fold(text.to_owned(), |text, at| text.replace(&"DABCE"[at..=at], &register(at)));
    let spelt = format!("{spelt}; cvt.u64.u{} %d8, {};", widths[0], register(0));
    let loads = (1..5)
        .map(|at| format!("ld.global.b{} {}, [%d7+{}];", widths[at], register(at), 8 * at - 8));
    let loaded = format!(
        "mad.wide.u32 %d7, %t, 32, %in; {} {spelt} mad.wide.u32 %d7, %t, 8, %out; st.global.b64 [%d7], %d8;",
        loads.collect::<String>()
    );
    let folded = (0..CONSTANT_CASES).map(|case| {
        let moves = (1..5).map(|at| {
            format!("mov.b{} {}, {};", widths[at], register(at), operand(case, at - 1) & mask(at))
        });
        format!("{} {spelt} st.global.b64 [%out+{}], %d8;\n", moves.collect::<String>(), 8 * case)
    });
    let operands = (0..CASES * 4).map(|it| operand(it / 4, it % 4));
    let input: Vec<u32> = operands.flat_map(|it| [it as u32, (it >> 32) as u32]).collect();
    for (body, threads, cases) in [(loaded, CASES, CASES), (folded.collect(), 1, CONSTANT_CASES)] {
        let kernel = lower(&module("", &body), threads as u32).kernel.descriptor;
        for (case, words) in run(&kernel, &input, 2 * cases).chunks(2).enumerate() {
            let operands = [1, 2, 3, 4].map(|at| i128::from(operand(case, at - 1) & mask(at)));
            let actual = u64::from(words[0]) | u64::from(words[1]) << 32;
            assert_eq!(actual, definition(operands) as u64 & mask(0), "`{text}` of {operands:x?}");
        }
    }
}

/// The low `width` bits of `bits`, as a number of the kind `s` or `u`.
fn number(kind: char, width: u32, bits: i128) -> i128 {
    let low = bits.rem_euclid(1 << width);
    if kind == 's' && low >> (width - 1) == 1 { low - (1 << width) } else { low }
}

fn bit(bits: i128, index: i128) -> bool {
    bits >> index & 1 == 1
}

fn from_bits(width: u32, is_set: impl Fn(i128) -> bool) -> i128 {
    (0..width.into()).map(|index| i128::from(is_set(index)) << index).sum()
}

fn types(widths: &[u32]) -> impl Iterator<Item = (char, u32)> {
    widths.iter().flat_map(|&width| [('u', width), ('s', width)])
}

#[test]
fn arithmetic() {
    for (kind, width) in types(&[16, 32, 64]) {
        let n = |bits| number(kind, width, bits);
        let high = |a, b| n(a).wrapping_mul(n(b)) >> width;
        let plain = |name: &str, operands: &str, definition: Definition<'_>| {
            check(&format!("{name}.{kind}{width} D, {operands}"), [width; 5], definition);
        };
        plain("add", "A, B", &|[a, b, ..]| a + b);
        plain("sub", "A, B", &|[a, b, ..]| a - b);
        plain("mul.lo", "A, B", &|[a, b, ..]| a.wrapping_mul(b));
        plain("mul.hi", "A, B", &|[a, b, ..]| high(a, b));
        plain("mad.lo", "A, B, C", &|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c));
        plain("mad.hi", "A, B, C", &|[a, b, c, _]| high(a, b) + c);
        plain("sad", "A, B, C", &|[a, b, c, _]| c + (n(a) - n(b)).abs());
        plain("min", "A, B", &|[a, b, ..]| n(a).min(n(b)));
        plain("max", "A, B", &|[a, b, ..]| n(a).max(n(b)));
        // Division by zero has no defined result.
        plain(&format!("or.b{width} B, B, 2; div"), "A, B", &|[a, b, ..]| n(a) / n(b | 2));
        plain(&format!("or.b{width} B, B, 2; rem"), "A, B", &|[a, b, ..]| n(a) % n(b | 2));
        if kind == 's' {
            plain("abs", "A", &|[a, ..]| n(a).abs());
            plain("neg", "A", &|[a, ..]| -a);
        }
        if width < 64 {
            let widths = [2 * width, width, width, 2 * width, width];
            check(&format!("mul.wide.{kind}{width} D, A, B"), widths, &|[a, b, ..]| n(a) * n(b));
            check(&format!("mad.wide.{kind}{width} D, A, B, C"), widths, &|[a, b, c, _]| {
                n(a) * n(b) + c
            });
        }
    }
}

#[test]
fn saturation_and_short_products() {
    let (s, clamp) =
        (|bits| number('s', 32, bits), |it: i128| it.clamp(i32::MIN.into(), i32::MAX.into()));
    check("add.sat.s32 D, A, B", [32; 5], &|[a, b, ..]| clamp(s(a) + s(b)));
    check("sub.sat.s32 D, A, B", [32; 5], &|[a, b, ..]| clamp(s(a) - s(b)));
    check("mad.hi.sat.s32 D, A, B, C", [32; 5], &|[a, b, c, _]| {
        clamp(((s(a) * s(b)) >> 32) + s(c))
    });
    check("min.relu.s32 D, A, B", [32; 5], &|[a, b, ..]| s(a).min(s(b)).max(0));
    for kind in ['u', 's'] {
        let product = |a, b| number(kind, 24, a) * number(kind, 24, b);
        check(&format!("mul24.lo.{kind}32 D, A, B"), [32; 5], &|[a, b, ..]| product(a, b));
        check(&format!("mad24.hi.{kind}32 D, A, B, C"), [32; 5], &|[a, b, c, _]| {
            (product(a, b) >> 16) + c
        });
        let byte = |word: i128, index: u32| number('s', 8, word >> (8 * index));
        check(&format!("dp4a.{kind}32.s32 D, A, B, C"), [32; 5], &|[a, b, c, _]| {
            c + (0..4).map(|it| number(kind, 8, a >> (8 * it)) * byte(b, it)).sum::<i128>()
        });
        check(&format!("dp2a.hi.{kind}32.s32 D, A, B, C"), [32; 5], &|[a, b, c, _]| {
            c + number(kind, 16, a) * byte(b, 2) + number(kind, 16, a >> 16) * byte(b, 3)
        });
    }
}

#[test]
fn carries() {
    let wide = |high: i128, low: i128| high << 32 | low;
    check("add.cc.u32 D, A, B; addc.cc.u32 D, C, E; addc.u32 D, 0, 0", [32; 5], &|[a, b, c, e]| {
        (wide(c, a) + wide(e, b)) >> 64
    });
    check("sub.cc.u32 D, A, B; subc.cc.u32 D, C, E; subc.u32 D, 0, 0", [32; 5], &|[a, b, c, e]| {
        (wide(c, a) - wide(e, b)) >> 64
    });
    check("mad.lo.cc.u32 D, A, B, C; madc.hi.u32 D, A, B, E", [32; 5], &|[a, b, c, e]| {
        (a * b + wide(e, c)) >> 32
    });
}

#[test]
fn logic_and_shifts() {
    for width in [16, 32, 64] {
        check(&format!("and.b{width} D, A, B"), [width; 5], &|[a, b, ..]| a & b);
        check(&format!("or.b{width} D, A, B"), [width; 5], &|[a, b, ..]| a | b);
        check(&format!("xor.b{width} D, A, B"), [width; 5], &|[a, b, ..]| a ^ b);
        check(&format!("not.b{width} D, A"), [width; 5], &|[a, ..]| !a);
        check(&format!("cnot.b{width} D, A"), [width; 5], &|[a, ..]| (a == 0).into());
        let widths = [width, width, 32, 32, 32];
        check(&format!("shl.b{width} D, A, B"), widths, &|[a, b, ..]| a << b.min(64));
        for kind in ['b', 'u', 's'] {
            check(&format!("shr.{kind}{width} D, A, B"), widths, &|[a, b, ..]| {
                number(kind, width, a) >> b.min(64)
            });
        }
    }
    for table in [0x00, 0x1a, 0x78, 0x80, 0x96, 0xca, 0xea, 0xfe, 0xff] {
        check(&format!("lop3.b32 D, A, B, C, {table}"), [32; 5], &|[a, b, c, _]| {
            from_bits(32, |i| bit(table, (a >> i & 1) * 4 + (b >> i & 1) * 2 + (c >> i & 1)))
        });
    }
    for mode in ["clamp", "wrap"] {
        let bound = |amount: i128| if mode == "clamp" { amount.min(32) } else { amount % 32 };
        check(&format!("shf.l.{mode}.b32 D, A, B, C"), [32; 5], &|[a, b, c, _]| {
            (b << 32 | a) << bound(c) >> 32
        });
        check(&format!("shf.r.{mode}.b32 D, A, B, C"), [32; 5], &|[a, b, c, _]| {
            (b << 32 | a) >> bound(c)
        });
        check(&format!("bmsk.{mode}.b32 D, A, B"), [32; 5], &|[a, b, ..]| {
            from_bits(32, |i| (bound(a)..bound(a) + bound(b)).contains(&i))
        });
        for kind in ['u', 's'] {
            check(
                &format!("szext.{mode}.{kind}32 D, A, B"),
                [32; 5],
                &|[a, b, ..]| match bound(b) {
                    0 => 0,
                    length => number(kind, length as u32, a),
                },
            );
        }
    }
}

#[test]
fn bit_fields() {
    for (kind, width) in types(&[32, 64]) {
        let top = i128::from(width) - 1;
        check(&format!("bfe.{kind}{width} D, A, B, C"), [width, width, 32, 32, 32], &|[
            a,
            b,
            c,
            _,
        ]| {
            let (start, length) = (b % 256, c % 256);
            let sign = kind == 's' && length > 0 && bit(a, top.min(start + length - 1));
            from_bits(
                width,
                |i| if i < length && start + i <= top { bit(a, start + i) } else { sign },
            )
        });
        let highest = |a| (0..=top).rev().find(|&i| bit(a, i) != (number(kind, width, a) < 0));
        let widths = [32, width, 32, 32, 32];
        check(&format!("bfind.{kind}{width} D, A"), widths, &|[a, ..]| highest(a).unwrap_or(-1));
        check(&format!("bfind.shiftamt.{kind}{width} D, A"), widths, &|[a, ..]| {
            highest(a).map_or(-1, |i| top - i)
        });
        if kind == 's' {
            continue;
        }
        check(&format!("clz.b{width} D, A"), widths, &|[a, ..]| top - highest(a).unwrap_or(-1));
        check(&format!("popc.b{width} D, A"), widths, &|[a, ..]| a.count_ones().into());
        check(&format!("brev.b{width} D, A"), [width; 5], &|[a, ..]| {
            from_bits(width, |i| bit(a, top - i))
        });
        check(&format!("bfi.b{width} D, A, B, C, E"), [width, width, width, 32, 32], &|[
            a,
            b,
            c,
            e,
        ]| {
            let field = c % 256..c % 256 + e % 256;
            from_bits(
                width,
                |i| if field.contains(&i) { bit(a, i - field.start) } else { bit(b, i) },
            )
        });
    }
}

#[test]
fn permutations() {
    let gather = |a: i128, b: i128, selector: &dyn Fn(i128) -> i128| -> i128 {
        let byte = |selector: i128| match (b << 32 | a) >> (8 * (selector % 8)) & 0xff {
            byte if selector < 8 => byte,
            byte => {
                if byte >= 0x80 {
                    0xff
                } else {
                    0
                }
            }
        };
        (0..4).map(|place| byte(selector(place)) << (8 * place)).sum()
    };
    check("prmt.b32 D, A, B, C", [32; 5], &|[a, b, c, _]| {
        gather(a, b, &|place| c >> (4 * place) & 15)
    });
    for mode in ["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"] {
        check(&format!("prmt.b32.{mode} D, A, B, C"), [32; 5], &|[a, b, c, _]| {
            gather(a, b, &|place| match (mode, c % 4) {
                ("f4e", start) => start + place,
                ("b4e", start) => (start - place).rem_euclid(8),
                ("rc8", start) => start,
                ("ecl", start) => start.max(place),
                ("ecr", start) => start.min(place),
                (_, start) => start % 2 * 2 + place % 2,
            })
        });
    }
    check("mov.b64 D, {A, B}", [64, 32, 32, 32, 32], &|[a, b, ..]| b << 32 | a);
    check("mov.b64 D, {A, B, C, E}", [64, 16, 16, 16, 16], &|[a, b, c, e]| {
        e << 48 | c << 32 | b << 16 | a
    });
    check("mov.b64 {_, D}, A", [32, 64, 32, 32, 32], &|[a, ..]| a >> 32);
    check("mov.b32 {B, C}, A; mov.b32 D, {C, B}", [32, 32, 16, 16, 16], &|[a, ..]| {
        a << 16 | a >> 16
    });
}

#[test]
fn conversions() {
    for (from_kind, from) in types(&[8, 16, 32, 64]) {
        for (kind, width) in types(&[8, 16, 32, 64]) {
            // Both registers are wider than their types.
            let (types, source) =
                (format!("{kind}{width}.{from_kind}{from}"), |a| number(from_kind, from, a));
            check(&format!("cvt.{types} D, A"), [64; 5], &|[a, ..]| number(kind, width, source(a)));
            let least = if kind == 's' { -(1 << (width - 1)) } else { 0 };
            check(&format!("cvt.sat.{types} D, A"), [64; 5], &|[a, ..]| {
                source(a).clamp(least, least + (1 << width) - 1)
            });
        }
    }
    for (mode, round) in [
        ("rni", f64::round_ties_even as fn(_) -> _),
        ("rzi", f64::trunc),
        ("rmi", f64::floor),
        ("rpi", f64::ceil),
    ] {
        let text = format!("cvt.rn.f64.s32 B, A; mul.f64 B, B, 1.5; cvt.{mode}.s32.f64 D, B");
        check(&text, [32, 32, 64, 32, 32], &|[a, ..]| {
            (round(number('s', 32, a) as f64 * 1.5) as i32).into()
        });
    }
}

#[test]
fn comparisons_and_choices() {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let orders = [
        ("eq", &[Equal][..]),
        ("ne", &[Less, Greater]),
        ("lt", &[Less]),
        ("le", &[Less, Equal]),
        ("gt", &[Greater]),
        ("ge", &[Greater, Equal]),
    ];
    for (name, accepted) in orders {
        for (kind, width) in types(&[16, 32, 64]) {
            check(
                &format!("setp.{name}.{kind}{width} %p1, A, B; selp.b{width} D, C, E, %p1"),
                [width; 5],
                &|[a, b, c, e]| {
                    if accepted.contains(&number(kind, width, a).cmp(&number(kind, width, b))) {
                        c
                    } else {
                        e
                    }
                },
            );
        }
        for (suffix, on_nan) in [("", false), ("u", true)] {
            check(&format!("set.{name}{suffix}.u32.f32 D, A, B"), [32; 5], &|[a, b, ..]| {
                let order = f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32));
                -i128::from(order.map_or(on_nan, |order| accepted.contains(&order)))
            });
        }
    }
    check("set.hs.f32.u32 D, A, B", [32; 5], &|[a, b, ..]| if a >= b { 0x3f80_0000 } else { 0 });
    check("slct.b32.s32 D, A, B, C", [32; 5], &|[a, b, c, _]| if c >> 31 == 0 { a } else { b });
    let both = "setp.lo.u32 %p1, C, E; setp.hi.and.u32 %p2|%p3, A, B, !%p1; mov.b32 D, 4; @%p2 add.u32 D, D, 1; @!%p3 add.u32 D, D, 2";
    check(both, [32; 5], &|[a, b, c, e]| {
        4 + i128::from(a > b && c >= e) + 2 * i128::from(a > b || c < e)
    });
}
