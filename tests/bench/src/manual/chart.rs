//! A bar for each ratio, with a mark at its target.

use crate::results::{Results, Row};

const WIDTH: f64 = 860.0;
const LINE: f64 = 26.0;
const TOP: f64 = 44.0;
/// Where the bars start, and the length of a ratio of one.
const LEFT: f64 = 400.0;
const ONE: f64 = 320.0;
/// A longer bar is cut off here.
const LONGEST: f64 = 1.25;

const MET: &str = "#2b7bb9";
const MISSED: &str = "#d9822b";

pub fn svg(results: &Results) -> String {
    // Only rates: a build's ratio would need another scale.
    let rows = results.rows().filter(|row| row.unit.is_rate());
    let rows: Vec<_> = rows.filter_map(|row| Some((row, row.ratio()?))).collect();
    let bottom = TOP + LINE * rows.len() as f64;
    let height = bottom + 30.0;
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">"#
        ),
        format!(r#"<rect width="{WIDTH}" height="{height}" fill="white"/>"#),
        text(
            [WIDTH / 2.0, 24.0],
            "middle",
            "Speed as a multiple of the peer's. A black mark is the target, and an orange bar misses it.",
        ),
    ];
    for ratio in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let x = position(ratio);
        lines.push(format!(
            r##"<path d="M{x} {TOP}V{bottom}" stroke="#bbb"/>"##
        ));
        lines.push(text([x, bottom + 18.0], "middle", &format!("{ratio}×")));
    }
    for (index, (row, ratio)) in rows.into_iter().enumerate() {
        lines.extend(bar(row, ratio, TOP + LINE * index as f64));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn bar(row: &Row, ratio: f64, y: f64) -> Vec<String> {
    let (end, colour) = (position(ratio), if row.misses() { MISSED } else { MET });
    let mut lines = vec![
        text([LEFT - 8.0, y + 17.0], "end", &row.title),
        format!(
            r#"<path d="M{LEFT} {}H{end}" stroke="{colour}" stroke-width="16"/>"#,
            y + LINE / 2.0
        ),
        text([WIDTH - 8.0, y + 17.0], "end", &format!("{ratio:.3}")),
    ];
    lines.extend(row.target().map(position).map(|x| {
        format!(
            r#"<path d="M{x} {}v22" stroke="black" stroke-width="2"/>"#,
            y + 2.0
        )
    }));
    lines
}

fn position(ratio: f64) -> f64 {
    (LEFT + ONE * ratio.min(LONGEST)).round()
}

fn text([x, y]: [f64; 2], anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
}
