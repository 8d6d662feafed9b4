//! A request in ASCII, for clients that show no images.

use warpsight_analysis::{Bank, Banks, Meeting, Picture, Sector, Sectors};

/// Banks or sectors that get a row each. The rest are counted.
const ROWS: usize = 6;
/// The characters in the longest bar, and the banks in one strip.
const WIDTH: usize = 32;

pub(crate) fn text(picture: &Picture) -> Option<String> {
    match picture {
        Picture::Banks(picture) => Some(banks(picture).join("\n")),
        Picture::Sectors(picture) => Some(sectors(picture).join("\n")),
        Picture::Meeting(picture) => Some(meeting(picture).join("\n")),
        _ => None,
    }
}

fn meeting(picture: &Meeting) -> [String; 3] {
    let [first, second] =
        picture.threads.map(|(warp, lane, verb)| format!("warp {warp}, lane {lane} {verb} "));
    let width = first.len().max(second.len()) + 2;
    [
        format!("{first:-<width$}+"),
        format!("{:width$}X byte {}, in either order", "", picture.byte),
        format!("{second:-<width$}+"),
    ]
}

fn banks(picture: &Banks) -> Vec<String> {
    const RULER_STEP: usize = 8;
    let mark = |bank: &Bank| match bank.depth {
        0 => '.',
        1 => 'o',
        _ => 'X',
    };
    let mut lines = Vec::new();
    for (strip, banks) in picture.banks.chunks(2 * WIDTH).enumerate() {
        let ticks = (0..banks.len()).step_by(RULER_STEP).map(|it| it + strip * 2 * WIDTH);
        let ruler: String = ticks.map(|bank| format!("{bank:<RULER_STEP$}")).collect();
        lines.push(format!("bank {}", ruler.trim_end()));
        lines.push(format!("     {}", banks.iter().map(mark).collect::<String>()));
    }
    lines.push("     X collision   o one word   . idle".into());

    let mut collisions: Vec<_> =
        picture.banks.iter().enumerate().filter(|(_, bank)| bank.depth > 1).collect();
    collisions.sort_by_key(|(_, bank)| std::cmp::Reverse(bank.depth));
    let longest = collisions.first().map_or(0, |(_, bank)| WIDTH.min(bank.depth as usize));
    let row = |(number, bank): &(usize, &Bank)| {
        let bar = "#".repeat(WIDTH.min(bank.depth as usize));
        format!("bank {number:<3} {bar:<longest$} x{}  {}", bank.depth, bank.label)
    };
    lines.extend(rows(&collisions, row, "banks with collisions"));
    lines
}

fn sectors(picture: &Sectors) -> Vec<String> {
    let digits = picture.sectors.iter().take(ROWS + 1).map(|it| it.address.to_string().len());
    let digits = digits.max().unwrap_or(0);
    let row = |sector: &Sector| {
        let parts = sector.used.chunks(sector.used.len().div_ceil(WIDTH));
        let bar: String = parts.map(|it| if it.contains(&true) { '#' } else { '.' }).collect();
        format!("byte {:>digits$} |{bar}| {}", sector.address, sector.label)
    };
    let (used, wasted) = picture.used_and_wasted();
    let mut lines = rows(&picture.sectors, row, "sectors");
    lines.push(format!("# {used} bytes used   . {wasted} wasted"));
    lines
}

fn rows<T>(items: &[T], row: impl Fn(&T) -> String, noun: &str) -> Vec<String> {
    // One more row takes no more room than a line that counts it.
    let shown = if items.len() > ROWS + 1 { ROWS } else { items.len() };
    let rest = (shown < items.len()).then(|| format!("and {} more {noun}", items.len() - shown));
    items[..shown].iter().map(row).chain(rest).collect()
}
