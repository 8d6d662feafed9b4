//! A request as an image. Whatever colour says, a fill, a hatching or a number says too.
//!
//! Only numbers and fixed words go into it, so nothing needs escaping.

use warpsight_analysis::{Banks, Meeting, Picture, Sectors};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Theme {
    Light,
    Dark,
}

struct Palette {
    ink: &'static str,
    faint: &'static str,
    /// Blue and orange, which stay apart under the common kinds of colour blindness.
    good: &'static str,
    bad: &'static str,
    paper: &'static str,
}

const LIGHT: Palette =
    Palette { ink: "#24292f", faint: "#6e7781", good: "#0b62c4", bad: "#bc4c00", paper: "#fff" };
const DARK: Palette =
    Palette { ink: "#e2e6ea", faint: "#8f98a2", good: "#66b2ff", bad: "#ffa257", paper: "#1b1b1b" };

/// The room for the rows' names, and the rows' width. Together they fit VS Code's narrowest hover.
const LEFT: f64 = 38.0;
const WIDTH: f64 = 448.0;
const HEIGHT: f64 = 108.0;
const CELL_HEIGHT: f64 = 14.0;
/// The tops of the two rows, and the baselines of the text under them.
const UPPER: f64 = 2.0;
const LOWER: f64 = 58.0;
const FOOTING: f64 = 84.0;
const LEGEND: f64 = 102.0;
/// Of a digit in a row's text.
const DIGIT_WIDTH: f64 = 5.5;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Style {
    Idle,
    Good,
    /// A bank with a collision, or a lane in one.
    Bad,
    Used,
    Wasted,
    /// The edge of a sector.
    Outline,
}

#[derive(Default)]
struct Canvas {
    shapes: String,
    /// Drawn last, so that no shape hides it.
    words: String,
    /// Where the text under the lower row ends so far.
    footing_end: f64,
}

/// Without a theme, the picture brings its own background.
pub(crate) fn svg(picture: &Picture, theme: Option<Theme>) -> Option<String> {
    let mut canvas = Canvas::default();
    match picture {
        Picture::Banks(picture) => canvas.banks(picture),
        Picture::Sectors(picture) => canvas.sectors(picture),
        Picture::Meeting(picture) => canvas.meeting(picture),
        _ => return None,
    }
    let Palette { ink, faint, good, bad, paper } =
        if theme == Some(Theme::Dark) { DARK } else { LIGHT };
    let background = if theme.is_some() { "none" } else { paper };
    let (Canvas { shapes, words, .. }, width) = (canvas, LEFT + WIDTH + 2.0);
    Some(format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{HEIGHT}' \
         viewBox='0 0 {width} {HEIGHT}' font-family='system-ui,sans-serif' font-size='8.5'><style>\
         rect{{fill:none}}text{{fill:{ink}}}\
         rect.idle{{stroke:{faint};stroke-opacity:.4}}text.idle{{fill:{faint}}}\
         rect.good{{stroke:{good};fill:{good};fill-opacity:.15}}path.good{{stroke:{good}}}\
         rect.bad{{stroke:{bad};fill:{bad}}}path.bad{{stroke:{bad};stroke-width:1.3}}\
         text.bad{{fill:{paper};font-weight:600}}text.count{{fill:{bad};font-weight:700}}\
         rect.used{{fill:{good}}}rect.wasted{{stroke:{faint};fill:url(#hatch)}}\
         rect.outline{{stroke:{ink};stroke-width:.8}}text.name{{font-size:10px}}</style>\
         <pattern id='hatch' width='4' height='4' patternUnits='userSpaceOnUse' \
         patternTransform='rotate(45)'><path d='M2 0V4' stroke='{bad}' stroke-width='1.2'/></pattern>\
         <path d='M0 0H{width}V{HEIGHT}H0z' fill='{background}'/>{shapes}{words}</svg>"
    ))
}

/// The middle of one of `count` cells in a row.
fn middle(cell: usize, count: usize) -> f64 {
    LEFT + (cell as f64 + 0.5) * WIDTH / count as f64
}

