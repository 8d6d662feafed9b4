//! Kernels as compilers write them: unrolled copies of an access, whose index mixes per-lane parts
//! with shifts that all lanes share, and is widened, padded or swizzled. Many of them wrap.

use super::Random;

pub(crate) fn shifted(seed: u64) -> String {
    let random = Random::new(seed);
    let (x, y) = random.pick(&[(64, 1), (32, 3), (16, 4), (8, 5)]);
    let element = random.pick(&["u8", "u8", "u16", "f32", "f64"]);
    let (n, first, last) = (random.between(1, 70), random.below(4), random.between(1, 3));
    let mut text = format!(
        "kernel shifted workgroup({x}, {y}) grid(3) {{
           param n: u32 = {n}
           global far: {element}[]
           shared near: {element}[]
           var stage = {first} - 1
           for %outer in 0..group_id.x + {last} {{
             stage = select(i32(stage + 1) > {last}, {}, stage + 1)
             for %inner in 0..{} {{
               if {} {{\n",
        random.below(2),
        random.between(1, 5),
        random.pick(&["n > 0", "global_id.x < n", "%inner <= %outer", "local_id.y < stage"]),
    );
    for access in 0..3 {
        let buffer = random.pick(&["far", "near"]);
        let shape = random.pick(&["", "", ".f64"]);
        let narrow = index(&random, 3);
        let (ty, size) = (random.pick(&["i32", "u32"]), random.pick(&[1, 2, 4, 8, 16]));
        let index = match random.below(3) {
            0 => narrow,
            1 => format!("{narrow} * {size}"),
            _ => format!("u64(i64({ty}({narrow})) * {size})"),
        };
        let step = random.pick(&[1, 4, 8, 32, 100]);
        for copy in 0..3 {
            text +=
                &format!("%v{access}{copy} = load{shape} {buffer}[{index} + {}]\n", copy * step);
        }
    }
    text + "}\n}\n}\n}\n"
}

fn index(random: &Random, depth: u32) -> String {
    let factor = || random.pick(&["1", "2", "3", "4", "8", "32", "33", "256", "n", "0x40000000"]);
    if depth == 0 {
        return format!(
            "{} * {}",
            random.pick(&["local_id.x", "global_id.x", "lane_id"]),
            factor()
        );
    }
    let inner = index(random, depth - 1);
    let shift = random.pick(&["%outer", "%inner", "stage", "group_id.x", "local_id.y", "n", "1"]);
    let (bits, mask) = (random.between(1, 6), random.pick(&[1, 3, 7, 12, 31, 96]));
    match random.below(10) {
        0..3 => format!("({inner} + {shift} * {})", factor()),
        3 => format!("({inner} - {shift} * {})", factor()),
        4 => format!("({inner} + {})", random.pick(&[0x7fff_fff0u32, 0xffff_ffe0])),
        5 => format!("({inner} + ({inner}) / {})", 1 << bits),
        6 => format!("(({inner}) ^ (({inner}) >> {bits} & {mask}))"),
        7 => format!("(({inner}) | {shift} << {bits})"),
        8 => format!("u32(i32({inner}) {})", random.pick(&[">> 2", "/ 8", "% 16"])),
        _ => format!("(({inner}) & {mask})"),
    }
}
