//! A bar chart, in SVG.

const ROW: usize = 26;
const TOP: usize = 44;
const LABELS: usize = 240;
const LONGEST_BAR: f64 = 400.0;

pub struct Bar {
    pub label: String,
    pub micros: f64,
    pub is_peer: bool,
}

pub fn draw(title: &str, mut bars: Vec<Bar>) -> String {
    bars.sort_by(|a, b| a.micros.total_cmp(&b.micros));
    let most = bars.last().map_or(1.0, |bar| bar.micros);
    let row = |(n, Bar { label, micros, is_peer }): (usize, &Bar)| {
        let (y, width) = (TOP + n * ROW, (micros / most * LONGEST_BAR) as usize);
        let colour = if *is_peer { "#9aa5b1" } else { "#c6302b" };
        format!(
            r#"<g transform="translate({LABELS} {y})">
  <text x="-8" y="14" text-anchor="end">{label}</text>
  <rect width="{width}" height="19" fill="{colour}"/>
  <text x="{width}" dx="6" y="14">{micros:.2} µs</text>
</g>
"#
        )
    };
    let (rows, height): (String, _) =
        (bars.iter().enumerate().map(row).collect(), TOP + bars.len() * ROW + 10);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="{LABELS}" y="26" font-weight="bold">{title}</text>
{rows}</svg>
"#
    )
}
