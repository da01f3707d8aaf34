//! The HTTP/2 side of the loopback web. It writes its own frames, since a library would refuse to
//! make the mistakes that real servers make. It gives every request the same response.

use std::io::{self, Read, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use super::web::{Response, read_bytes};

const PREFACE_LEN: usize = 24;
const MAX_FRAME_LEN: usize = 16_384;
// The types of frames.
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const CONTINUATION: u8 = 9;
// Their flags.
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const HTTP_1_1_REQUIRED: u32 = 13;
/// `:status: 200` in HPACK's static table.
const STATUS_OK: u8 = 0x88;

#[derive(Clone, Copy, Debug)]
pub enum Behaviour {
    Answer,
    RequireHttp1,
    /// Closes each connection without taking a request.
    GoAway,
    /// The first connection answers one request, and then stays open in silence.
    FallSilent,
}

pub struct Http2 {
    behaviour: Behaviour,
    response: Response,
    connections: AtomicUsize,
    requests: AtomicUsize,
}

struct Frame {
    kind: u8,
    flags: u8,
    stream: u32,
    payload: Vec<u8>,
}

impl Http2 {
    pub fn new(behaviour: Behaviour, response: Response) -> Self {
        Self {
            behaviour,
            response,
            connections: AtomicUsize::new(0),
            requests: AtomicUsize::new(0),
        }
    }

    pub fn request_count(&self) -> usize {
        self.requests.load(SeqCst)
    }

    pub fn serve(&self, peer: &mut (impl Read + Write)) -> io::Result<()> {
        let is_first = self.connections.fetch_add(1, SeqCst) == 0;
        read_bytes(peer, PREFACE_LEN)?;
        write_frame(peer, SETTINGS, 0, 0, &[])?;
        loop {
            let Frame {
                kind,
                flags,
                stream,
                payload,
            } = read_frame(peer)?;
            if matches!(kind, SETTINGS | PING) && flags != ACK {
                let echo = if kind == PING { &payload[..] } else { &[] };
                write_frame(peer, kind, ACK, 0, echo)?;
            }
            if !matches!(kind, HEADERS | DATA) || flags & END_STREAM == 0 {
                continue;
            }
            self.requests.fetch_add(1, SeqCst);
            match self.behaviour {
                Behaviour::RequireHttp1 => write_frame(
                    peer,
                    RST_STREAM,
                    0,
                    stream,
                    &HTTP_1_1_REQUIRED.to_be_bytes(),
                )?,
                Behaviour::GoAway => write_frame(peer, GOAWAY, 0, 0, &[0; 8])?,
                Behaviour::FallSilent if is_first => {
                    self.respond(peer, stream)?;
                    return io::copy(peer, &mut io::sink()).map(drop);
                }
                _ => self.respond(peer, stream)?,
            }
        }
    }

    fn respond(&self, peer: &mut impl Write, stream: u32) -> io::Result<()> {
        let mut block = vec![STATUS_OK];
        for line in self.response.headers.lines() {
            let (name, value) = line.split_once(": ").unwrap();
            block.push(0);
            push_literal(&mut block, name);
            push_literal(&mut block, value);
        }
        let last = (block.len() - 1) / MAX_FRAME_LEN;
        for (index, part) in block.chunks(MAX_FRAME_LEN).enumerate() {
            let kind = if index == 0 { HEADERS } else { CONTINUATION };
            let flags = if index == last { END_HEADERS } else { 0 };
            write_frame(peer, kind, flags, stream, part)?;
        }
        write_frame(peer, DATA, END_STREAM, stream, &self.response.body)
    }
}

/// Writes a string for HPACK. Its length has a prefix of 7 bits.
fn push_literal(block: &mut Vec<u8>, text: &str) {
    block.push(text.len().min(0x7F) as u8);
    if let Some(mut rest) = text.len().checked_sub(0x7F) {
        while rest > 0x7F {
            block.push(0x80 | (rest & 0x7F) as u8);
            rest >>= 7;
        }
        block.push(rest as u8);
    }
    block.extend(text.bytes());
}

fn read_frame(peer: &mut impl Read) -> io::Result<Frame> {
    let head = read_bytes(peer, 9)?;
    let len = u32::from_be_bytes([0, head[0], head[1], head[2]]);
    Ok(Frame {
        kind: head[3],
        flags: head[4],
        stream: u32::from_be_bytes(head[5..].try_into().unwrap()),
        payload: read_bytes(peer, len as usize)?,
    })
}

fn write_frame(
    peer: &mut impl Write,
    kind: u8,
    flags: u8,
    stream: u32,
    payload: &[u8],
) -> io::Result<()> {
    let len = (payload.len() as u32).to_be_bytes();
    peer.write_all(&[&len[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat())?;
    peer.flush()
}
