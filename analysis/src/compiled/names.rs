//! What the CUDA source calls the things that PTX only numbers or sizes.

use warpsight_syntax::descriptor::KernelDescriptor;

use super::comments::code_of;

const SIGNATURE_LINES: usize = 32;

fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// The names of the parameters in the header that starts `lines`, if it is that of `kernel`.
fn parameters(lines: &[String], kernel: &str) -> Option<Vec<String>> {
    let header: Vec<&str> = lines.iter().take(SIGNATURE_LINES).map(|it| code_of(it)).collect();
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
        let position = descriptor.bindings[id].name.strip_prefix("param_");
        let name = position.and_then(|it| names.get(it.parse::<usize>().ok()?));
        if let Some(name) =
            name.filter(|&name| descriptor.bindings.iter().all(|it| it.name != *name))
        {
            descriptor.bindings[id].name.clone_from(name);
        }
    }
}

/// The type in the first `__shared__ TYPE name[` of `lines`, and its bytes, if it is a plain one.
pub(super) fn element_of(lines: &[String], name: &str) -> Option<(&'static str, u32)> {
    const TYPES: [(&str, u32); 4] = [("float", 4), ("double", 8), ("int", 4), ("short", 2)];
    let mut declarations =
        lines.iter().map(|it| code_of(it)).filter(|it| it.contains("__shared__"));
    let before = declarations.find_map(|it| Some(it.split_once(&format!(" {name}["))?.0))?;
    let first_declarator = before.split('[').next()?;
    words(first_declarator).find_map(|word| TYPES.into_iter().find(|it| it.0 == word))
}
