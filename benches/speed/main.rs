//! `cargo bench --bench speed -- [--peer PATH] [--scale X] [--seed N] [CASE...]`
//!
//! Times the binary from outside, against the tests' mock model, and prints each median as a row of Markdown.

mod clients;
mod own;
mod race;
mod samples;
#[path = "../../tests/suite/support/mod.rs"]
pub mod support;
mod trial;
#[path = "../../tests/suite/providers/vendor/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod vendor;

use clap::Parser;

use trial::Trial;

#[derive(Parser)]
struct Args {
    /// Another agent with Pi's command line, to time on the same work
    #[arg(long)]
    peer: Option<std::path::PathBuf>,
    /// Multiplies each size; the labels are for 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 5)]
    runs: u64,
    /// Only these cases
    cases: Vec<String>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

type Case = (&'static str, fn(&mut Trial));

fn main() {
    let args = Args::parse();
    let ours = support::Sandbox::PROGRAM;
    let peer = args.peer.as_ref().map(|path| std::path::absolute(path).unwrap().display().to_string());
    let both: Vec<_> = [ours].into_iter().chain(peer.as_deref()).collect();
    for (cases, programs) in [(race::CASES, &both[..]), (own::CASES, &[ours]), (clients::CASES, &[ours])] {
        for (_, case) in
            cases.iter().filter(|(name, _)| args.cases.is_empty() || args.cases.contains(&name.to_string()))
        {
            // The programs take turns, so that a busy moment of the machine falls on both.
            let mut runs = vec![Vec::new(); programs.len()];
            for run in 0..args.runs {
                for (program, runs) in programs.iter().zip(&mut runs) {
                    let mut trial = Trial::new(program, args.seed + run, args.scale);
                    case(&mut trial);
                    runs.push(trial.figures);
                }
            }
            for (at, (label, _)) in runs[0][0].iter().enumerate() {
                let medians = runs.iter().map(|runs| trial::median(runs.iter().map(|figures| figures[at].1)));
                match medians.collect::<Vec<_>>()[..] {
                    [ours, peer] => println!("| {label} | {ours:.1} | {peer:.1} | {:.1} |", peer / ours),
                    ref alone => println!("| {label} | {:.1} |", alone[0]),
                }
            }
        }
    }
}
