//! How the server shows costs: pictures, inlay hints and lenses.

use base64::Engine;
use serde_json::{Value, json};

use crate::client::{Client, URI, range};
use crate::command::{CONFLICT, run};

fn hover(settings: Value, text: &str, line: u32, character: u32) -> String {
    let capabilities = json!({"textDocument": {"hover": {"contentFormat": ["markdown"]}}});
    let (mut client, _) = Client::with(capabilities);
    client.configure(settings);
    client.open(URI, text);
    client.hover(URI, line, character)["contents"]["value"].as_str().unwrap().to_owned()
}

fn text_picture(text: &str) -> String {
    let hover = hover(json!({}), text, 2, 8);
    hover.split("```").nth(1).unwrap().strip_prefix("text\n").unwrap().to_owned()
}

fn svg(theme: Value, text: &str) -> String {
    let hover = hover(json!({"hover": {"picture": "svg", "theme": theme}}), text, 2, 8);
    let data = hover.split_once(";base64,").unwrap().1.split_once(')').unwrap().0;
    String::from_utf8(base64::prelude::BASE64_STANDARD.decode(data).unwrap()).unwrap()
}

#[test]
fn banks_are_drawn_as_text() {
    let expected = "\
bank 0       8       16      24
     X...............X...............
     X collision   o one word   . idle
bank 0   ################ x16  lanes 0, 2, 4, ... 30
bank 16  ################ x16  lanes 1, 3, 5, ... 31
";
    assert_eq!(text_picture(&CONFLICT.replace("[32][32]", "[32][16]")), expected);
}

#[test]
fn sectors_are_drawn_as_text() {
    let expected = "\
byte   0 |####............####............| lanes 0, 1
byte  32 |####............####............| lanes 2, 3
byte  64 |####............####............| lanes 4, 5
byte  96 |####............####............| lanes 6, 7
byte 128 |####............####............| lanes 8, 9
byte 160 |####............####............| lanes 10, 11
and 10 more sectors
# 128 bytes used   . 384 wasted
";
    assert_eq!(
        text_picture(&CONFLICT.replace("shared", "global").replace("[32][32]", "[32][4]")),
        expected
    );
}

#[test]
fn the_image_marks_collisions_without_colour_and_follows_the_theme() {
    let [light, dark, either] =
        [json!("light"), json!("dark"), Value::Null].map(|it| svg(it, CONFLICT));
    assert_eq!(light.matches("<path class='bad'").count(), 32);
    assert!(light.contains(">ways<") && light.contains(">32<") && light != dark);
    assert!(either.contains("z' fill='#fff'") && light.contains("z' fill='none'"));
    assert!(svg(Value::Null, &CONFLICT.replace("shared", "global")).contains(">896 bytes wasted<"));
    assert!(!hover(json!({"hover": {"picture": "off"}}), CONFLICT, 2, 8).contains("```text"));
}

#[test]
fn the_largest_image_fits_in_a_hover() {
    let text = "kernel k workgroup(64) {\n  global g: u8[]\n  %v = load g[lane_id * 256]\n}\ntarget gfx950";
    assert!(svg(Value::Null, text).len() < 60_000);
}

#[test]
fn a_name_stays_text_in_every_hover() {
    let name = r"`<b>\`\`\`[x](y)`";
    let text = CONFLICT.replace("tile", name);
    assert!(!svg(Value::Null, &text).contains("<b>"));
    let declaration = hover(json!({}), &text, 1, 10);
    assert!(declaration.starts_with(&format!("```kir\nshared {name}: f32[32][32]\n```\n")));
    assert!(hover(json!({}), &text, 2, 8).contains(r"shared `<b>\u{60}\u{60}\u{60}[x](y)`,"));
}

#[test]
fn a_buffer_lists_its_accesses_by_line() {
    let hover = hover(json!({}), CONFLICT, 1, 10);
    assert!(
        hover.ends_with("\n- line 3: load, 32-way bank conflict: 32 wavefronts, ideal 1"),
        "{hover}"
    );
}

#[test]
fn hints_and_lenses_can_be_turned_off() {
    let mut client = Client::start();
    client.open(URI, CONFLICT);
    let params = json!({"textDocument": {"uri": URI}, "range": range((0, 0), (9, 0))});
    let ask = |client: &mut Client| {
        ["inlayHint", "codeLens"].map(|it| {
            client.request(&format!("textDocument/{it}"), params.clone())["result"].take()
        })
    };
    let [hints, lenses] = ask(&mut client);
    assert_eq!(
        (&hints[0]["label"], &hints[0]["position"]),
        (&json!("32-way"), &json!({"line": 2, "character": 31}))
    );
    assert_eq!(
        lenses[0]["command"]["title"],
        "waste 8.00 · 1 bank conflict · 4 KiB shared · sm_80"
    );
    client.configure(json!({"inlayHints": {"enable": false}}));
    assert_eq!(ask(&mut client), [json!([]), lenses]);
    client.configure(json!({"codeLens": {"enable": false}}));
    assert_eq!(ask(&mut client), [hints, json!([])]);
}

#[test]
fn a_descriptor_opens_as_kir() {
    let json = run(&["convert", "-", "--to", "vyre-json"], CONFLICT).stdout;
    let mut client = Client::start();
    let mut convert = |text: &str| client.request("warpsight/toKir", json!({"text": text}));
    assert_eq!(
        convert(&json)["result"]["text"],
        run(&["convert", "-", "--to", "kir"], &json).stdout
    );
    let message = |reply: Value| reply["error"]["message"].as_str().unwrap().to_owned();
    assert!(message(convert("{}")).starts_with("not a vyre descriptor"));
    assert!(message(convert(&json.replace("LoadShared", "Lode"))).contains("Lode"));
}

#[test]
fn explain_prints_the_page_from_the_docs() {
    assert_eq!(
        run(&["explain", "uncoalesced"], "").stdout,
        include_str!("../docs/rules/uncoalesced.md")
    );
    assert!(run(&["explain"], "").stdout.contains("\nout-of-bounds        A lane's index"));
    let unknown = run(&["explain", "conflict"], "");
    assert_eq!(unknown.code, 2);
    assert!(unknown.stderr.contains("unknown code `conflict`; expected one of bank-conflict, "));
}
