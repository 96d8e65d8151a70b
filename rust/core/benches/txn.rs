//! `cargo bench --bench txn`: encoding, decoding, lint and diff, as ratios of CPU time in one run.

use std::hint::black_box;

use aiekit_core::hw::device::Device;
use aiekit_core::hw::dma::Direction;
use aiekit_core::txn::schedule::{Request, Scheduler};
use aiekit_core::txn::{Builder, Flow, Stream, diff, lint};
use cpu_time::ProcessTime;

/// The median seconds of each job. They take turns, so that all meet the same noise.
fn race<const N: usize>(rounds: usize, mut jobs: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let start = ProcessTime::now();
            job();
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| times.select_nth_unstable(rounds / 2).1.as_secs_f64())
}

fn npu2() -> Device {
    Device::named("npu2").unwrap()
}

/// Each 8 ops are 2 block writes of 8 words, 2 patches, 2 writes, a mask write and a sync.
fn mix(buffer: Vec<u32>, ops: u32) -> Stream {
    let mut builder = Builder::reusing(buffer, black_box(npu2()));
    let bd = black_box([64, 0, 0, 0, 3 << 30, 2 << 24, 0, 1 << 25]);
    for round in 0..ops / 8 {
        let col = round % 8;
        for side in 0..2 {
            let address = col << 25 | (0x1D000 + 0x20 * side);
            builder.blockwrite(address, &bd, 0, 0);
            builder.arg_patch(address + 4, side, u64::from(round) * 256, Flow::Xclbin).unwrap();
        }
        builder.maskwrite32(col << 25 | 0x1D200, 0xF00, 0x1F00);
        builder.write32(col << 25 | 0x1D214, 0);
        builder.write32(col << 25 | 0x1D204, 1 << 31 | 1);
        builder.sync(col as u8, 0, 0, 0, 1, 1);
    }
    builder.finish().unwrap()
}

/// Strided transfers, each waited for. Every `changed`-th has another offset.
fn transfers(count: u64, changed: u64) -> Stream {
    let mut builder = Builder::new(npu2());
    let mut scheduler = Scheduler::new(npu2(), Flow::Xclbin, None).unwrap();
    for index in 0..count {
        let request = Request {
            arg: (index % 3) as u32,
            col: (index / 2 % 8) as u8,
            direction: Direction::ALL[index as usize % 2],
            channel: 0,
            elem_bytes: 4,
            offset: 64 * index + u64::from((index + 1) % changed == 0),
            sizes: &[64, 64],
            strides: &[256, 1],
            bd: None,
            token: None,
        };
        let ticket = scheduler.start(&mut builder, request).unwrap();
        scheduler.wait(&mut builder, ticket).unwrap();
    }
    builder.finish().unwrap()
}

fn main() {
    println!("       ops   encode ns/op  x memcpy   decode ns/op    MB/s");
    for (ops, rounds) in [(100_000, 101), (1_000_000, 21), (10_000_000, 5)] {
        let stream = mix(Vec::new(), ops);
        let (mut reused, mut copy) = (stream.words().to_vec(), stream.words().to_vec());
        let [encode, memcpy] = race(
            rounds,
            [
                &mut || reused = black_box(mix(std::mem::take(&mut reused), ops)).into_words(),
                &mut || black_box(&mut copy).copy_from_slice(stream.words()),
            ],
        );
        let [decode] = race(rounds, [&mut || _ = black_box(Stream::decode(stream.bytes()))]);
        let per_op = 1e9 / f64::from(ops);
        let rate = stream.bytes().len() as f64 / decode / 1e6;
        let ratio = encode / memcpy;
        println!(
            "{ops:>10} {:>14.1} {ratio:>9.2} {:>14.1} {rate:>7.0}",
            encode * per_op,
            decode * per_op
        );
    }

    println!("\n transfers   ns each: decode   lint  (x decode)   diff, equal   diff, 1% changed");
    for (count, rounds) in [(100_000, 21), (1_000_000, 5)] {
        let (stream, other) = (transfers(count, u64::MAX), transfers(count, 100));
        let options = lint::Options { flow: Some(Flow::Xclbin), ..Default::default() };
        let [decode, lint, equal, changed] = race(
            rounds,
            [
                &mut || _ = black_box(Stream::decode(stream.bytes())),
                &mut || assert_eq!(lint::lint(&stream, &options), []),
                &mut || assert_eq!(diff::diff(&stream, &stream, usize::MAX), []),
                &mut || {
                    assert_eq!(diff::diff(&stream, &other, usize::MAX).len() as u64, count / 100)
                },
            ],
        )
        .map(|seconds| seconds * 1e9 / count as f64);
        let ratio = lint / decode;
        println!(
            "{count:>10} {decode:>17.0} {lint:>6.0} {ratio:>11.2} {equal:>13.0} {changed:>18.0}"
        );
    }
}
