//! One loopback port that plays the Gemini API, and an HTTP or SOCKS proxy to the redirect host.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, LazyLock, Mutex, MutexGuard},
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs::default_provider,
    pki_types::PrivateKeyDer,
};
use serde_json::Value;

const HOST: &str = "vertexaisearch.cloud.google.com";
/// Leads to the address that follows it. `stall` never answers, and anything else is a 404.
pub const REDIRECT: &str = "https://vertexaisearch.cloud.google.com/grounding-api-redirect/";

static IDENTITY: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap());

pub fn certificate() -> String {
    IDENTITY.cert.pem()
}

#[derive(Default)]
pub struct State {
    /// The API's replies in order; the last repeats.
    pub replies: Vec<(u16, String)>,
    /// The head and body of each request to the API.
    pub calls: Vec<(String, Value)>,
    /// How long the API takes, for the benchmark.
    pub delay: std::time::Duration,
    /// Each host that the proxy was asked for.
    pub hosts: Vec<String>,
}

pub struct Google {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Google {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let google = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = Arc::downgrade(&google.state);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { break };
                thread::spawn(move || serve(socket, &state));
            }
        });
        google
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Google {
    /// Wakes the listener so that it closes: macOS allows a process few open files.
    fn drop(&mut self) {
        self.state = Arc::default();
        _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn serve(mut socket: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut first = [0];
    socket.peek(&mut first)?;
    let host = if first == [5] {
        socks_handshake(&mut socket)?
    } else {
        let (head, body) = read_request(&mut socket)?;
        let Some(target) = head.strip_prefix("CONNECT ") else {
            let mut state = state.lock().unwrap();
            state
                .calls
                .push((head, serde_json::from_slice(&body).unwrap_or_default()));
            let (status, body) =
                state.replies[state.calls.len().min(state.replies.len()) - 1].clone();
            let delay = state.delay;
            drop(state);
            thread::sleep(delay);
            return respond(&mut socket, status, "/elsewhere", &body);
        };
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        target.split(':').next().unwrap().to_owned()
    };
    state.lock().unwrap().hosts.push(host);

    let key = PrivateKeyDer::try_from(IDENTITY.signing_key.serialize_der()).unwrap();
    let config = ServerConfig::builder_with_provider(default_provider().into());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = config
        .with_single_cert(vec![IDENTITY.cert.der().clone()], key)
        .unwrap();
    let mut tls = StreamOwned::new(ServerConnection::new(config.into()).unwrap(), socket);
    let (head, _) = read_request(&mut tls)?;
    match head
        .split(' ')
        .nth(1)
        .unwrap()
        .trim_start_matches("/grounding-api-redirect/")
    {
        "stall" => tls.read_to_end(&mut Vec::new()).map(drop),
        target if target.contains(':') => respond(&mut tls, 302, &target.replace("%23", "#"), ""),
        _ => respond(&mut tls, 404, "https://not-a-redirect.test/", ""),
    }
}

fn socks_handshake(socket: &mut TcpStream) -> io::Result<String> {
    let take = |count: usize| {
        let mut bytes = vec![0; count];
        (&*socket).read_exact(&mut bytes).map(|()| bytes)
    };
    take(take(2)?[1].into())?;
    (&*socket).write_all(&[5, 0])?;
    let host = take(take(5)?[4].into())?;
    take(2)?;
    socket.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::from_utf8(host).unwrap())
}

fn read_request(stream: &mut impl Read) -> io::Result<(String, Vec<u8>)> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((head, body))
}

fn respond(stream: &mut impl Write, status: u16, location: &str, body: &str) -> io::Result<()> {
    let headers = format!(
        "location: {location}\r\nconnection: close\r\ncontent-length: {}",
        body.len()
    );
    stream.write_all(format!("HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    stream.flush()
}
