//! One loopback port that plays every outside host. It takes plain requests, and also acts as an
//! HTTP or SOCKS proxy that ends TLS itself and forwards nothing.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, LazyLock, Mutex},
    thread,
    time::Duration,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs::default_provider,
    pki_types::PrivateKeyDer,
};
use serde_json::{Value, json};

use super::http2::{Behaviour, Http2};

/// Leads to the URL that follows it. `stall` never answers, and anything else is a 404.
pub const REDIRECT: &str = "https://vertexaisearch.cloud.google.com/grounding-api-redirect/";
const TLS_HOSTS: [&str; 8] = [
    "docs.test",
    "www.rfc-editor.org",
    "vertexaisearch.cloud.google.com",
    "search.parallel.ai",
    "raw.githubusercontent.com",
    "github.com",
    "api.github.com",
    "gist.github.com",
];
const SOCKS_VERSION: u8 = 5;
const TLS_HANDSHAKE: u8 = 22;

static IDENTITY: LazyLock<rcgen::CertifiedKey<rcgen::KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed(TLS_HOSTS.map(String::from)).unwrap());

pub fn certificate() -> String {
    IDENTITY.cert.pem()
}

#[derive(Clone, Default)]
pub struct Response {
    status: u16,
    pub(super) headers: String,
    pub(super) body: Vec<u8>,
    delay: Duration,
    /// If so, the body ends with the connection, or where a header of the test says.
    has_no_length: bool,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let response = Self {
            status,
            body: body.into(),
            ..Self::default()
        };
        response.with_header("content-type", content_type)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/html", body)
    }

    pub fn redirect(location: &str) -> Self {
        Self::new(302, "text/plain", "").with_header("location", location)
    }

    /// Outlasts any test.
    pub fn stall() -> Self {
        Self::html("").after(Duration::from_mins(10))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn without_length(mut self) -> Self {
        self.has_no_length = true;
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// The status and the beginning of the body, for a snapshot.
    pub fn describe(&self) -> String {
        let body: String = String::from_utf8_lossy(&self.body)
            .chars()
            .take(160)
            .collect();
        format!("{} {}", self.status, body.escape_debug()).replace("\\\"", "\"")
    }
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub path: String,
    /// Null unless it is JSON.
    pub body: Value,
}

struct Route {
    path_prefix: String,
    /// In order. The last repeats.
    responses: Vec<Response>,
}

#[derive(Default)]
struct State {
    routes: Vec<Route>,
    requests: Vec<Request>,
    tunnels: Vec<String>,
    http2: Option<Arc<Http2>>,
}

pub struct Web {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Web {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = Arc::downgrade(&web.state);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { break };
                thread::spawn(move || serve(socket, &state));
            }
        });
        web
    }

    /// Answers the paths that begin with `path_prefix`, on any host. The latest route wins.
    pub fn route(&self, path_prefix: &str, responses: impl Into<Vec<Response>>) {
        let route = Route {
            path_prefix: path_prefix.into(),
            responses: responses.into(),
        };
        self.state.lock().unwrap().routes.insert(0, route);
    }

    /// Offers HTTP/2 on every TLS connection from now on.
    pub fn offer_http2(&self, behaviour: Behaviour, response: Response) -> Arc<Http2> {
        let http2 = Arc::new(Http2::new(behaviour, response));
        self.state.lock().unwrap().http2 = Some(http2.clone());
        http2
    }

    /// Every request over HTTP/1.1, apart from those for Google's redirect links.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .map(|request| request.path)
            .collect()
    }

    /// Each host that the proxy was asked to connect to.
    pub fn tunnels(&self) -> Vec<String> {
        self.state.lock().unwrap().tunnels.clone()
    }
}

