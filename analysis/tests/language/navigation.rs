//! Definitions and references.

use warpsight_analysis::Usage;

use crate::Fixture;

/// `marked` has `=` before the definition, `>` before each read and `<` before each write, all
/// doubled.
#[track_caller]
fn check(marked: &str) {
    let Fixture { document, cursor, mut text } =
        Fixture::new(&marked.replace("==", "").replace(">>", "").replace("<<", ""));
    let references = document.references(cursor);
    let definition = references.iter().find(|it| it.usage == Usage::Definition);
    assert_eq!(document.definition(cursor), definition.map(|it| it.span));
    for reference in references.iter().rev() {
        let mark = match reference.usage {
            Usage::Definition => "==",
            Usage::Write => "<<",
            _ => ">>",
        };
        text.insert_str(reference.span.start, mark);
    }
    assert_eq!(text, marked.replace('$', ""));
}

#[track_caller]
fn check_body(body: &str) {
    check(&format!("kernel k workgroup(32) {{\n{body}\n}}"));
}

#[test]
fn writes_are_told_from_reads() {
    check_body("var ==a = 1\n<<a = >>$a + 1");
    check_body(
        "shared ==s$: u32[4]\n%v = load >>s[len(>>s)]\nstore <<s[0], 1\natomic.add <<s[0], 1\ncopy <<s[0], >>s[1]",
    );
}

#[test]
fn a_name_is_found_only_in_its_scope() {
    check_body("block { %a = 1 }\nif true {\n==%a = 2\n%b = >>%a$\n} else { %a = 3 }");
    check_body("for ==%i in 0..%i { %a = >>$%i }\n%b = %i");
    check_body("'a: loop {\n=='a: loop { break >>'$a }\nbreak 'a\n}");
    check_body("var ==`x` = 1\n%a = local_id.x + >>$x");
    check_body("var ==min = 1\n%a = min(>>min$, 2)");
}

#[test]
fn a_file_constant_is_followed_through_the_file() {
    check(
        "kernel a workgroup(>>N$) { }\nconst EARLY = N\nconst ==N = 1\nconst M = >>N\n\
         kernel hides workgroup(N) { const N = 2 }\n\
         kernel later workgroup(>>N) {\n%a = >>N\nvar N = >>N\n%b = N\n}",
    );
}

#[test]
fn broken_lines_count() {
    check_body("==%a = (1 +\nstore nothing[>>%a$, ] >>%a");
    check_body("shared ==$s: f32[\nstore <<s[0], 1");
    check_body("==%a$ = 1\n<<%a = 2");
    check_body("for ==%i in 0.. {\n%a = >>%i$\n}");
    check_body("%a = %unknown$ + %unknown");
}
