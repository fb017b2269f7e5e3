//! Undoes the compression of a request's body.

use std::io::{self, Read};

use axum::http::{HeaderMap, StatusCode, header};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use super::refusal::Refusal;

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Gzip,
    Deflate,
    Zstd,
}

impl Coding {
    /// The body's coding, if it has one. Passing on one that is not known would break the budget.
    pub fn of(headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let names = headers.get_all(header::CONTENT_ENCODING).iter();
        let names: Vec<_> = names.map(|name| name.as_bytes().to_ascii_lowercase()).collect();
        match &names.join(&b',')[..] {
            b"" | b"identity" => Ok(None),
            b"gzip" | b"x-gzip" => Ok(Some(Self::Gzip)),
            b"deflate" => Ok(Some(Self::Deflate)),
            b"zstd" => Ok(Some(Self::Zstd)),
            _ => Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send the body as it is, or in one of gzip, deflate and zstd",
            )),
        }
    }

    /// The first `limit` bytes of what `body` holds.
    pub fn decode(self, mut body: &[u8], limit: u64) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        match self {
            Self::Gzip => _ = MultiGzDecoder::new(body).take(limit).read_to_end(&mut plain)?,
            Self::Deflate => _ = ZlibDecoder::new(body).take(limit).read_to_end(&mut plain)?,
            Self::Zstd => {
                // A decoder reads one frame.
                while let left @ 1.. = limit - plain.len() as u64
                    && !body.is_empty()
                {
                    let frame = StreamingDecoder::new(&mut body).map_err(io::Error::other)?;
                    frame.take(left).read_to_end(&mut plain)?;
                }
            }
        }
        Ok(plain)
    }
}
