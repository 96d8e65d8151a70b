//! The checker refuses each way in which code can be wrong, and says which.

use aiekit_core::hw::modes::Target;
use aiekit_core::kernel::{Axis, Code, Error, Job, Kernel, Options, Step, plan};
use serde_json::{Value, json};

use super::{options, transpose};

/// 512 pixels of two 16-bit channels, to two planes.
fn split() -> Value {
    let access = |op, reg, buffer, offset, stride| {
        json!({"op": op, "reg": reg, "buffer": buffer, "bytes": 64, "at": 0, "offset": offset,
            "strides": [stride]})
    };
    let shuffle =
        |reg, mode| json!({"op": "shuffle", "reg": reg, "mode": mode, "lhs": 0, "rhs": 1});
    let body = [
        access("load", 0, "in", 0, 128),
        access("load", 1, "in", 64, 128),
        shuffle(2, "t16_32x2_lo"),
        shuffle(0, "t16_32x2_hi"),
        access("store", 2, "out", 0, 64),
        access("store", 0, "out", 1024, 64),
    ];
    json!({"format": 1, "target": "aie2p", "job": {"elem_bytes": 2, "axes": [[2, 1, 512], [512, 2, 1]]},
        "cycles": 42, "scratch_bytes": 0, "dma_in": null, "dma_out": null, "note": "ignored",
        "nests": [{"trips": [16], "body": body}]})
}

#[test]
fn a_kernel_written_by_hand_is_read_and_run() {
    let kernel = Kernel::from_json(&split().to_string()).unwrap();
    let pixels: Vec<u8> = [1, 2, 3, 4].repeat(2 * 512);
    let planes = [[1, 2].repeat(512), [3, 4].repeat(512)].concat();
    assert_eq!(kernel.apply(&pixels, None).unwrap(), planes.repeat(2));
    assert!(matches!(kernel.apply(&pixels[1..], None), Err(Error::DataSize { .. })));
    assert!(matches!(kernel.apply(&pixels, Some(&planes)), Err(Error::OutputSize { .. })));
}

