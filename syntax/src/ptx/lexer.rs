//! PTX's tokens. `ld.global.f32` is a name and two dotted words, as is `%tid.x` a name and one.

use logos::Logos;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Logos)]
#[logos(skip r"[\s\u{feff}\x00]+")]
// The second kind of line is the C preprocessor's, and the third is debug data of early versions.
#[logos(skip(r"(#|@@DWARF)[^\r\n]*", allow_greedy = true))]
pub(super) enum Token {
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Comment,
    #[regex(r"[a-zA-Z_$][a-zA-Z0-9_$]*|%[a-zA-Z0-9_$]+")]
    Name,
    #[regex(r"\.[a-zA-Z0-9_]+(::[a-zA-Z0-9_]+)*")]
    Dotted,
    #[regex(r"[0-9][0-9a-zA-Z]*")]
    #[regex(r"[0-9]+(\.[0-9]*([eE][+-]?[0-9]+)?|[eE][+-][0-9]+)")]
    #[regex(r"\.[0-9]+([eE][+-]?[0-9]+)?", priority = 10)]
    Number,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
    String,
    #[regex(r"[-+*/%&|^~!<>=@,;:?(){}\[\]]|<<|>>|[<>=!]=|&&|\|\|")]
    Symbol,
    Invalid,
    End,
}

fn block_comment(lexer: &mut logos::Lexer<'_, Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find("*/").map_or(rest.len(), |end| end + 2));
}
