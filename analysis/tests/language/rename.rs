//! Renaming.

use crate::support::apply;
use crate::{Fixture, in_kernel};

/// `marked` has `@` wherever the name is. `names` are the old spelling, what the user types, and
/// the new spelling.
#[track_caller]
fn check(marked: &str, [old, typed, new]: [&str; 3]) {
    let Fixture { document, cursor, text } = Fixture::new(&marked.replace('@', old));
    assert_eq!(document.prepare_rename(cursor).map(|span| &text[span.range()]), Ok(old));
    let renamed = document.rename(cursor, typed).map(|edits| apply(&text, &edits));
    assert_eq!(renamed, Ok(marked.replace('$', "").replace('@', new)));
}

#[track_caller]
fn check_refused(marked: &str, typed: &str, expected: &str) {
    let Fixture { document, cursor, .. } = Fixture::new(marked);
    assert_eq!(document.rename(cursor, typed), Err(expected.into()));
}

#[test]
fn sigils_and_backticks_are_supplied() {
    let value = in_kernel("$@ = 1\n%b = @%@");
    check(&value, ["%a", "x", "%x"]);
    check(&value, ["%a", "%7", "%7"]);
    check(&in_kernel("@: loop { break $@ }"), ["'a", "outer", "'outer"]);
    let variable = in_kernel("var $@ = 1\n@ = @ + 1");
    check(&variable, ["a", "größe 2", "`größe 2`"]);
    check(&variable, ["`a b`", "`step`", "step"]);
    check(&in_kernel("var$@=1"), ["`a b`", "x", "`x`"]);
}

#[test]
fn a_name_may_be_reused_where_nothing_is_captured() {
    check(&in_kernel("block { %b = 1 }\nblock { $@ = 2 }"), ["%a", "b", "%b"]);
    check(
        "const $@ = 1\nkernel a workgroup(@) { }\nkernel b workgroup(M) { const M = 2 }",
        ["N", "M", "M"],
    );
    check(&in_kernel("$@ = 1\nstore dst[@ +"), ["%a", "b", "%b"]);
}

#[test]
fn clashes_are_refused_with_their_cause() {
    check_refused(&in_kernel("$%a = 1"), "t", "`%t` is already the name of a value");
    check_refused(&in_kernel("$sum = 1"), "tile", "`tile` is already the name of a buffer");
    check_refused(
        &in_kernel("$sum = 1\nblock { var b = 1 }"),
        "b",
        "`b` is already the name of a variable",
    );
    check_refused(
        &in_kernel("$sum = 1\n%a = N"),
        "N",
        "it would hide the file's constant `N`, which is used",
    );
    check_refused(&in_kernel("%a = $N"), "n", "the parameter `n` would hide it at one of its uses");
    check_refused(
        &in_kernel("'a: loop { $'b: loop { break 'a } }"),
        "a",
        "it would hide the label `'a`, which is used",
    );
    check_refused(&in_kernel("$sum = 1"), "lane_id", "`lane_id` is a built-in");
    check_refused(
        &in_kernel("$%a = 1\n%b = %a+5"),
        "1e",
        "`%1e` would be read as something else here",
    );
    check_refused(
        "kernel $a workgroup(1) { }\nkernel b workgroup(1) { }",
        "b",
        "this would add an error: there is already a kernel named `b`",
    );
}

#[test]
fn names_in_broken_lines_are_respected() {
    for body in ["$%a = 1\nstore dst[%b +", "%b = (\n$%a = 1", "$%a = 1\n%b = ("] {
        let Fixture { document, cursor, .. } = Fixture::new(&in_kernel(body));
        assert!(
            document.rename(cursor, "b").is_err_and(|it| it.starts_with("`%b` is already")),
            "{body}"
        );
    }
}

#[test]
fn what_is_no_name_is_refused() {
    check_refused(&in_kernel("$barrier"), "a", "there is no declared name here");
    check_refused(
        &in_kernel("%a = $%t"),
        "a b",
        "a value's name has only ASCII letters, digits and `_`",
    );
    check_refused(&in_kernel("%a = $n"), "%n", "only a value's name starts with `%`");
    check_refused(&in_kernel("%a = $n"), " ", "a name cannot be empty");
}
