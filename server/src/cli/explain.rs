//! `warpsight explain`. It prints the very pages that are in `docs/rules`.

use super::{Status, emit, fail};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The code of a finding or an error, such as bank-conflict. Without one, all are listed
    code: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Status {
    let Some(code) = &arguments.code else {
        let width = crate::rules::PAGES.iter().map(|page| page.code.len()).max().unwrap_or(0);
        return emit(|output| {
            let mut pages = crate::rules::PAGES.iter();
            pages.try_for_each(|it| writeln!(output, "{:width$}  {}", it.code, it.summary()))
        });
    };
    match crate::rules::page(&code.to_lowercase().replace('_', "-")) {
        Some(page) => emit(|output| output.write_all(page.markdown.as_bytes())),
        None => {
            let codes: Vec<&str> = crate::rules::PAGES.iter().map(|page| page.code).collect();
            fail(format_args!("unknown code `{code}`; expected one of {}", codes.join(", ")))
        }
    }
}
