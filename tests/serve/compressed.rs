//! Request bodies with a `Content-Encoding`.

use std::io::Read;

use ctxfold::Window;
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::rig::{MESSAGES, Rig, steps};

fn each_coding(text: &str) -> [(&'static str, Vec<u8>); 3] {
    let (bytes, level) = (text.as_bytes(), Compression::fast());
    let (mut gzip, mut deflate) = (Vec::new(), Vec::new());
    GzEncoder::new(bytes, level).read_to_end(&mut gzip).unwrap();
    ZlibEncoder::new(bytes, level).read_to_end(&mut deflate).unwrap();
    let frames = bytes.chunks(30_000).flat_map(|it| compress_to_vec(it, CompressionLevel::Fastest));
    [("GZIP", gzip), ("deflate", deflate), ("zstd", frames.collect())]
}

#[test]
fn a_compressed_body_is_fitted_and_goes_on_plain() {
    let rig = Rig::plain(&["--budget", "6k"]);
    for text in [steps(2), steps(60), "not JSON".into()] {
        let fitted = Window::new().budget(6000).fit(&text);
        for (coding, body) in each_coding(&text) {
            assert_eq!(rig.send(MESSAGES, &[("content-encoding", coding)], &body).status(), 200);
            assert_eq!(rig.last().text(), fitted.as_ref().map_or(&*text, |it| it.body()));
            assert_eq!(rig.last().header("content-encoding"), None);
        }
    }
}

#[test]
fn a_body_that_is_too_large_damaged_or_of_another_coding_goes_no_further() {
    let rig = Rig::plain(&["--max-body", "100KB"]);
    let refusal = |coding: &str, body: &[u8]| {
        let mut reply = rig.send(MESSAGES, &[("content-encoding", coding)], body);
        format!("{} {}", reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    };
    for (coding, body) in each_coding(&" ".repeat(3_000_000)) {
        assert!(body.len() < 100_000 && refusal(coding, &body).contains("prompt is too long"));
    }
    for (coding, body) in each_coding(&steps(5)) {
        let refusal = refusal(coding, &body[..body.len() / 2]);
        assert!(refusal.starts_with("400 ") && refusal.contains("decompressed"), "{refusal}");
    }
    assert!(refusal("br", b"\x0b\x00\x80").starts_with("415 "));
    assert!(rig.seen().is_empty());
}

#[test]
fn other_endpoints_keep_their_coding_and_lose_what_is_for_this_hop() {
    let (rig, [(coding, body), ..]) = (Rig::plain(&[]), each_coding("notes"));
    rig.send("/v1/files", &[("content-encoding", coding), ("proxy-connection", "close")], &body);
    let seen = rig.last();
    assert_eq!((seen.header("content-encoding"), &seen.body), (Some(coding), &body));
    assert_eq!(seen.header("proxy-connection"), None);
}
