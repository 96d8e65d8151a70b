//! What must hold for any input. The fuzz targets and the seeded tests both call these.

use aiekit_core::containers::{elf, streams};
use aiekit_core::txn::analysis::design::{Design, Setting, diagnose};
use aiekit_core::txn::analysis::order::late_pushes;
use aiekit_core::txn::analysis::packets::{Buffer, deliver};
use aiekit_core::txn::container::Content;
use aiekit_core::txn::lint::{Options, lint};
use aiekit_core::txn::packet::Packets;
use aiekit_core::txn::patch::{Selection, length_site, offset_site, value_sites};
use aiekit_core::txn::{Builder, Flow, Stream, diff, pending, summary, text, transfer};

/// Any file is refused, or holds content that obeys the laws.
pub fn file(bytes: &[u8]) {
    match streams::read(bytes, None) {
        Ok((_, entries)) => entries.iter().flat_map(|entry| &entry.content).for_each(content),
        Err(error) => assert!(!error.to_string().chars().any(char::is_control)),
    }
}

/// As `file`, after making the header agree with the ops, which random bytes rarely do.
pub fn ops(bytes: &[u8]) {
    let Some((&first, body)) = bytes.split_first() else { return };
    let mut words = vec![if first % 2 == 0 { 0x0604_0100 } else { 0x0603_0001 }, 0x104, 0, 0];
    words.extend(body.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    (words[2], words[3]) = (u32::MAX, 4 * words.len() as u32);
    // The error says where the good ops end, and how many they are.
    let error = Stream::from_words(words.clone()).expect_err("the count is too high");
    words.truncate(error.offset / 4);
    words[3] = error.offset as u32;
    words[2] = match error.fault {
        aiekit_core::txn::error::Fault::TooFewOps { found, .. } => found,
        _ => error.op.expect("the fault is in an op"),
    };
    content(&Content::Stream(
        Stream::from_words(words).expect("the ops before the fault are good"),
    ));
}

/// Any text is refused, or assembles to content that obeys the laws.
pub fn assembly(bytes: &[u8]) {
    match text::parse(bytes) {
        Ok(parsed) => content(&parsed),
        Err(error) => assert!(!error.to_string().chars().any(char::is_control)),
    }
}

fn content(content: &Content) {
    let mut listing = String::new();
    text::format(content, &mut listing).unwrap();
    assert_eq!(&text::parse(listing.as_bytes()).unwrap(), content);
    match content {
        Content::Stream(decoded) => stream(decoded),
        Content::Packets(packets) => {
            let mut again = Packets::new(packets.framing());
            packets.iter().for_each(|packet| again.push(packet).unwrap());
            assert_eq!(&again, packets);
        }
    }
}

fn stream(stream: &Stream) {
    assert_eq!(&Stream::decode(stream.bytes()).unwrap(), stream);
    let [mut padded, mut plain, mut shorter] = [(); 3].map(|()| Builder::new(stream.info()));
    for at in stream.ops() {
        padded.push_padded(at.op, &at.padding()).unwrap();
        plain.push(at.op).unwrap();
        if at.index % 5 != 3 {
            shorter.push(at.op).unwrap();
        }
    }
    assert_eq!(&padded.finish().unwrap(), stream);
    assert_eq!(diff::diff(stream, &plain.finish().unwrap(), 1), []);
    let shorter = shorter.finish().unwrap();
    assert_eq!(
        diff::diff(stream, &shorter, 9).is_empty(),
        diff::diff(&shorter, stream, 1).is_empty()
    );

    let options = Options {
        flow: Some(Flow::Xclbin),
        arg_bytes: [(0, 4096), (5, 0)].into(),
        arg_count: Some(6),
        // Its own writes make as odd a design as any.
        setting: Setting {
            initial: Some(Design::new(stream, Some(4)).into()),
            ..Setting::default()
        },
    };
    let relocated = Options { flow: Some(Flow::Elf), ..options.clone() };
    for finding in lint(stream, &options).into_iter().chain(elf::lint(stream, &relocated)) {
        assert!(!finding.message().is_empty());
        assert!((finding.op as usize) < stream.op_count());
    }
    diagnose(stream, &options.setting, None);
    summary::summarize(stream, None);
    pending::moment(stream, stream.op_count() as u32 / 2, None);
    for late in late_pushes(stream, 0..u32::MAX) {
        assert!(late.wait_op <= late.push_op);
    }
    let _ = deliver(stream, &Buffer { words: stream.words(), ..Buffer::default() });
    // Sites are found without the stream's control packets.
    patches(&Stream::decode(stream.bytes()).unwrap());
}

/// A site changes what it names, at both ends of its range.
fn patches(stream: &Stream) {
    let transfers = transfer::transfers(stream, Some(Flow::Xclbin));
    let Some(last) = transfers.last() else { return };
    let flow = Some(Flow::Xclbin);
    let selection = Selection { transfers: [last.index].into(), elem_bytes: 4, flow };
    let patched = |site: &aiekit_core::txn::patch::Site, value| {
        let mut words = stream.words().to_vec();
        site.set(&mut words, value).unwrap();
        transfer::transfers(&Stream::from_words(words).unwrap(), flow).pop().unwrap()
    };
    if let Ok(site) = offset_site(stream, &selection, None) {
        for value in [site.min, site.max] {
            assert_eq!(patched(&site, value).offset_bytes, Some(4 * value));
        }
    }
    if let Ok(site) = length_site(stream, &selection) {
        for value in [site.min, site.max] {
            assert!(patched(&site, value).shape.length_words.is_none_or(|words| words == value));
        }
    }
    assert!(!value_sites(stream, last.channel.queue_address()).is_empty());
}