#[test]
fn each_fault_is_named() {
    let step = |fields: Value| ("/nests/0/body/2", fields);
    let scalar = json!({"buffer": "out", "offset": 0, "strides": [0]});
    let long = vec![split()["nests"][0].clone(); 67];
    for ((path, value), message) in [
        (("/format", json!(2)), "format 2"),
        (("/target", json!("aie3")), "unknown target"),
        (("/cycles", json!(41)), "says that it takes 41 cycles, but it takes 42"),
        (("/scratch_bytes", json!(1 << 20)), "bytes of scratch"),
        (("/nests", json!(long)), "402 instructions"),
        (("/nests", json!([])), "output byte 2 should be input byte 4, but is input byte 2"),
        (
            ("/nests/0/trips", json!([15])),
            "output byte 960 should be input byte 1920, but is not set",
        ),
        (("/nests/0/trips", json!([17])), "bytes 0 to 2111 of in, which has 2048"),
        (("/nests/0/trips", json!([0])), "must run 1 to"),
        (("/nests/0/trips", json!([u64::MAX, u64::MAX])), "must run 1 to"),
        (("/nests/0/trips", json!([4, 4])), "1 strides for 2 loops"),
        (("/nests/0/body/0/offset", json!(32)), "not aligned to 64"),
        (("/nests/0/body/0/offset", json!(-64)), "bytes -64 to"),
        (("/nests/0/body/0/strides", json!([96])), "not aligned to 64"),
        (("/nests/0/body/0/reg", json!(12)), "no register 12"),
        (("/nests/0/body/0/reg", json!(3)), "step 2: nothing has set register 0"),
        (("/nests/0/body/0/at", json!(32)), "no access moves 64 bytes at byte 32"),
        (("/nests/0/body/0/bytes", json!(16)), "output byte 8 should be input byte 16"),
        (("/nests/0/body/0/buffer", json!("scratch")), "of scratch, which has 0"),
        (("/nests/0/body/4/buffer", json!("in")), "read-only"),
        (
            ("/nests/0/body/2/mode", json!("t16_32x2_hi")),
            "byte 0 should be input byte 0, but is input byte 2",
        ),
        (("/nests/0/body/2/mode", json!("t9_9x9")), "unknown mode"),
        (("/nests/0/body/2/rhs", json!(u64::MAX)), "nothing has set"),
        (
            step(json!({"op": "shift", "reg": 2, "lhs": 0, "rhs": 1, "bytes": 64})),
            "outside 0 to 63",
        ),
        (
            step(
                json!({"op": "select", "reg": 2, "lhs": 0, "rhs": 1, "bits": 32, "mask": "0x10000"}),
            ),
            "exceeds 16 lanes",
        ),
        (
            step(json!({"op": "select", "reg": 2, "lhs": 0, "rhs": 1, "bits": 64, "mask": "0x1"})),
            "lanes of 64 bits",
        ),
        (
            step(json!({"op": "broadcast", "reg": 2, "lhs": 0, "bits": 128, "index": 4})),
            "not among 4 lanes",
        ),
        (
            step(json!({"op": "copy", "bytes": 8, "from": scalar, "to": scalar})),
            "no scalar has 8 bytes",
        ),
        (step(json!({"op": "splat", "reg": 2, "label": 0})), "a step's op is"),
        (("/dma_in", json!([[2, 1], [256, 2]])), "should be input byte"),
        (("/dma_in", json!([[513, 1]])), "word 512 is outside"),
        (("/dma_in", json!([[1, 1], [1024, 1]])), "size of 1024 is outside 1 to 1023"),
        (("/dma_out", json!([[512, 0]])), "stride of 0"),
        (("/dma_out", json!([[2, 1], [2, 2], [2, 4], [2, 8], [2, 16]])), "1 to 4 dimensions"),
    ] {
        let mut kernel = split();
        *kernel.pointer_mut(path).unwrap() = value;
        let found = Kernel::from_json(&kernel.to_string()).unwrap_err().to_string();
        assert!(found.contains(message), "{path}: {found}");
    }
}

#[test]
fn aie2_refuses_what_only_aie2p_has() {
    let mut kernel = split();
    kernel["target"] = json!("aie2");
    kernel["nests"][0]["body"][2]["mode"] = json!("t16_8x8_lo");
    let found = Kernel::from_json(&kernel.to_string()).unwrap_err().to_string();
    assert!(found.contains("aie2 has no mode t16_8x8_lo"), "{found}");
}

#[test]
fn a_store_between_a_windows_rows_is_refused_even_if_it_changes_nothing() {
    let window = Job::new(1, vec![Axis::new(2, 32, 64), Axis::new(32, 1, 1)]).unwrap();
    let mut code = plan(&window, Options::default()).code().clone();
    let Step::Store(mut gap) = code.nests[0].body.last().unwrap().clone() else { panic!() };
    gap.address.offset = 32;
    gap.address.strides.fill(0);
    code.nests[0].body.extend([Step::Load(gap.clone()), Step::Store(gap)]);
    let fault = Kernel::new(window, code).unwrap_err();
    assert!(matches!(fault, Error::WrongByte { byte: 32, wanted: None, .. }), "{fault}");
}

/// This also shows that planned code has no step to spare.
#[test]
fn planned_code_is_refused_without_any_one_of_its_steps() {
    for (job, dma) in
        [(transpose(2, 32, 32), false), (transpose(1, 64, 3), true), (transpose(1, 5, 7), false)]
    {
        let code = plan(&job, options(Target::Aie2p, dma)).code().clone();
        for (nest, step) in (0..code.nests.len())
            .flat_map(|nest| (0..code.nests[nest].body.len()).map(move |step| (nest, step)))
        {
            let mut broken: Code = code.clone();
            broken.nests[nest].body.remove(step);
            assert!(Kernel::new(job.clone(), broken).is_err(), "step {step} of {job:?}");
        }
    }
}
