//! Random control flow, run thread by thread as a graph and then as the kernel made from it.

use warpsight_analysis::Code;

use crate::support::generator::scramble;
use crate::support::seeds;
use crate::{audited, lower, module, run, warnings};
use warpsight_syntax::ptx::Module;

const REGISTERS: u64 = 4;

/// Branches backwards are taken this often, at most.
const FUEL: u32 = 12;

/// `written = read * 3 + other + 1`, then a branch on one bit of it. The way to `next` is forwards.
struct Block {
    written: usize,
    read: usize,
    other: usize,
    bit: u64,
    taken: usize,
    next: usize,
}

fn blocks(seed: u64) -> Vec<Block> {
    let count = 2 + seed % 14;
    let block = |own: u64| {
        let below = |salt: u64, limit: u64| scramble(seed << 16 | own << 8 | salt) % limit;
        let forwards =
            |salt| (own + 1 + below(salt, 4).min(below(salt + 1, 6))).min(count) as usize;
        let [written, read, other] = [0, 1, 2].map(|salt| below(salt, REGISTERS) as usize);
        let taken =
            if below(3, 4) == 0 { own.saturating_sub(below(4, 5)) as usize } else { forwards(5) };
        Block { written, read, other, bit: below(7, 4), taken, next: forwards(8) }
    };
    (0..count).map(block).collect()
}

fn text(blocks: &[Block]) -> String {
    let mut body = format!("mov.u32 %r9, {FUEL}; mad.wide.u32 %d0, %t, 16, %out;\n");
    body.extend((0..REGISTERS).map(|it| format!("shr.u32 %r{it}, %t, {it};")));
    for (own, Block { written, read, other, bit, taken, next }) in blocks.iter().enumerate() {
        body += &format!(
            "\nB{own}: mad.lo.u32 %r8, %r{read}, 3, %r{other}; add.u32 %r{written}, %r8, 1;
            bfe.u32 %r8, %r{written}, {bit}, 1; setp.ne.u32 %p1, %r8, 0;"
        );
        if *taken <= own {
            body += "setp.gt.and.u32 %p1, %r9, 0, %p1; @%p1 sub.u32 %r9, %r9, 1;";
        }
        body += &format!("@%p1 bra B{taken}; bra.uni B{next};");
    }
    module(
        "",
        &format!("{body}\nB{}: st.global.v4.u32 [%d0], {{%r0, %r1, %r2, %r3}};", blocks.len()),
    )
}

fn follow(blocks: &[Block], thread: u32) -> [u32; 4] {
    let (mut registers, mut fuel, mut at) = ([0, 1, 2, 3].map(|it| thread >> it), FUEL, 0);
    while let Some(block) = blocks.get(at) {
        let value = registers[block.read]
            .wrapping_mul(3)
            .wrapping_add(registers[block.other])
            .wrapping_add(1);
        registers[block.written] = value;
        let is_taken = value >> block.bit & 1 == 1 && (block.taken > at || fuel > 0);
        fuel -= u32::from(is_taken && block.taken <= at);
        at = if is_taken { block.taken } else { block.next };
    }
    registers
}

#[test]
fn any_reducible_graph_keeps_its_results() {
    let mut reducible = 0;
    for seed in seeds(400) {
        let (blocks, text) = (blocks(seed), text(&blocks(seed)));
        let module = Module::parse(&text);
        match module.lower(&module.entries()[0], [32, 1, 1]) {
            Ok(lowered) => {
                let expected: Vec<u32> =
                    (0..32).flat_map(|thread| follow(&blocks, thread)).collect();
                let kernel = &lowered.kernel.descriptor;
                let reread = crate::support::parse(&warpsight_syntax::kir::print(kernel));
                for kernel in [kernel, &reread.descriptor] {
                    assert_eq!(run(kernel, &[], 128), expected, "seed {seed}:\n{text}");
                }
                // All lanes meet again for the store, so it is one request.
                let (trace, _) = crate::support::run_on_noise(kernel, &Default::default());
                assert_eq!(trace.requests.len(), 1, "seed {seed}:\n{text}");
                reducible += 1;
            }
            Err(problem) => {
                assert!(problem.message.contains("more than one way in"), "{problem:?}")
            }
        }
    }
    assert!(reducible * 2 > seeds(400).count());
}

#[test]
fn lanes_meet_after_a_loop_but_not_on_their_way_out_of_it() {
    let found = |body: &str| {
        let body = format!("mov.u32 %r1, 0; mad.lo.u32 %r2, %t, 128, s; {body}");
        warnings(&audited(&lower(&module(".shared .b8 s[4096];", &body), 32).kernel.descriptor))
    };
    let after =
        "A: add.u32 %r1, %r1, 1; setp.le.u32 %p1, %r1, %t; @%p1 bra A; st.shared.u32 [%r2], 0;";
    assert_eq!(found(after), [Code::BankConflict]);
    let on_the_way =
        "A: setp.eq.u32 %p1, %r1, %t; @%p1 bra B; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 20;
        @%p1 bra A; bra C; B: st.shared.u32 [%r2], 0; C: st.global.u32 [%out], 0;";
    assert_eq!(found(on_the_way), []);
}

#[test]
fn an_indexed_jump_takes_its_own_target() {
    let body = "rem.u32 %r1, %t, 3; L: .branchtargets A, B, C; brx.idx %r1, L;
        A: mov.u32 %r0, 10; bra D; B: mov.u32 %r0, 20; C: add.u32 %r0, %r1, 30; D:";
    assert_eq!(crate::results("", body)[..4], [10, 31, 32, 10]);
}
