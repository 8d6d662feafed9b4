//! `cargo bench -p warpsight-analysis --bench optimizer`

mod workloads;

use criterion::{Criterion, criterion_group, criterion_main};
use warpsight_analysis::{Document, Format, Optimization, Settings};
use workloads::{WORKLOADS, benchmark, kernel};

fn optimizer(text: &str) -> impl FnMut() -> Optimization + use<> {
    let mut document = Document::new(Format::Kir, text, Settings::default());
    let kernel = document.kernels().remove(0);
    move || document.optimize(&kernel)
}

/// The time of one pass alone, over all the iterations of a run.
fn passes(criterion: &mut Criterion) {
    for (pass, statements) in WORKLOADS {
        criterion.bench_function(&benchmark(pass), |bencher| {
            let mut optimize = optimizer(&kernel(statements, 64));
            bencher.iter_custom(|runs| {
                let steps = (0..runs).flat_map(|_| optimize().steps);
                steps.filter(|step| step.pass == pass).map(|step| step.time).sum()
            });
        });
    }
}

/// Whole runs, gates included, at sizes that show how the time grows.
fn pipeline(criterion: &mut Criterion) {
    let statements = WORKLOADS[..10].iter().enumerate().map(|(position, (_, statements))| {
        statements.replace("v#", &format!("v#_{position}")) + "\n"
    });
    let statements: String = statements.collect();
    for size in [10, 100, 400] {
        criterion.bench_function(&format!("pipeline/{size}"), |bencher| {
            bencher.iter(optimizer(&kernel(&statements, size)));
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = passes, pipeline
}
criterion_main!(benches);
