//! What the CUDA source calls the things that PTX only numbers or sizes.

use warpsight_syntax::descriptor::KernelDescriptor;

use super::comments::code_of;

const SIGNATURE_LINES: usize = 32;

pub(super) fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The names of the parameters in the header that starts `lines`, if it is that of `kernel`.
fn parameters(lines: &[String], kernel: &str) -> Option<Vec<String>> {
    let header: Vec<&str> = lines.iter().take(SIGNATURE_LINES).map(|it| code_of(it)).collect();
    let length = header.iter().position(|it| it.contains('{'))?;
    // Which of the lines under an `#if` were compiled is not known.
    lines[..length].iter().all(|it| !it.trim_start().starts_with('#')).then_some(())?;
    let header = header.join(" ");
    let header = header.split_once('{')?.0;
    let (before, list) = header.rsplit_once(&format!("{kernel}("))?;
    (!before.ends_with(|it: char| it.is_alphanumeric() || it == '_')).then_some(())?;
    let (mut depth, mut parts) = (0, vec![String::new()]);
    for character in list.chars() {
        match character {
            ')' if depth == 0 => break,
            ',' if depth == 0 => parts.push(String::new()),
            '(' | '<' | '[' => depth += 1,
            ')' | '>' | ']' => depth -= 1,
            _ if depth == 0 => parts.last_mut()?.push(character),
            _ => {}
        }
    }
    // A pack, or a macro that stands for several, would put the rest out of step.
    let name = |part: &String| {
        let declaration = part.split('=').next()?;
        let is_plain = words(declaration).count() > 1 && !declaration.contains("...");
        words(declaration).next_back().filter(|_| is_plain).map(String::from)
    };
    parts.iter().map(name).collect()
}

/// Names each pointer parameter's buffer as the source does. Scalars keep the names that settings
/// use, which must not depend on whether the source is found.
pub(super) fn name_buffers(descriptor: &mut KernelDescriptor, header: &[String]) {
    let Some(names) = parameters(header, &descriptor.name) else { return };
    for id in descriptor.bindings.indices() {
        let name = renamed(&descriptor.bindings[id].name, &names);
        if let Some(name) =
            name.filter(|name| descriptor.bindings.iter().all(|it| it.name != *name))
        {
            descriptor.bindings[id].name = name;
        }
    }
}

/// `*param_1` is what a pointer loaded from `param_1` points at, and `param_0_8` a field at byte 8.
fn renamed(buffer: &str, names: &[String]) -> Option<String> {
    let (stars, rest) =
        buffer.split_once("param_").filter(|it| it.0.chars().all(|it| it == '*'))?;
    let (position, field) = rest.split_once('_').map_or((rest, None), |it| (it.0, Some(it.1)));
    let name = names.get(position.parse::<usize>().ok()?)?;
    Some(match field {
        Some(offset) => format!("{stars}{name}+{}", offset.parse::<u64>().ok()?),
        None => format!("{stars}{name}"),
    })
}
