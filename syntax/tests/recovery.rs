//! A broken line costs one error, and the rest of the file keeps its meaning.

mod common;

use common::{EVERY_FORM, TILES, accesses, errors, in_kernel};

fn error_lines(text: &str) -> Vec<usize> {
    errors(text).into_iter().map(|(line, _)| line).collect()
}

#[track_caller]
fn check(text: &str, lines: &[usize], kept: &[&str]) {
    assert_eq!((&error_lines(text)[..], &accesses(text)[..]), (lines, kept), "{:?}", errors(text));
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn prefixes(line: &str) -> impl Iterator<Item = &str> {
    line.char_indices().map(|(end, _)| &line[..end]).filter(|prefix| !prefix.trim().is_empty())
}

fn is_broken(lines: &[&str]) -> bool {
    !errors(&lines.join("\n")).is_empty()
}

/// What is wrong with the handling of `lines`, where the one at `index` is broken.
fn fault(lines: &[&str], index: usize, least_accesses: usize) -> Option<String> {
    let text = lines.join("\n");
    let found = error_lines(&text);
    let is_fine = found == [index + 1] && accesses(&text).len() >= least_accesses;
    (!is_fine).then(|| format!("{:?}: {:?}", lines[index], errors(&text)))
}

#[test]
fn every_prefix_of_a_line_gives_at_most_one_error_on_that_line() {
    // These are whole statements that mean something else, so the lines below rightly object.
    let valid = [
        "}",
        "%wide = u64(%t)",
        "%test = !(%t < n)",
        "%signed = -i32(%t)",
        "constant table: f16[4]",
        "shared tile: f16[16]",
        "shared tile: f32[TILE]",
        "global narrow: f8e4m3[8] read",
        "const WIDE = 0",
    ];
    let mut faults = Vec::new();
    for text in [TILES, EVERY_FORM] {
        let lines: Vec<_> = text.lines().collect();
        let all = accesses(text).len();
        for (index, line) in lines.iter().enumerate() {
            // Accesses go with their buffer or kernel, and those with their constants.
            let declares = ["kernel", "const", "global", "shared", "scratch"]
                .iter()
                .any(|keyword| line.trim_start().starts_with(keyword));
            let least = if declares { 0 } else { all - usize::from(line.contains('[')) };
            for prefix in prefixes(line).filter(|prefix| !valid.contains(&prefix.trim())) {
                let mut typed = lines.clone();
                typed[index] = prefix;
                // Until the first comma, nothing shows that more results were to come.
                let is_list = line.split('=').next().unwrap().contains(", %");
                if is_broken(&typed) && (!is_list || prefix.contains(',')) {
                    faults.extend(fault(&typed, index, least));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_prefix_of_a_header_without_its_closing_brace_gives_one_error() {
    let lines: Vec<_> = TILES.lines().collect();
    let all = accesses(TILES).len();
    let mut faults = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.ends_with('{')) {
        let closer = format!("{}}}", indent(line));
        let close = (index + 1..lines.len()).find(|&at| lines[at].starts_with(&closer)).unwrap();
        if lines[close] != closer {
            continue;
        }
        for prefix in prefixes(line).chain([*line]).filter(|prefix| prefix.trim() != "}") {
            let mut typed = lines.clone();
            (typed[index], typed[close]) = (prefix, "");
            faults.extend(fault(&typed, index, if line.starts_with("kernel") { 0 } else { all }));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_new_line_typed_anywhere_in_a_kernel_gives_one_error() {
    let lines: Vec<_> = TILES.lines().collect();
    let all = accesses(TILES).len();
    let new = ["if %x < 4 { barrier } else {", "'l: for %k in 0..4 {", "while true {", "var z = 1"];
    let mut faults = Vec::new();
    for index in 14..29 {
        let depth =
            indent(lines[index - 1]).len() + 2 * usize::from(lines[index - 1].ends_with('{'));
        for line in new.map(|line| " ".repeat(depth) + line) {
            for prefix in prefixes(&line).chain([line.as_str()]) {
                let mut typed = lines.clone();
                typed.insert(index, prefix);
                if is_broken(&typed) {
                    faults.extend(fault(&typed, index, all));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_deleted_or_doubled_brace_gives_one_error_and_loses_no_access() {
    let mut faults = Vec::new();
    for text in [TILES, EVERY_FORM] {
        for (at, brace) in text.match_indices(['{', '}']) {
            let line = text[..at].matches('\n').count();
            if text.lines().nth(line).unwrap().contains("vyre_type") {
                continue;
            }
            for replacement in [String::new(), brace.repeat(2)] {
                let edited = format!("{}{replacement}{}", &text[..at], &text[at + 1..]);
                let found = error_lines(&edited);
                // A missing `}` is reported on the header that it would have closed.
                let on_header = brace == "}" && replacement.is_empty() && found.len() == 1;
                if found != [line + 1] && !on_header || accesses(&edited) != accesses(text) {
                    faults
                        .push(format!("{line}: {brace} to {replacement:?}: {:?}", errors(&edited)));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_misspelt_first_word_gives_one_error() {
    let lines: Vec<_> = TILES.lines().collect();
    let mut faults = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let start = line.len() - line.trim_start_matches([' ', '}']).len();
        let length = line[start..].bytes().take_while(u8::is_ascii_lowercase).count();
        for at in start..start + length {
            let dropped = format!("{}{}", &line[..at], &line[at + 1..]);
            let doubled = format!("{}{}", &line[..=at], &line[at..]);
            for misspelt in [dropped, doubled] {
                let mut typed = lines.clone();
                typed[index] = &misspelt;
                faults.extend(fault(&typed, index, 0));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_unfinished_name_excuses_only_names_that_it_could_become() {
    check(&in_kernel("shared ti\n%a = load tile[0]\n%b = load other[0]"), &[5, 7], &[]);
    check(&in_kernel("shared\n%a = load s[%missing]"), &[5, 6], &[]);
    check(&in_kernel("for %\n  store s[%i], 0\n}\nstore s[%i], 1"), &[5, 8], &["store s[%i]"]);
    for line in ["%half", "for", "for %", "if"] {
        check(&in_kernel(&format!("{line}\n%a = load s[%missing]")), &[5, 6], &[]);
    }
    check(&in_kernel("%b = load s[%t *\n%c = load s[%missing]"), &[5, 6], &[]);
}

#[test]
fn a_line_whose_name_is_deleted_is_one_error() {
    for header in ["for {", "for in 0..4 {", "for % in 0..4 {"] {
        check(&in_kernel(&format!("{header}\n  store s[%i], 0\n}}")), &[5], &["store s[%i]"]);
    }
    check(&in_kernel("% = 1\nstore s[%i], 0"), &[5], &["store s[%i]"]);
    check(&in_kernel("shared : u32[4]\nstore tile[0], 0"), &[5], &[]);
}

#[test]
fn declarations_in_other_styles_define_their_names() {
    for line in ["shared f32 tile[32]", "tile: f32[32]", "\u{a0}shared tile: f32[32]"] {
        check(
            &in_kernel(&format!("{line}\nstore tile[0], 1\nstore s[0], 1")),
            &[5],
            &["store s[0]"],
        );
    }
    for line in ["let %x = 1", "x = 1", "%x = 1;", "\u{a0}%x = 1", "%x := 1"] {
        check(&in_kernel(&format!("{line}\nstore s[%x], 1")), &[5], &["store s[%x]"]);
    }
}

#[test]
fn a_brace_that_ends_a_broken_line_closes_a_block_only_if_one_is_open() {
    check(&in_kernel("if true {\n  %a = 1 + }\nstore s[0], 1"), &[6], &["store s[0]"]);
    check(&in_kernel("if true {\n  %a = load s[0}\n}\nstore s[0], 1"), &[6], &["store s[0]"]);
}

#[test]
fn an_extra_brace_does_not_end_an_unindented_kernel() {
    check("kernel k workgroup(1) {\nshared s: u32[1]\n}\nstore s[0], 1\n}", &[3], &["store s[0]"]);
}

#[test]
fn a_kernel_without_its_header_is_one_error() {
    check("  shared s: u32[1]\n  store s[0], 1\n}", &[1], &[]);
}

#[test]
fn a_kernel_with_a_slip_in_its_header_is_still_read() {
    for header in ["kernel k workgrop(1)", "kernel workgroup(1)", "kernl k workgroup(1)"] {
        check(
            &format!("{header} {{\n  shared s: u32[1]\n  store s[0], 1\n}}"),
            &[1],
            &["store s[0]"],
        );
    }
}

#[test]
fn a_kernel_may_end_on_the_line_of_a_constant() {
    check("kernel k workgroup(N) {\n  const N = 1 }", &[], &[]);
}
