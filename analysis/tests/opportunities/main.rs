//! Each opportunity: where it fires, where it nearly does, and on the targets that lack it.

mod accesses;
mod arithmetic;

use warpsight_analysis::{Diagnostic, Document, Format, Settings, Severity, Target};

const BUFFERS: &str =
    "param n: u32\nglobal a: f32[]\nglobal b: f32[]\nshared s: f32[1024]\n%t = local_id.x";

fn kernel(body: &str) -> String {
    format!("kernel k workgroup(64) {{\n{BUFFERS}\n{}\n}}\n", body.replace("; ", "\n"))
}

fn hints(code: &str, target: &str, text: &str) -> Vec<Diagnostic> {
    let mut settings = Settings::default();
    settings.target = Some(Target::named(target).unwrap());
    settings.severities.push((code.parse().unwrap(), Some(Severity::Hint)));
    let mut diagnostics = Document::new(Format::Kir, text, settings).diagnostics();
    assert!(
        diagnostics.iter().all(|it| it.severity != Severity::Error),
        "{diagnostics:?} in\n{text}"
    );
    diagnostics.retain(|it| it.code == code);
    diagnostics
}

/// There is one hint for each of `phrases`, and its message has that phrase.
#[track_caller]
fn check_on(target: &str, code: &str, text: &str, phrases: &[&str]) {
    let messages: Vec<String> =
        hints(code, target, text).into_iter().map(|it| it.message).collect();
    let is_right = messages.len() == phrases.len()
        && messages.iter().zip(phrases).all(|(message, phrase)| message.contains(phrase));
    assert!(is_right, "expected {phrases:?}, found {messages:?} in\n{text}");
}

#[track_caller]
fn check(code: &str, body: &str, phrases: &[&str]) {
    check_on("sm_80", code, &kernel(body), phrases);
}

/// The example on the rule's page.
fn example(code: &str) -> String {
    let path = format!("{}/../docs/rules/{code}.md", env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(path).unwrap();
    page.split_once("```kir").unwrap().1.split_once("```").unwrap().0.to_owned()
}

/// Each rule with the version of the first target that has it.
const RULES: [(&str, u32); 7] = [
    ("vector-load-fusion", 70),
    ("vector-store-fusion", 70),
    ("async-copy", 80),
    ("matrix-load", 75),
    ("tensor-core", 70),
    ("predication", 70),
    ("dependency-chain", 70),
];

#[test]
fn each_rule_fires_on_the_targets_that_have_it_and_on_no_other() {
    for (code, first) in RULES {
        for target in Target::all().map(|it| it.name()) {
            let version = target.strip_prefix("sm_").map_or(0, |it| it.parse().unwrap());
            let found = hints(code, target, &example(code)).len();
            assert_eq!(found, usize::from(version >= first), "{code} on {target}");
        }
    }
}

#[test]
fn the_last_two_rules_wait_to_be_turned_on() {
    for (position, (code, _)) in RULES.into_iter().enumerate() {
        let found = Document::new(Format::Kir, &example(code), Settings::default()).diagnostics();
        let severity = found.iter().find(|it| it.code == code).map(|it| it.severity);
        assert_eq!(severity, (position < 5).then_some(Severity::Hint), "{code}");
    }
}

#[test]
fn no_rule_fires_in_unreachable_code_or_beside_an_error() {
    for (code, _) in RULES {
        let text = example(code);
        let dead = text.replacen("{\n", "{\nif local_id.x < 1000 { return }\n", 1);
        check_on("sm_80", code, &dead, &[]);
        let mut settings = Settings::default();
        settings.severities.push((code.parse().unwrap(), Some(Severity::Hint)));
        let broken = text.replacen("{\n", "{\nstore missing[\n", 1);
        let found = Document::new(Format::Kir, &broken, settings).diagnostics();
        assert!(found.iter().all(|it| it.code != code), "{code}");
    }
}
