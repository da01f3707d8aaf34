//! A temporary world for each test: a home, a stand-in agy, and the web on loopback.

mod client;
pub mod http2;
mod web;

use std::{
    fs,
    io::Write,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

pub use client::Client;
use serde_json::{Value, json};
use tempfile::TempDir;
pub use web::{KEENABLE, REDIRECT, Request, Response, Web, keenable_results};

pub const BINARY: &str = env!("CARGO_BIN_EXE_agy-search");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const BASELINE_HELP: &str =
    "echo 'Usage:\n  --prompt\n  --output-format (json)\n  --print-timeout' >&2";
pub const HELP: &str = "echo 'Usage:\n  --add-dir\n  --agent\n  --disable-slash-commands\n  --effort\n  \
                    --input-format\n  --log-file\n  --model\n  --output-format (json, stream-json)\n  --prompt\n  --settings'";

/// The exit code that stands for an end by a signal.
pub const KILLED: i32 = -1;

pub const STATE: &str = "home/.local/state/agy-search";
pub const SETTINGS: &str = "home/.claude/settings.json";
pub const SERVERS: &str = "home/.claude.json";

pub const REPLY: &str = "reply 'The ferry leaves at nine.'";
pub const QUOTA_SPENT: &str = "fail 'Individual quota reached.'";
pub const FLAKY: &str = "fail 'Eligibility check failed: EOF'";
/// Stores the world's `summary` file, and never replies.
pub const CITED: &str = "store summary steps/2/output.txt; search 2; hang";

pub struct World {
    _directory: TempDir,
    pub root: PathBuf,
    pub web: Web,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// The nth prompt plays the nth turn, and the last repeats. agy.sh explains their language.
    pub fn new(turns: &[&str]) -> Self {
        let directory = TempDir::new().unwrap();
        let root = directory.path().canonicalize().unwrap();
        for name in ["home", "bin", "project", "tmp", "pids", "starts", "prompts"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let world = Self {
            _directory: directory,
            root,
            web: Web::start(),
        };
        world.link_stand_in("agy");
        world.write("ca.pem", web::certificate());
        world
            .write("on.help", HELP)
            .write("start", "")
            .write("turn", turns.last().unwrap_or(&""));
        for (n, turn) in (1..).zip(turns) {
            world.write(&format!("turn.{n}"), turn);
        }
        world.summary(
            "Out at nine.[1] Back at five.[2]",
            &["https://ferry.test/out", "https://pier.test/back"],
        );
        world
    }

    /// Claude Code's stand-in and our own link on PATH, as after an install.
    pub fn installed() -> Self {
        let world = Self::new(&[CITED]);
        world.link_stand_in("claude");
        symlink(BINARY, world.path("bin/agy-search")).unwrap();
        world
    }

    /// Runs a `setup` that must succeed, and returns what it said.
    #[track_caller]
    pub fn setup(&self, arguments: &[&str]) -> String {
        let output = self.run(&[&["setup"], arguments].concat());
        assert_eq!(output.code, 0, "{}", output.stderr);
        self.normalize(&output.stdout)
    }

    /// The variable of each option that `--help` lists for every command.
    pub fn option_variables(&self) -> Vec<String> {
        let help = self.run(&["-h"]).stdout;
        let (_, shared) = help.split_once("Options for every command").unwrap();
        let flags = shared
            .lines()
            .filter_map(|line| line.trim().strip_prefix("--"));
        let names = flags.filter_map(|flag| flag.split(' ').next());
        names
            .map(|name| format!("AGY_SEARCH_{}", name.to_uppercase().replace('-', "_")))
            .collect()
    }

    /// Registers `entry` as the server `agy`, as the user might have by hand.
    pub fn register(&self, entry: Value) {
        self.write("servers/agy", entry.to_string());
        self.write(SERVERS, json!({"mcpServers": {"agy": entry}}).to_string());
    }

    /// Runs the hook on an event, and returns what it tells Claude Code.
    pub fn hook(&self, options: &[&str], event: &Value) -> Value {
        let output = run(
            &mut self.command(&[&["hook"], options].concat()),
            &event.to_string(),
        );
        assert_eq!(output.code, 0, "{}", output.stderr);
        let mut reply: Value = self.normalize(&output.stdout).parse().unwrap();
        reply["hookSpecificOutput"].take()
    }

    /// What the model reads in place of the text that it made up for `query`.
    pub fn hook_text(&self, options: &[&str], query: &str) -> String {
        let output = self.hook(options, &made_up_search(query));
        output["updatedToolOutput"]["results"][0]
            .as_str()
            .unwrap()
            .into()
    }

    /// What `search --json` prints.
    pub fn search_json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[&["search", "--json"], arguments].concat());
        self.normalize(&output.stdout).parse().unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        self.normalize(&self.read(name)).parse().unwrap()
    }

    fn link_stand_in(&self, name: &str) {
        symlink(
            format!("{PROJECT}/tests/it/support/{name}.sh"),
            self.path("bin").join(name),
        )
        .unwrap();
    }

    /// Writes the `summary` file as agy's search tool would.
    pub fn summary(&self, text: &str, urls: &[&str]) -> &Self {
        let list: String = (1..)
            .zip(urls)
            .map(|(n, url)| format!("\n[{n}] [site{n}.test]({url})"))
            .collect();
        let heading = if urls.is_empty() { "" } else { "\n\nSources:" };
        let header = "Created At: now\nThe search for \"ferries\" returned the following summary:";
        self.write(
            "summary",
            format!("{header}\n{text}{heading}{list}\n\nNote: These are redirects."),
        )
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn names(&self, directory: &str) -> Vec<String> {
        let Ok(entries) = fs::read_dir(self.path(directory)) else {
            return Vec::new();
        };
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn count(&self, directory: &str) -> usize {
        self.names(directory).len()
    }

    /// The flags of agy's nth start, without their values.
    pub fn flags(&self, n: usize) -> Vec<String> {
        let arguments = self.read(&format!("starts/{n}/args"));
        let flags = arguments.lines().filter(|line| line.starts_with("--"));
        flags
            .map(|flag| flag.split('=').next().unwrap().to_owned())
            .collect()
    }

    pub fn logs(&self) -> String {
        let directory = &format!("{STATE}/logs");
        self.names(directory)
            .iter()
            .map(|name| self.read(&format!("{directory}/{name}")))
            .collect()
    }

    pub fn await_file(&self, name: &str) {
        wait_until(name, || self.path(name).exists());
    }

    pub fn running(&self) -> usize {
        self.names("pids")
            .iter()
            .filter(|pid| is_alive(pid))
            .count()
    }

    pub fn assert_nothing_left(&self) {
        wait_until("the end of every process", || self.running() == 0);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(Path::new(BINARY), arguments)
    }

    pub fn command_of(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.path("project"))
            .env_clear();
        command
            .env("STANDIN_PATH", std::env::var_os("PATH").unwrap())
            .env("TZ", "UTC0");
        let places = [
            ("HOME", "home"),
            ("PATH", "bin"),
            ("TMPDIR", "tmp"),
            ("SSL_CERT_FILE", "ca.pem"),
        ];
        command.envs(places.map(|(name, place)| (name, self.path(place))));
        command.envs(
            [
                "HTTPS_PROXY",
                "HTTP_PROXY",
                "GOOGLE_GEMINI_BASE_URL",
                "KEENABLE_API_URL",
            ]
            .map(|name| (name, &self.web.url)),
        );
        command.env("NO_PROXY", "127.0.0.1");
        // The guard looks up a name that goes to a proxy. With this, glibc asks no DNS server.
        command.env("RES_OPTIONS", "attempts:0");
        command
    }

    /// A server past its handshake. It keeps no spare unless the arguments ask for one.
    pub fn serve(&self, arguments: &[&str]) -> Client {
        Client::connect(self.command(arguments).env("AGY_SEARCH_KEEP_WARM", "0"))
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        run(&mut self.command(arguments), "")
    }

    /// Replaces what differs from run to run, for a snapshot.
    pub fn normalize(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "[root]")
            .replace(self.web.url.trim_start_matches("http://"), "[web]")
            .replace(REDIRECT, "[redirect]/")
            .replace(&today(), "[today]")
    }
}

