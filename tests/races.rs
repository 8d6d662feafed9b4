//! Races in compiled code, on the command line and in an editor.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::annotated::{annotations, list};
use crate::compiled::{codes, published};
use crate::toolkit::Machine;

const SOURCE: &str = include_str!("compiled/races.cu");

fn line_of(code: &str) -> usize {
    SOURCE[..SOURCE.find(code).unwrap()].matches('\n').count() + 1
}

#[test]
fn cuda_has_the_races_that_its_comments_name() {
    let Some(machine) = Machine::with_toolkit(&[("races.cu", SOURCE)]) else { return };
    let file = &machine.check(&["races.cu"])[0];
    let with = |severity: &'static str| {
        list(&file["diagnostics"]).iter().filter(move |it| it["severity"] == severity)
    };
    let ends = |it: &'_ Value| [it, &it["other"]].map(|end| end["source"]["line"].as_u64());
    let raised = with("warning").flat_map(|it| {
        ends(it).into_iter().flatten().map(|line| (line, it["code"].as_str().unwrap()))
    });
    assert_eq!(BTreeSet::from_iter(raised), BTreeSet::from_iter(annotations(SOURCE)));

    let notes = with("info").filter(|it| it["code"] == "warp-synchronous");
    let (store, load) = (line_of("sums[threadIdx.x] = sums["), line_of("= sums[threadIdx.x + 16]"));
    assert_eq!(notes.map(ends).collect::<Vec<_>>(), [[Some(load as u64), Some(store as u64)]]);

    let buffers = list(&file["kernels"]).iter().flat_map(|it| list(&it["shared_buffers"]));
    for buffer in buffers {
        let expected = match buffer["buffer"].as_str().unwrap() {
            name if name.starts_with("free_") => "free",
            "scratch" | "far" | "sums" | "late" => "raced",
            "total" => continue,
            _ => "undecided",
        };
        assert_eq!(buffer["races"], expected, "{buffer}");
    }

    let helper = with("warning").next().unwrap();
    let calls = [helper, &helper["other"]].map(|it| &it["call_sites"][0]["line"]);
    assert_eq!(calls, [&json!(line_of("- mean, scratch")), &json!(line_of("float mean"))]);
    assert_eq!(
        (&helper["other"]["kind"], &helper["other"]["witness"]["addresses"]),
        (&json!("load"), &json!([0]))
    );
}

#[test]
fn a_guessed_block_has_no_race() {
    let unlaunched = SOURCE.replace("// warpsight: block", "// block");
    let Some(machine) = Machine::with_toolkit(&[("races.cu", &unlaunched)]) else { return };
    let file = &machine.check(&["races.cu"])[0];
    assert!(list(&file["diagnostics"]).iter().all(|it| it["other"].is_null()));
    let buffers: Vec<_> =
        list(&file["kernels"]).iter().flat_map(|it| list(&it["shared_buffers"])).collect();
    assert!(!buffers.is_empty() && buffers.iter().all(|it| it["races"] == "undecided"));
}

#[test]
fn the_editor_leads_to_the_other_end_and_draws_the_threads() {
    let source = &SOURCE[SOURCE.find("__device__").unwrap()
        ..SOURCE.find("// warpsight: block=64\n__global__ void votes").unwrap()];
    let Some(machine) = Machine::with_toolkit(&[("k.cu", source)]) else { return };
    let mut editor = machine.editor(json!({}));
    let uri = editor.open("k.cu");
    let found = published(&mut editor.client, &uri, |it| codes(it) == ["data-race"]);
    let mut related = list(&found[0]["relatedInformation"]).iter();
    let other = related.find(|it| it["message"] == "the load that it races with").unwrap();
    let start = &other["location"]["range"]["start"];
    assert_eq!((&found[0]["range"]["start"]["line"], &start["line"]), (&json!(2), &json!(4)));

    let hover = editor.ask("textDocument/hover", &uri, json!({"position": start}));
    let hover = hover["contents"]["value"].as_str().unwrap();
    assert!(
        hover.contains("nothing orders the load at") && hover.contains(", in either order"),
        "{hover}"
    );
}
