//! The speed ratios as a bar chart in SVG.

const WIDTH: f64 = 760.0;
const LABELS_WIDTH: f64 = 290.0;
/// Leaves room for the figure after the longest bar.
const LONGEST_BAR: f64 = WIDTH - LABELS_WIDTH - 56.0;
const HEADING_HEIGHT: f64 = 52.0;
const ROW_HEIGHT: f64 = 20.0;
const TITLE: &str = "Ruddle's speed, as a multiple of the faster of Redis and Valkey";

// An image cannot know the colour of its page, so these stand out from white and from black.
const INK: &str = "#767d86";
const AHEAD: &str = "#2f81f7";
const BEHIND: &str = "#d9730d";

pub struct Bar {
    /// Without `<` or `&`.
    pub label: String,
    pub ratio: f64,
}

pub fn draw(bars: &[Bar]) -> String {
    let unit_width = LONGEST_BAR / bars.iter().map(|bar| bar.ratio).fold(1.0, f64::max);
    let bottom = HEADING_HEIGHT + ROW_HEIGHT * bars.len() as f64;
    let (height, parity) = (bottom + 8.0, LABELS_WIDTH + unit_width);
    let (middle, line_top) = (WIDTH / 2.0, HEADING_HEIGHT - 6.0);
    let rows =
        String::from_iter(bars.iter().enumerate().map(|(index, bar)| {
            draw_bar(bar, HEADING_HEIGHT + ROW_HEIGHT * index as f64, unit_width)
        }));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="12" fill="{INK}">
<title>{TITLE}</title>
<text x="{middle}" y="18" text-anchor="middle" font-size="14" font-weight="bold">{TITLE}</text>
{rows}<text x="{parity:.1}" y="41" text-anchor="middle">1x</text>
<path d="M{parity:.1} {line_top}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>
</svg>
"#
    )
}

fn draw_bar(Bar { label, ratio }: &Bar, top: f64, unit_width: f64) -> String {
    let (width, colour) = (ratio * unit_width, if *ratio >= 1.0 { AHEAD } else { BEHIND });
    let (label_end, baseline) = (LABELS_WIDTH - 8.0, top + 11.0);
    // Clear of the line at 1x.
    let figure_start = LABELS_WIDTH + width.max(unit_width) + 6.0;
    format!(
        r#"<text x="{label_end}" y="{baseline}" text-anchor="end">{label}</text>
<rect x="{LABELS_WIDTH}" y="{top}" width="{width:.1}" height="14" rx="2" fill="{colour}"/>
<text x="{figure_start:.1}" y="{baseline}">{ratio:.2}x</text>
"#
    )
}
