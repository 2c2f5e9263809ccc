//! What benchmarks measure, and the file that holds it.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const FORMAT: &str = "ptx-bench 1";

/// A median between its quartiles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    /// That of one sample or more.
    pub fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |n: usize| samples[((samples.len() - 1) * n + 2) / 4];
        Spread {
            low: quartile(1),
            median: quartile(2),
            high: quartile(3),
        }
    }

    /// Turns seconds into the rate at which so much `work` is done.
    pub fn rate(self, work: f64) -> Self {
        Spread {
            low: work / self.high,
            median: work / self.median,
            high: work / self.low,
        }
    }

    fn is_sound(self) -> bool {
        0.0 < self.low && self.low <= self.median && self.median <= self.high
    }
}

/// What a [`Spread`] counts. Values are stored without a prefix, and shown with one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    FlopsPerSecond,
    BytesPerSecond,
    OptionsPerSecond,
    CellsPerSecond,
    KeysPerSecond,
    LaunchesPerSecond,
    Seconds,
    Bytes,
}

impl Unit {
    /// Whether more is better.
    pub fn is_rate(self) -> bool {
        !matches!(self, Unit::Seconds | Unit::Bytes)
    }

    /// The unit that is shown, and its size.
    fn shown(self) -> (&'static str, f64) {
        match self {
            Unit::FlopsPerSecond => ("TFLOP/s", 1e12),
            Unit::BytesPerSecond => ("GB/s", 1e9),
            Unit::OptionsPerSecond => ("G options/s", 1e9),
            Unit::CellsPerSecond => ("G cells/s", 1e9),
            Unit::KeysPerSecond => ("G keys/s", 1e9),
            Unit::LaunchesPerSecond => ("launches/s", 1.0),
            Unit::Seconds => ("s", 1.0),
            Unit::Bytes => ("MB", 1e6),
        }
    }

    pub fn show(self, spread: Spread) -> String {
        let (name, size) = self.shown();
        let [low, median, high] = [spread.low, spread.median, spread.high].map(|x| x / size);
        let digits = (2.0 - median.log10().floor()).clamp(0.0, 3.0) as usize;
        if low == high {
            return format!("{median:.digits$} {name}");
        }
        format!("{median:.digits$} {name} ({low:.digits$}–{high:.digits$})")
    }
}

/// One line of the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// What was measured, and at which size.
    pub title: String,
    pub unit: Unit,
    pub ours: Spread,
    pub peer: Option<Peer>,
}

/// What a row is compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    /// With its version, if it has one.
    pub name: String,
    pub measured: Spread,
    /// The least [`Row::ratio`] that is aimed for.
    pub target: Option<f64>,
}

impl Row {
    /// The geometric mean of our times and of a peer's, whose ratio is that of the times' ratios.
    pub fn geometric_mean(title: &str, times: &[[Spread; 2]], name: String, target: f64) -> Row {
        let means = [0, 1].map(|side| {
            let mean = |part: fn(Spread) -> f64| {
                let logs = times.iter().map(|seconds| part(seconds[side]).ln());
                (logs.sum::<f64>() / times.len() as f64).exp()
            };
            let [low, median, high] = [mean(|s| s.low), mean(|s| s.median), mean(|s| s.high)];
            Spread { low, median, high }
        });
        Row::of_launches(title, means, name, target)
    }

    /// The launches a second, from the `seconds` of ours and of a peer's.
    pub fn of_launches(title: &str, seconds: [Spread; 2], name: String, target: f64) -> Row {
        let [ours, measured] = seconds.map(|seconds| seconds.rate(1.0));
        Row {
            title: title.into(),
            unit: Unit::LaunchesPerSecond,
            ours,
            peer: Some(Peer {
                name,
                measured,
                target: Some(target),
            }),
        }
    }

    /// How many times better than its peer ours is: faster, or smaller.
    pub fn ratio(&self) -> Option<f64> {
        let ratio = self.ours.median / self.peer.as_ref()?.measured.median;
        Some(if self.unit.is_rate() {
            ratio
        } else {
            ratio.recip()
        })
    }

    pub fn target(&self) -> Option<f64> {
        self.peer.as_ref()?.target
    }

