//! Runs the commands of docs/operations.md with the real redis-cli, so that the page cannot drift
//! from the server.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Output};

use rustix::process::{Pid, Signal, kill_process};

use crate::debug::EVERY_TYPE;
use crate::support::eventually;
use crate::support::process::{Process, RUDDLE, peer_program};
use crate::support::wire::Client;

const PAGE: &str = include_str!("../../docs/operations.md");
const PASSWORD: &str = "old-secret";
const NEW_PASSWORD: &str = "new-secret";

/// The blocks of shell commands under a heading.
fn blocks<const COUNT: usize>(heading: &str) -> [&'static str; COUNT] {
    let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let blocks = section.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    Vec::from_iter(blocks).try_into().unwrap()
}

/// A server with a password and a file of settings, and a shell to work on it from.
struct Machine {
    server: Process,
    /// The shell's folder, which also stands in for `/etc/ruddle` and `/usr/local/bin`.
    home: tempfile::TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Machine {
    fn new(settings: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (file, program) = (home.path().join("redis.conf"), home.path().join("bin/ruddle"));
        let text = format!("requirepass {PASSWORD}\nenable-debug-command yes\n{settings}\n");
        fs::write(&file, text).unwrap();
        fs::create_dir(home.path().join("bin")).unwrap();
        std::os::unix::fs::symlink(RUDDLE, &program).unwrap();
        let server = Process::start_with(Command::new(program).arg(file), &[]);
        Self { server, home, variables: vec![("REDISCLI_AUTH", PASSWORD.into())] }
    }

    /// Stops at the first command that fails. The test stands in for systemd: a `systemctl` line
    /// stops or starts the server, and the lines after it get a new shell.
    #[track_caller]
    fn run(&mut self, script: &str) -> String {
        let (mut printed, lines) = (String::new(), Vec::from_iter(script.lines()));
        for group in lines.chunk_by(|a, b| ![a, b].iter().any(|l| l.starts_with("systemctl"))) {
            match group {
                ["systemctl stop ruddle"] => {
                    kill_process(Pid::from_child(&self.server.child), Signal::TERM).unwrap();
                    assert!(self.server.child.wait().unwrap().success());
                }
                ["systemctl start ruddle"] => {
                    self.server.restart();
                    drop(log_in(&self.server, PASSWORD));
                }
                _ => {
                    let output = self.shell(&group.join("\n"));
                    assert!(output.status.success(), "{group:#?}\n{output:?}");
                    printed += &String::from_utf8_lossy(&output.stdout);
                }
            }
        }
        printed
    }

    fn shell(&self, script: &str) -> Output {
        let script = script
            .replace("/var/lib/ruddle", self.server.directory.path().to_str().unwrap())
            .replace("/usr/local/bin", "bin");
        // With -e, an error reply is a failure. A later -h or -p overrides these.
        let prelude = format!(
            "redis-cli() {{ {:?} -e -h 127.0.0.1 -p {} \"$@\"; }}",
            peer_program("redis", "redis-cli"),
            self.server.address.port()
        );
        Command::new("timeout")
            .args(["60", "bash", "-euo", "pipefail", "-c", &format!("{prelude}\n{script}")])
            .envs(self.variables.clone())
            .current_dir(&self.home)
            .output()
            .unwrap()
    }

    fn client(&self) -> Client {
        log_in(&self.server, PASSWORD)
    }
}

#[track_caller]
fn log_in(server: &Process, password: &str) -> Client {
    let mut client = server.client();
    client.expect(&format!("AUTH {password}"), "OK");
    eventually("the data is loaded", || client.info("loading") == "0");
    client
}

/// Returns the digest of the data.
fn fill(client: &mut Client) -> String {
    EVERY_TYPE.iter().for_each(|line| assert!(!client.ask(line).is_error(), "{line}"));
    client.ask("DEBUG DIGEST").text()
}

#[test]
fn a_backup_is_restored_and_outlasts_a_crash() {
    let ([back_up], [restore]) = (blocks("Back up"), blocks("Restore"));
    for settings in ["appendonly yes", "appendonly no", "save ''"] {
        let mut machine = Machine::new(settings);
        let digest = fill(&mut machine.client());
        machine.run(back_up);
        machine.client().expect("FLUSHDB", "OK");
        machine.client().expect("SET later v", "OK");
        assert!(machine.run(restore).contains("db9:keys=1005"));
        machine.client().expect("DEBUG DIGEST", &digest);
        machine.server.restart();
        machine.client().expect("DEBUG DIGEST", &digest);
    }
}

#[test]
fn an_upgrade_runs_the_new_program_on_the_same_data() {
    let (mut machine, [upgrade]) = (Machine::new("save ''"), blocks("Upgrade"));
    let digest = fill(&mut machine.client());
    std::os::unix::fs::symlink(RUDDLE, machine.home.path().join("ruddle")).unwrap();
    // `install` refuses to copy a file onto a link to itself.
    machine.run("cp --remove-destination ruddle /usr/local/bin/ruddle");
    assert!(machine.run(upgrade).contains(concat!("ruddle_version:", env!("CARGO_PKG_VERSION"))));
    assert!(machine.client().info("executable").ends_with("/bin/ruddle"));
    machine.client().expect("DEBUG DIGEST", &digest);
}

#[test]
fn a_password_is_changed_without_locking_clients_out() {
    let (mut machine, [add, finish]) = (Machine::new(""), blocks("Change a password"));
    machine.variables.push(("NEW_PASSWORD", NEW_PASSWORD.into()));
    machine.run(add);
    let [mut early, _] = [PASSWORD, NEW_PASSWORD].map(|word| log_in(&machine.server, word));
    machine.run(finish);
    early.expect("PING", "PONG");
    for _ in ["before a restart", "and after it"] {
        machine.server.client().expect(&format!("AUTH {PASSWORD}"), "-WRONGPASS...");
        log_in(&machine.server, NEW_PASSWORD);
        machine.server.restart();
    }
}

#[test]
fn the_largest_key_and_client_are_found() {
    let (mut machine, [look]) = (Machine::new(""), blocks("Find what is using memory"));
    let (mut client, mut hog) = (machine.client(), machine.client());
    fill(&mut client);
    client.expect("SETRANGE huge 30000000 x", "30000001");
    hog.expect("CLIENT SETNAME hog", "OK");
    hog.send("GET huge");
    eventually("its reply is stuck", || client.info("client_recent_max_output_buffer").len() > 6);
    let printed = machine.run(look);
    assert!(printed.contains(r#"Biggest string found "huge""#), "{printed}");
    assert!(printed.lines().last().unwrap().contains(" name=hog "), "{printed}");
    let section = PAGE.split("\n## Find").nth(1).unwrap().split("\n## ").next().unwrap();
    for field in section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()) {
        assert!(printed.contains(&format!("\n{field}:")), "INFO lacks {field}");
    }
}

fn move_from(mut old: Command, password: &str) {
    let [copy, check, swap] = blocks("Moving from Redis");
    let flags = ["--save", "", "--repl-diskless-sync-delay", "0", "--enable-debug-command", "yes"];
    let old = Process::start_with(&mut old, &flags);
    let mut machine = Machine::new("replica-read-only no");
    let (mut from, mut to) = (old.client(), machine.client());
    for client in [&mut from, &mut to] {
        client.expect(&format!("CONFIG SET requirepass '{password}'"), "OK");
    }
    let digest = fill(&mut from);
    machine.variables = vec![
        ("OLD_HOST", "127.0.0.1".into()),
        ("NEW_HOST", "127.0.0.1".into()),
        ("OLD_PORT", old.address.port().to_string()),
        ("NEW_PORT", machine.server.address.port().to_string()),
    ];
    machine.variables.extend((!password.is_empty()).then(|| ("REDISCLI_AUTH", password.into())));
    // Each step gets a new shell here, which needs the first step's functions.
    let functions = String::from_iter(copy.split_inclusive('\n').filter(|l| l.contains("() {")));
    let [check, swap] = [check, swap].map(|step| format!("{functions}{step}"));

    machine.run(copy);
    assert!(machine.run(&check).contains("The copy is the same."));
    to.expect("DEBUG DIGEST", &digest);

    if !password.is_empty() {
        let locked_out = machine.shell(&format!("REDISCLI_AUTH=wrong\n{check}"));
        assert!(!locked_out.status.success() && locked_out.stdout.is_empty(), "{locked_out:?}");
    }
    let damage = [
        ("text", "APPEND text x"),
        ("expiring", "PEXPIREAT expiring 4102444800124"),
        ("list", "LSET list 0 b"),
        ("words", "SREM words a"),
        ("scores", "ZADD scores 0.10000000000000002 b"),
        ("hash", "HSET hash a two b 1"),
        ("stream", "XDEL stream 1-1"),
        ("hll", "DEL hll"),
    ];
    damage.iter().for_each(|(_, line)| assert!(!to.ask(line).is_error(), "{line}"));
    let printed = String::from_utf8(machine.shell(&check).stdout).unwrap();
    let named = printed.lines().filter_map(|line| line.strip_prefix("< db0 \"")?.split('"').next());
    assert_eq!(BTreeSet::from_iter(named), BTreeSet::from(damage.map(|(key, _)| key)));
    assert!(!printed.contains("The copy is the same."));

    from.expect("SET last write", "OK");
    machine.run(&swap);
    to.expect("GET last", r#""write""#);
    to.expect("SET first write", "OK");
    to.expect("WAIT 1 0", "1");
    from.expect("GET first", r#""write""#);
    from.expect("SET k v", "-READONLY...");

    to.expect("FAILOVER", "OK");
    to.await_info("master_link_status", "up");
    from.expect("SET k v", "OK");
}

#[test]
fn moving_from_redis_works_with_a_password_and_without() {
    for password in [PASSWORD, ""] {
        move_from(Command::new(peer_program("redis", "redis-server")), password);
    }
}

#[test]
fn the_same_steps_move_from_ruddle() {
    move_from(Command::new(RUDDLE), PASSWORD);
}
