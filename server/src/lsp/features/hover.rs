//! `textDocument/hover`

use tower_lsp::lsp_types::{self as lsp, HoverContents, Position};
use warpsight_analysis::{Description, Hover, Picture};
use warpsight_syntax::source::Language;

use super::Context;
use crate::lsp::documents::OpenDocument;
use crate::lsp::markup::Markup;
use crate::render::picture;
use crate::settings::{PictureStyle, Presentation};

pub(in crate::lsp) fn hover(context: Context<'_>, position: Position) -> Option<lsp::Hover> {
    let Context { client, presentation, document } = context;
    let offset = document.offset(position);
    let (cost, description) = document.view(|it| (it.hover(offset), it.describe(offset)));
    let Some(span) = cost.as_ref().map(|it| it.span).or(description.as_ref().map(|it| it.span))
    else {
        return unchecked(client.hovers_markdown, document, offset);
    };
    // Within an access, its cost comes first: that is what the underline is about.
    let mut markup = Markup::new(client.hovers_markdown);
    cost.iter().for_each(|cost| write_cost(&mut markup, cost, presentation));
    let notes = document.fix_notes(span);
    (!notes.is_empty()).then(|| markup.list(&notes));
    let language = match document.source.language {
        _ if !document.is_source() => "kir",
        Language::Triton => "python",
        _ => "cpp",
    };
    description.iter().for_each(|it| write_description(&mut markup, it, language, document));
    let contents = HoverContents::Markup(markup.finish());
    Some(lsp::Hover { contents, range: Some(document.range(span)) })
}

/// On the name of a kernel that has no results.
fn unchecked(is_markdown: bool, document: &mut OpenDocument, offset: usize) -> Option<lsp::Hover> {
    let all = document.is_source().then(|| document.source.unchecked(&document.text))?;
    let (span, state, reason) =
        all.into_iter().find(|it| (it.0.start..=it.0.end).contains(&offset))?;
    let mut markup = Markup::new(is_markdown);
    markup.headline(&format!("Warpsight: {}", state.label(&reason)));
    reason.remedy.iter().for_each(|it| markup.paragraph(it));
    Some(lsp::Hover {
        contents: HoverContents::Markup(markup.finish()),
        range: Some(document.range(span)),
    })
}

fn write_cost(markup: &mut Markup, cost: &Hover, presentation: Presentation) {
    for ((headline, details), picture) in cost.sections.iter().zip(&cost.pictures) {
        markup.divide();
        markup.headline(headline);
        picture.iter().for_each(|picture| write_picture(markup, picture, presentation));
        let caption = match picture {
            Some(Picture::Banks(banks)) if presentation.picture != PictureStyle::Off => {
                banks.caption.clone()
            }
            _ => None,
        };
        markup.list(&caption.into_iter().chain(details.iter().cloned()).collect::<Vec<_>>());
    }
}

fn write_picture(markup: &mut Markup, picture: &Picture, presentation: Presentation) {
    match presentation.picture {
        PictureStyle::Off => {}
        PictureStyle::Svg if markup.is_markdown => {
            let description = match picture {
                Picture::Banks(_) => "The lanes of the worst request, and their banks",
                Picture::Sectors(_) => "The lanes of the worst request, and their sectors",
                _ => "The two threads, and the byte on which they meet",
            };
            picture::svg(picture, presentation.theme).inspect(|it| markup.image(description, it));
        }
        _ => _ = picture::text(picture).inspect(|text| markup.code("text", text)),
    }
}

fn write_description(
    markup: &mut Markup,
    description: &Description,
    language: &str,
    document: &OpenDocument,
) {
    // VS Code draws a rule right on top of a code block, which stands apart by itself.
    if !markup.is_markdown {
        markup.divide();
    }
    markup.code(language, &description.signature);
    description.documentation.iter().for_each(|text| markup.paragraph(text));
    let places = description.places.iter().map(|(span, text)| {
        let (line, _) = document.text.position(span.start);
        format!("line {}: {text}", line + 1)
    });
    markup.list(&description.facts.iter().cloned().chain(places).collect::<Vec<_>>());
}
