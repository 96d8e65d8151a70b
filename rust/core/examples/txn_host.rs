//! A Rust host with the core crate alone: it builds a stream, checks it, and then moves one
//! transfer along a cache for each token.

use std::error::Error;

use aiekit_core::hw::device::Device;
use aiekit_core::hw::dma::Direction;
use aiekit_core::txn::patch::{Selection, offset_site};
use aiekit_core::txn::schedule::{Request, Scheduler};
use aiekit_core::txn::{Builder, Flow, Stream, lint};

const ROW: u64 = 64;

/// Sends argument 0 through the array, into a row of the cache in argument 1.
fn build(row: u64) -> Result<Stream, Box<dyn Error>> {
    let device = Device::named("npu2").ok_or("no such device")?;
    let mut builder = Builder::new(device);
    let mut scheduler = Scheduler::new(device, Flow::Xclbin, None)?;
    let input = Request {
        arg: 0,
        col: 0,
        direction: Direction::MM2S,
        channel: 0,
        elem_bytes: 2,
        offset: 0,
        sizes: &[ROW],
        strides: &[1],
        bd: None,
        token: None,
    };
    let output = Request { arg: 1, direction: Direction::S2MM, offset: row * ROW, ..input };
    scheduler.start(&mut builder, input)?;
    let ticket = scheduler.start(&mut builder, output)?;
    scheduler.wait(&mut builder, ticket)?;
    Ok(builder.finish()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let stream = build(0)?;
    assert_eq!(lint::lint(&stream, &lint::Options::default()), []);

    let output = Selection { transfers: [1].into(), elem_bytes: 2, flow: Some(Flow::Xclbin) };
    let site = offset_site(&stream, &output, Some(2 * ROW * 128))?;
    let mut words = stream.into_words();
    for token in 0..128 {
        site.set(&mut words, token * ROW)?;
        // A real host copies `words` into its instruction buffer here, and dispatches.
        assert_eq!(words, build(token)?.words());
    }
    println!("past the end of the cache: {}", site.set(&mut words, 128 * ROW).unwrap_err());
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