    pub fn misses(&self) -> bool {
        (self.ratio().zip(self.target())).is_some_and(|(ratio, target)| ratio < target)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.title, self.unit.show(self.ours))?;
        if let (Some(peer), Some(ratio)) = (&self.peer, self.ratio()) {
            let measured = self.unit.show(peer.measured);
            write!(f, "; {}: {measured}; ratio {ratio:.3}", peer.name)?;
        }
        match self.target() {
            Some(target) if self.misses() => write!(f, ", which misses {target:.2}"),
            _ => Ok(()),
        }
    }
}

/// One run of one benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub benchmark: String,
    pub machine: String,
    pub rows: Vec<Row>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    format: String,
    pub outcomes: Vec<Outcome>,
}

impl Results {
    pub fn new(outcomes: Vec<Outcome>) -> Self {
        let format = FORMAT.into();
        Results { format, outcomes }
    }

    pub fn read(file: &Path) -> Result<Self> {
        let read = || Results::parse(&fs::read_to_string(file)?);
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
        }
        let Header { format } = serde_json::from_str(text)?;
        ensure!(format == FORMAT, "its format is `{format}`, not `{FORMAT}`");
        let results: Results = serde_json::from_str(text)?;
        for row in results.rows() {
            let peer = row.peer.as_ref().map(|peer| peer.measured);
            ensure!(
                row.ours.is_sound() && peer.is_none_or(Spread::is_sound),
                "`{}` has no positive median between its quartiles",
                row.title
            );
        }
        Ok(results)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.outcomes.iter().flat_map(|outcome| &outcome.rows)
    }

    /// The latest outcome of each benchmark in `names`, in that order.
    pub fn updated(self, fresh: Results, names: &[&str]) -> Result<Self> {
        for Outcome { benchmark, .. } in &fresh.outcomes {
            let known = names.contains(&benchmark.as_str());
            ensure!(known, "there is no benchmark `{benchmark}`");
        }
        let all = fresh.outcomes.iter().chain(&self.outcomes);
        let latest = |name: &&str| all.clone().find(|outcome| outcome.benchmark == *name);
        Ok(Results::new(
            names.iter().filter_map(latest).cloned().collect(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(benchmark: &str, unit: Unit, ours: f64) -> Outcome {
        let peer = Peer {
            name: "peer".into(),
            measured: Spread::of(vec![1.0, 2.0, 2.0, 3.0, 9.0]),
            target: Some(1.0),
        };
        let row = Row {
            title: "work".into(),
            unit,
            ours: Spread::of(vec![ours]),
            peer: Some(peer),
        };
        Outcome {
            benchmark: benchmark.into(),
            machine: "machine".into(),
            rows: vec![row],
        }
    }

    #[test]
    fn a_longer_time_misses_and_a_higher_rate_does_not() {
        let row = |unit| outcome("a", unit, 4.0).rows.remove(0);
        assert_eq!(
            row(Unit::Seconds).to_string(),
            "work: 4.00 s; peer: 2.00 s (2.00–3.00); ratio 0.500, which misses 1.00"
        );
        let rate = row(Unit::BytesPerSecond);
        assert_eq!((rate.ratio(), rate.misses()), (Some(2.0), false));
    }

    #[test]
    fn an_import_replaces_only_what_it_has() -> Result<()> {
        let results = |outcomes: &[(&str, f64)]| {
            let outcome = |&(name, ours)| outcome(name, Unit::Seconds, ours);
            Results::new(outcomes.iter().map(outcome).collect())
        };
        let old = || results(&[("b", 1.0), ("gone", 1.0), ("a", 1.0)]);
        let updated = old().updated(results(&[("b", 2.0)]), &["a", "b"])?;
        assert_eq!(updated, results(&[("a", 1.0), ("b", 2.0)]));
        assert!(old().updated(results(&[("c", 2.0)]), &["a"]).is_err());
        Ok(())
    }

    #[test]
    fn a_damaged_file_is_refused() -> Result<()> {
        let text = Results::new(vec![outcome("a", Unit::Seconds, 4.0)]).to_json()?;
        assert_eq!(Results::parse(&text)?.to_json()?, text);
        for (text, complaint) in [
            (text.replace(FORMAT, "ptx-bench 2"), "`ptx-bench 2`"),
            (text.replace("4.0", "0.0"), "no positive median"),
            (text.replace("seconds", "hours"), "line 10"),
            (text[..text.len() / 2].into(), "EOF"),
        ] {
            let error = Results::parse(&text).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
        Ok(())
    }
}
