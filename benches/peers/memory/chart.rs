//! The grid's ratios as a shaded table in SVG.

const LABELS_WIDTH: usize = 160;
const COLUMN_WIDTH: usize = 90;
const HEADING_HEIGHT: usize = 52;
const ROW_HEIGHT: usize = 20;
const TITLE: &str = "Ruddle's memory, as a multiple of the leaner of Redis and Valkey";

// An image cannot know the colour of its page, so these stand out from white and from black.
const INK: &str = "#767d86";
const LEANER: &str = "#2f81f7";
const LARGER: &str = "#d9730d";

pub struct Row {
    /// Without `<` or `&`.
    pub label: String,
    /// One for each column. `None` is left blank.
    pub ratios: Vec<Option<f64>>,
}

pub fn draw(columns: &[String], rows: &[Row]) -> String {
    let width = LABELS_WIDTH + COLUMN_WIDTH * columns.len();
    let (middle, height) = (width / 2, HEADING_HEIGHT + ROW_HEIGHT * rows.len() + 8);
    let headings = String::from_iter(columns.iter().enumerate().map(|(column, name)| {
        format!("<text x=\"{}\" y=\"44\">{name}</text>\n", left_of(column) + COLUMN_WIDTH / 2)
    }));
    let rows = rows.iter().zip((HEADING_HEIGHT..).step_by(ROW_HEIGHT));
    let rows = String::from_iter(rows.map(|(row, top)| draw_row(row, top)));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"
role="img" font-family="sans-serif" font-size="12" fill="{INK}" text-anchor="middle">
<title>{TITLE}</title>
<text x="{middle}" y="18" font-size="14" font-weight="bold">{TITLE}</text>
{headings}{rows}</svg>
"#
    )
}

fn draw_row(Row { label, ratios }: &Row, top: usize) -> String {
    let (label_end, baseline) = (LABELS_WIDTH - 8, top + 13);
    let (width, height) = (COLUMN_WIDTH - 2, ROW_HEIGHT - 2);
    let cells = String::from_iter(ratios.iter().enumerate().filter_map(|(column, &ratio)| {
        let (ratio, left) = (ratio?, left_of(column));
        let (colour, middle) = (if ratio <= 1.0 { LEANER } else { LARGER }, left + width / 2);
        let shade = 0.05 + (1.0 - ratio).abs().min(0.7) / 2.0;
        Some(format!(
            r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="{colour}" opacity="{shade:.2}"/>
<text x="{middle}" y="{baseline}">{ratio:.2}x</text>
"#
        ))
    }));
    format!("<text x=\"{label_end}\" y=\"{baseline}\" text-anchor=\"end\">{label}</text>\n{cells}")
}

fn left_of(column: usize) -> usize {
    LABELS_WIDTH + COLUMN_WIDTH * column
}