impl Canvas {
    fn banks(&mut self, picture: &Banks) {
        let style = |depth| [Style::Idle, Style::Good, Style::Bad][u32::min(depth, 2) as usize];
        let mut depths = vec![0; picture.warp_size as usize];
        for (number, bank) in picture.banks.iter().enumerate() {
            let x = middle(number, picture.banks.len());
            for lane in bank.lanes.iter().map(|&lane| usize::from(lane)) {
                depths[lane] = bank.depth.max(depths[lane]);
                self.link(middle(lane, depths.len()), x, style(bank.depth));
            }
            if bank.depth > 1 {
                self.footing(x, "middle", "count", &bank.depth.to_string());
            }
        }
        self.row("lane", UPPER, &depths.into_iter().map(style).collect::<Vec<_>>());
        self.row(
            "bank",
            LOWER,
            &picture.banks.iter().map(|it| style(it.depth)).collect::<Vec<_>>(),
        );
        let has = |wanted| picture.banks.iter().any(|bank| style(bank.depth) == wanted);
        if has(Style::Bad) {
            self.name("ways", FOOTING);
        }
        let idle = if picture.caption.is_some() { "idle, or in another phase" } else { "idle" };
        let mut legend =
            vec![(Style::Bad, "collision"), (Style::Good, "no collision"), (Style::Idle, idle)];
        legend.retain(|&(style, _)| style == Style::Idle || has(style));
        self.legend(&legend);
    }

    fn sectors(&mut self, picture: &Sectors) {
        /// Between sectors that are not neighbours, as a share of a sector's width.
        const GAP: f64 = 0.5;
        /// A few sectors do not grow to fill the row.
        const WIDEST: f64 = WIDTH / 4.0;
        let sectors = &picture.sectors;
        let is_apart = |position: usize| {
            let before = position.checked_sub(1).map(|it| &sectors[it]);
            before.is_some_and(|it| it.address + it.used.len() as i64 != sectors[position].address)
        };
        let gaps = (0..sectors.len()).filter(|&it| is_apart(it)).count();
        let shares = sectors.len() as f64 + GAP * gaps as f64;
        let width = WIDEST.min(WIDTH / shares);
        let mut x = LEFT + (WIDTH - width * shares) / 2.0;
        let mut lanes = vec![Style::Idle; picture.warp_size as usize];
        for (position, sector) in sectors.iter().enumerate() {
            x += if is_apart(position) { GAP * width } else { 0.0 };
            let byte_width = width / sector.used.len() as f64;
            self.cell(x, LOWER, width, Style::Wasted);
            self.rectangle([x, LOWER - 1.0, width, CELL_HEIGHT + 2.0], Style::Outline);
            let mut start = x;
            for run in sector.used.chunk_by(PartialEq::eq) {
                let length = run.len() as f64 * byte_width;
                if run[0] {
                    self.cell(start, LOWER, length.max(3.0).min(x + width - start), Style::Used);
                }
                start += length;
            }
            for &(lane, byte) in &sector.lanes {
                lanes[usize::from(lane)] = Style::Good;
                let end = x + (f64::from(byte) + 0.5) * byte_width;
                self.link(middle(lane.into(), lanes.len()), end, Style::Good);
            }
            self.footing(x, "start", "idle", &sector.address.to_string());
            x += width;
        }
        self.row("lane", UPPER, &lanes);
        self.name("sector", LOWER + CELL_HEIGHT - 3.5);
        self.name("byte", FOOTING);
        let (used, wasted) = picture.used_and_wasted();
        self.legend(&[
            (Style::Used, &format!("{used} bytes used")),
            (Style::Wasted, &format!("{wasted} bytes wasted")),
        ]);
    }

    /// Each thread in its warp's row, with the byte between them.
    fn meeting(&mut self, picture: &Meeting) {
        const BYTE_WIDTH: f64 = 76.0;
        let (lanes, centre) = (picture.warp_size as usize, LEFT + WIDTH / 2.0);
        let top = (UPPER + LOWER) / 2.0;
        let rows = [(UPPER, UPPER + CELL_HEIGHT, top), (LOWER, LOWER, top + CELL_HEIGHT)];
        for (&(warp, lane, _), (y, from, to)) in picture.threads.iter().zip(rows) {
            let style = |it| if it == usize::from(lane) { Style::Bad } else { Style::Idle };
            self.row(&format!("warp {warp}"), y, &(0..lanes).map(style).collect::<Vec<_>>());
            let (x, half) = (middle(lane.into(), lanes), (from + to) / 2.0);
            self.shapes +=
                &format!("<path class='bad' fill='none' d='M{x:.1} {from}V{half}H{centre}V{to}'/>");
        }
        self.cell(centre - BYTE_WIDTH / 2.0, top, BYTE_WIDTH, Style::Bad);
        self.text(
            centre,
            top + CELL_HEIGHT - 3.8,
            "middle",
            Style::Bad,
            &format!("byte {}", picture.byte),
        );
        let [first, second] = picture
            .threads
            .map(|(warp, lane, verb)| format!("lane {lane} of warp {warp} {verb} it"));
        self.text(
            centre,
            FOOTING + 6.0,
            "middle",
            "name",
            &format!("{first}, and {second}, in either order"),
        );
    }