impl Drop for Web {
    /// Wakes the listener so that it closes: macOS allows a process few open files.
    fn drop(&mut self) {
        self.state = Arc::default();
        _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn serve(mut socket: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let host = if first_byte(&socket)? == SOCKS_VERSION {
        socks_handshake(&mut socket)?
    } else {
        let request = read_request(&mut socket)?;
        let Some(target) = request.head.strip_prefix("CONNECT ") else {
            return respond(&mut socket, request, state);
        };
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        target.split(':').next().unwrap().to_owned()
    };
    state.lock().unwrap().tunnels.push(host);

    if first_byte(&socket)? != TLS_HANDSHAKE {
        let request = read_request(&mut socket)?;
        return respond(&mut socket, request, state);
    }
    let http2 = state.lock().unwrap().http2.clone();
    let mut connection = tls_connection(http2.as_deref());
    connection.complete_io(&mut socket)?;
    let mut tls = StreamOwned::new(connection, socket);
    if let Some(http2) = http2
        && tls.conn.alpn_protocol() == Some(b"h2")
    {
        return http2.serve(&mut tls);
    }
    let request = read_request(&mut tls)?;
    respond(&mut tls, request, state)
}

fn first_byte(socket: &TcpStream) -> io::Result<u8> {
    let mut byte = [0];
    socket.peek(&mut byte)?;
    Ok(byte[0])
}

fn tls_connection(http2: Option<&Http2>) -> ServerConnection {
    let key = PrivateKeyDer::try_from(IDENTITY.signing_key.serialize_der()).unwrap();
    let mut config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![IDENTITY.cert.der().clone()], key)
        .unwrap();
    if http2.is_some() {
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    }
    ServerConnection::new(config.into()).unwrap()
}

/// Returns the name that the client asks for. It accepts no IP address in its place.
fn socks_handshake(socket: &mut TcpStream) -> io::Result<String> {
    let greeting = read_bytes(socket, 2)?;
    let _methods = read_bytes(socket, greeting[1].into())?;
    socket.write_all(&[SOCKS_VERSION, 0])?;
    let request = read_bytes(socket, 5)?;
    let host = read_bytes(socket, request[4].into())?;
    let _port = read_bytes(socket, 2)?;
    socket.write_all(&[SOCKS_VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::from_utf8(host).unwrap())
}

pub(super) fn read_bytes(stream: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_request(stream: &mut impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let body = read_bytes(
        &mut reader,
        length.map_or(0, |length| length.parse().unwrap()),
    )?;
    let mut target = head.split(' ').nth(1).unwrap();
    // A proxy is given the whole URL.
    if let Some(raw_url) = target.strip_prefix("http://") {
        target = &raw_url[raw_url.find('/').unwrap()..];
    }
    Ok(Request {
        path: target.split('?').next().unwrap().into(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        head,
    })
}

fn respond(
    stream: &mut (impl Read + Write),
    request: Request,
    state: &Mutex<State>,
) -> io::Result<()> {
    let Response {
        status,
        headers,
        body,
        delay,
        has_no_length,
    } = response_to(request, &mut state.lock().unwrap());
    if delay >= Response::stall().delay {
        return stream.read_to_end(&mut Vec::new()).map(drop);
    }
    thread::sleep(delay);
    let mut head = format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\n");
    if !has_no_length {
        head += &format!("content-length: {}\r\n", body.len());
    }
    head += "\r\n";
    stream.write_all(&[head.into_bytes(), body].concat())?;
    stream.flush()
}

fn response_to(request: Request, state: &mut State) -> Response {
    let not_found =
        Response::new(404, "text/plain", "Not found").with_header("location", "https://no.test/");
    match request.path.strip_prefix("/grounding-api-redirect/") {
        Some("stall") => return Response::stall(),
        Some(target) if target.contains(':') => {
            return Response::redirect(&target.replace("%23", "#"));
        }
        Some(_) => return not_found,
        None => {}
    }
    let route = state
        .routes
        .iter_mut()
        .find(|route| request.path.starts_with(&route.path_prefix));
    let response = match route {
        None => not_found,
        Some(route) if route.responses.len() > 1 => route.responses.remove(0),
        Some(route) => route.responses[0].clone(),
    };
    state.requests.push(request);
    response
}

pub const KEENABLE: &str = "/v1/search/public";

pub fn keenable_results(urls: &[&str]) -> Response {
    let results: Value = urls
        .iter()
        .map(|url| json!({"url": url, "snippet": "Words."}))
        .collect();
    Response::json(200, json!({"results": results}))
}
