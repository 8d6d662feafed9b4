//! Writing a kernel out and reading it back changes nothing that it does.

mod support;

use support::generator::{self, Options};
use support::{parse, run_on_noise};
use warpsight_analysis::reference::{Launch, Trace};
use warpsight_syntax::descriptor::{KernelDescriptor, OpId};
use warpsight_syntax::{kir, vyre};

const SEEDS: u64 = 150;

/// A trace and the results, with ops renumbered by their order among the accesses and barriers,
/// since a round trip may add or drop other ops.
fn behaviour(kernel: &KernelDescriptor) -> impl PartialEq + use<> {
    let (trace, memory) = run_on_noise(kernel, &Launch { grid: [2, 2, 1], ..Launch::default() });
    let Trace { mut requests, mut divergent_barriers, .. } = trace;
    let ops: Vec<OpId> = kernel.walk(KernelDescriptor::ENTRY).collect();
    let mut numbers = vec![0; kernel.ops.len()];
    let mut accesses = 0;
    for op in ops {
        numbers[op.index()] = accesses;
        accesses += kernel.ops[op].kind.accesses().len();
    }
    let renumber = |op: &mut OpId| *op = OpId::new(numbers[op.index()]);
    requests.iter_mut().for_each(|request| renumber(&mut request.op));
    divergent_barriers.iter_mut().for_each(|barrier| renumber(&mut barrier.op));
    (requests, divergent_barriers, memory.changes())
}

#[test]
fn printing_keeps_results_and_requests() {
    for seed in 0..SEEDS {
        let text = generator::kernel(seed, Options { outputs: true, ..Options::default() });
        let original = parse(&text).descriptor;
        let printed = kir::print(&original);
        let is_same = behaviour(&original) == behaviour(&parse(&printed).descriptor);
        assert!(is_same, "seed {seed}:\n{text}\nbecame\n{printed}");
    }
}

#[test]
fn vyre_json_keeps_results_and_requests() {
    for seed in 0..SEEDS {
        let options = Options { outputs: true, vyre: true, ..Options::default() };
        let text = generator::kernel(seed, options);
        let original = parse(&text);
        let json = vyre::write(&original)
            .unwrap_or_else(|refused| panic!("seed {seed}: {refused:?} in\n{text}"));
        let reading = vyre::read(&json);
        assert_eq!(reading.problems, [], "seed {seed}:\n{text}");
        let read = reading.kernel.expect("there were no problems").descriptor;
        let printed = kir::print(&read);
        let expected = behaviour(&original.descriptor);
        assert!(expected == behaviour(&read), "seed {seed}:\n{text}\nwas read as\n{printed}");
        let reparsed = parse(&printed).descriptor;
        assert!(expected == behaviour(&reparsed), "seed {seed}:\n{text}\nbecame\n{printed}");
    }
}