    /// Numbered cells. Where they are too narrow for their numbers, they are numbered at intervals.
    fn row(&mut self, name: &str, y: f64, cells: &[Style]) {
        let width = WIDTH / cells.len() as f64;
        let number_width = (cells.len() - 1).to_string().len() as f64 * DIGIT_WIDTH + 2.0;
        let baseline = y + CELL_HEIGHT - 3.8;
        self.name(name, baseline);
        if number_width <= width {
            for (number, &style) in cells.iter().enumerate() {
                let x = middle(number, cells.len());
                self.cell(x - width / 2.0 + 1.0, y, width - 2.0, style);
                self.text(x, baseline, "middle", style, &number.to_string());
            }
            return;
        }
        let step = cells.len().div_ceil(8).next_power_of_two();
        for (number, &style) in cells.iter().enumerate() {
            let x = LEFT + number as f64 * width;
            // The numbers take the half of the row that is away from the links.
            let (cell_y, baseline) =
                if y == UPPER { (y + 9.0, y + 7.0) } else { (y, y + CELL_HEIGHT + 1.0) };
            self.rectangle([x + width * 0.15, cell_y, width * 0.7, CELL_HEIGHT - 9.0], style);
            if number % step == 0 {
                self.text(x, baseline, "start", Style::Idle, &number.to_string());
            }
        }
    }

    fn cell(&mut self, x: f64, y: f64, width: f64, style: Style) {
        self.rectangle([x, y, width, CELL_HEIGHT], style);
    }

    fn rectangle(&mut self, [x, y, width, height]: [f64; 4], style: Style) {
        self.shapes += &format!(
            "<rect class='{style}' x='{x:.1}' y='{y}' width='{width:.1}' height='{height}'/>"
        );
    }

    fn link(&mut self, from: f64, to: f64, style: Style) {
        let top = UPPER + CELL_HEIGHT;
        // Lines that fan out stay apart as curves. Those that go nearly straight down would only wobble.
        let half = if (from - to).abs() < CELL_HEIGHT { None } else { Some((top + LOWER) / 2.0) };
        let curve = half.map_or("L".into(), |half| format!("C{from:.1} {half} {to:.1} {half} "));
        self.shapes += &format!(
            "<path class='{style}' fill='none' opacity='.7' \
             d='M{from:.1} {top}{curve}{to:.1} {LOWER}'/>"
        );
    }

    fn text(&mut self, x: f64, y: f64, anchor: &str, class: impl std::fmt::Display, text: &str) {
        self.words += &format!(
            "<text class='{class}' x='{x:.1}' y='{y}' text-anchor='{anchor}'>{text}</text>"
        );
    }

    fn name(&mut self, name: &str, baseline: f64) {
        self.text(1.0, baseline, "start", "name", name);
    }

    /// Text under the lower row, unless it would run into the text before it or off the edge.
    fn footing(&mut self, x: f64, anchor: &str, class: &str, text: &str) {
        let width = text.chars().count() as f64 * DIGIT_WIDTH;
        let (start, space) = if anchor == "middle" { (x - width / 2.0, 1.0) } else { (x, 14.0) };
        if start >= self.footing_end && start + width <= LEFT + WIDTH + 2.0 {
            self.footing_end = start + width + space;
            self.text(x, FOOTING, anchor, class, text);
        }
    }

    fn legend(&mut self, entries: &[(Style, &str)]) {
        const SWATCH: f64 = 9.0;
        let mut x = LEFT + 1.0;
        for &(style, text) in entries {
            self.rectangle([x, LEGEND - SWATCH + 1.0, SWATCH, SWATCH], style);
            self.text(x + SWATCH + 5.0, LEGEND, "start", "name", text);
            x += SWATCH + 22.0 + text.chars().count() as f64 * DIGIT_WIDTH;
        }
    }
}
