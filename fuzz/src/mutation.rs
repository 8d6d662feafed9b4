//! Changes whole words and lines. Nearly every change to a byte is a syntax error, which keeps the
//! input from the audit.

use std::ops::Range;

use fastrand::Rng;

/// Usually replaces a number or a word, or repeats or drops a line. Returns the new size.
pub fn mutate(buffer: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = &buffer[..size];
    let changed = match random.u8(..8) {
        0 => None,
        1 => random.choice(lines(text)).map(|line| replaced(text, line, b"")),
        2..5 => with_other_number(text, &mut random),
        _ => with_part_of(text, text, &mut random),
    };
    match changed.filter(|it| it.len() <= max_size) {
        Some(changed) => copy(&changed, buffer),
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, max_size),
    }
}

/// Writes `text`, with a word or a line of `donor`, to `output`. Returns the size.
pub fn cross(text: &[u8], donor: &[u8], output: &mut [u8], seed: u32) -> usize {
    with_part_of(text, donor, &mut Rng::with_seed(seed.into())).map_or(0, |it| copy(&it, output))
}

fn with_other_number(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut numbers = words(text);
    numbers.retain(|word| text[word.start].is_ascii_digit());
    let number = match random.u8(..4) {
        0 => (1 << random.choice([7, 8, 16, 31, 32, 63, 64])?) - random.u128(..2),
        1 => 1 << random.u8(..12),
        _ => random.u128(..10),
    };
    Some(replaced(text, random.choice(numbers)?, number.to_string().as_bytes()))
}

fn with_part_of(text: &[u8], donor: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    if random.u8(..3) == 0 {
        let start = random.choice(lines(text))?.start;
        return Some(replaced(text, start..start, &donor[random.choice(lines(donor))?]));
    }
    // Words that follow the same sign and start alike tend to play the same part.
    let role = |text: &[u8], word: &Range<usize>| {
        let first = text[word.start];
        (text[..word.start].last().copied(), first.is_ascii_digit(), first.is_ascii_uppercase())
    };
    let old = random.choice(words(text))?;
    let mut candidates = words(donor);
    candidates.retain(|word| role(donor, word) == role(text, &old));
    Some(replaced(text, old, &donor[random.choice(candidates)?]))
}

fn words(text: &[u8]) -> Vec<Range<usize>> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut runs = ranges(text.chunk_by(|left, right| is_letter(left) == is_letter(right)));
    runs.retain(|run| is_letter(&text[run.start]));
    runs
}

fn lines(text: &[u8]) -> Vec<Range<usize>> {
    ranges(text.split_inclusive(|&byte| byte == b'\n'))
}

fn ranges<'a>(parts: impl Iterator<Item = &'a [u8]>) -> Vec<Range<usize>> {
    let next = |end: &mut usize, part: &[u8]| {
        *end += part.len();
        Some(*end - part.len()..*end)
    };
    parts.scan(0, next).collect()
}

fn replaced(text: &[u8], range: Range<usize>, part: &[u8]) -> Vec<u8> {
    [&text[..range.start], part, &text[range.end..]].concat()
}

fn copy(text: &[u8], output: &mut [u8]) -> usize {
    let size = text.len().min(output.len());
    output[..size].copy_from_slice(&text[..size]);
    size
}