pub fn run(command: &mut Command, stdin: &str) -> Output {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // The program may be gone before it has read anything.
    _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        code: output.status.code().unwrap_or(KILLED),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// The hook's input after a built-in search that a local model answered from its imagination.
pub fn made_up_search(query: &str) -> Value {
    json!({
        "hook_event_name": "PostToolUse",
        "tool_name": "WebSearch",
        "tool_input": {"query": query},
        "tool_response": {"searchCount": 0, "results": ["Made up."]},
    })
}

pub fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        sleep(Duration::from_millis(5));
    }
}

pub fn signal(name: &str, pid: impl ToString) -> bool {
    let arguments = [
        "-c",
        r#"kill -"$0" "$1" 2>/dev/null"#,
        name,
        &pid.to_string(),
    ];
    Command::new("/bin/sh")
        .args(arguments)
        .status()
        .unwrap()
        .success()
}

pub fn is_alive(pid: &str) -> bool {
    if cfg!(target_os = "linux") {
        // In a container, nobody may collect an orphan's remains.
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    } else {
        signal("0", pid)
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// Joins the descriptions of many cases for one snapshot. The cases run side by side.
pub fn describe_each<T: Send>(
    cases: impl IntoIterator<Item = T>,
    describe: impl Fn(T) -> String + Sync,
) -> String {
    // macOS allows a process few open files.
    const AT_ONCE: usize = 6;
    let mut cases = cases.into_iter().peekable();
    let mut descriptions = Vec::new();
    while cases.peek().is_some() {
        std::thread::scope(|scope| {
            let batch = cases.by_ref().take(AT_ONCE);
            let threads: Vec<_> = batch.map(|case| scope.spawn(|| describe(case))).collect();
            descriptions.extend(threads.into_iter().map(|thread| thread.join().unwrap()));
        });
    }
    descriptions.join("\n\n")
}
