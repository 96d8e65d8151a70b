//! Planning many gathers on all cores, each distinct one once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::json::{Line, format_answer, format_failure, parse_line};
use super::{Answer, Error, Gather, Options, candidates_until};

/// The cache starts afresh beyond this size, so that an endless batch needs bounded memory.
const CACHE_BYTES: usize = 64 << 20;

/// A thread pool and a cache. The answers do not depend on either.
pub struct Batch {
    options: Options,
    threads: rayon::ThreadPool,
    cache: FxHashMap<Gather, Arc<Answer>>,
    cached_bytes: usize,
    lines_read: usize,
    failures: usize,
    first_low_label: Option<(usize, i64)>,
}

impl Batch {
    /// Uses `jobs` threads, but never more than there are cores.
    pub fn new(options: Options, jobs: Option<usize>) -> Result<Batch, Error> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(jobs.unwrap_or(cores).clamp(1, cores))
            .build()?;
        Ok(Batch {
            options,
            threads,
            cache: FxHashMap::default(),
            cached_bytes: 0,
            lines_read: 0,
            failures: 0,
            first_low_label: None,
        })
    }

    /// An answer for each gather, or none at all once `stop` is set.
    pub fn plan(&mut self, gathers: &[&Gather], stop: &AtomicBool) -> Option<Vec<Arc<Answer>>> {
        if self.cached_bytes > CACHE_BYTES {
            self.cache.clear();
            self.cached_bytes = 0;
        }
        let mut seen = FxHashSet::default();
        let new: Vec<&Gather> = gathers
            .iter()
            .copied()
            .filter(|&gather| !self.cache.contains_key(gather) && seen.insert(gather))
            .collect();
        let options = self.options;
        let entry = |gather: &Gather| {
            Some((gather.clone(), Arc::new(candidates_until(gather, options, stop)?)))
        };
        let entries: Vec<_> = self.threads.install(|| {
            // Gathers differ a thousandfold in cost, so each is a task of its own.
            new.par_iter()
                .with_max_len(1)
                .map(|gather| (!stop.load(Ordering::Relaxed)).then(|| entry(gather))?)
                .collect::<Option<_>>()
        })?;
        for (gather, answer) in entries {
            let plans: usize = answer.plans.iter().map(|plan| size_of_val(&plan.nodes[..])).sum();
            self.cached_bytes +=
                size_of::<(Gather, Answer)>() + size_of_val(gather.target()) + plans;
            self.cache.insert(gather, answer);
        }
        Some(gathers.iter().map(|&gather| self.cache[gather].clone()).collect())
    }

    /// Answers the next whole lines of a JSON Lines file, in order. A bad line is answered with
    /// its error, and a blank one is skipped.
    pub fn plan_lines(&mut self, text: &[u8], stop: &AtomicBool) -> Option<Vec<String>> {
        let lines: Vec<(usize, &[u8])> = text
            .split_inclusive(|&byte| byte == b'\n')
            .map(|line| {
                self.lines_read += 1;
                (
                    self.lines_read,
                    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end(),
                )
            })
            .filter(|(_, line)| !line.is_empty())
            .collect();
        let parsed: Vec<_> =
            self.threads.install(|| lines.par_iter().map(|(_, line)| parse_line(line)).collect());
        let gathers: Vec<&Gather> =
            parsed.iter().filter_map(|line| line.gather.as_ref().ok()).collect();
        self.failures += parsed.len() - gathers.len();
        self.first_low_label = self.first_low_label.or_else(|| {
            parsed
                .iter()
                .zip(&lines)
                .find_map(|(line, &(number, _))| Some((number, line.low_label?)))
        });
        self.plan(&gathers, stop)?;
        let answer = |(Line { id, gather, .. }, (number, _)): (&Line, &(usize, _))| match gather {
            Ok(gather) => format_answer(*id, gather, self.options, &self.cache[gather]) + "\n",
            Err(error) => format_failure(*id, *number, error) + "\n",
        };
        Some(self.threads.install(|| parsed.par_iter().zip(&lines).map(answer).collect()))
    }

    /// How many lines have been answered with an error.
    pub fn failures(&self) -> usize {
        self.failures
    }

    /// The first line with a label below -1, and that label. Like -1, it accepts anything.
    pub fn first_low_label(&self) -> Option<(usize, i64)> {
        self.first_low_label
    }
}
