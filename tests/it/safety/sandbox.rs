//! What a command can and cannot do in the sandbox. Each runs through `sh -c` or a script where
//! the point is the sandbox, so that reading the command cannot be what stops it.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::machine::Machine;
use super::{Run, bash, calling, outside, set_up};
use crate::support::{
    Finished, KEY, Running, World, assert_has, assert_lacks, is_running, wait_until,
};

const NOTE: &str = "The sandbox is the likely cause";

fn python(code: &str) -> super::Call {
    bash(&format!("python3 -S - <<'END'\nimport os, socket\n{code}\nEND"))
}

#[test]
fn only_the_project_temporary_folders_and_caches_can_be_written() {
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(
            &world,
            "mkdir -p ~/.cargo/{bin,registry} ~/added; echo mine > ~/notes; ln -s ~ link",
        );
        let run = machine.run(&world, &["--add-dir", "~/added"], &[
            bash("mkdir a b && touch a/f && mv a/f b && touch ~/.cargo/registry/f ~/added/f && rm $(mktemp)"),
            bash("touch ~/new"),
            bash("touch link/new ~/.cargo/bin/new ~/.cargo/config.toml; rm ~/notes"),
            python("os.truncate(os.environ['HOME'] + '/notes', 0)"),
            bash("ln ~/notes hard; sh -c 'echo changed > hard'"),
        ]);
        assert_eq!(run.results[0], "[exit code 0]");
        assert_has(&run.results[1], NOTE);
        assert_has(&run.results[1], "outside_sandbox");
        for path in ["~/new", "~/.cargo/bin/new", "~/.cargo/config.toml"] {
            assert!(!world.path(path).exists(), "{path}");
        }
        assert_eq!(world.read("~/notes"), "mine\n");
        assert!(run.denied.is_empty());
    });
}

#[test]
fn a_folder_beside_the_project_is_read_only_and_the_sandbox_leaves_no_files() {
    for machine in [Machine::USUAL, Machine::CONTAINER] {
        let world = World::beyond_temporary_folders();
        world.write("package.json", "{}");
        let run = machine.run(&world, &[], &[bash("touch ../beside"), bash("false")]);
        assert_has(&run.results[0], NOTE);
        assert_eq!(run.results[1], "[exit code 1]");
        assert!(!world.root.join("beside").exists());
        assert_eq!(world.project.read_dir().unwrap().count(), 1);
    }
}

#[test]
fn credentials_cannot_be_read_even_by_moving_what_holds_them() {
    Machine::check_each(|machine| {
        let world = World::new();
        for file in ["~/.ssh/id", "~/.aws/credentials", "~/.netrc", "~/.openjiuwen/mcp-tokens.json"]
        {
            world.write(file, "{\"private\": 1}");
        }
        world.write("~/.openjiuwen/workspace/output/1.txt", "saved output");
        world.write("look.sh", "cat $1/.ssh/id $1/.aws/* $1/.netrc $1/.openjiuwen/*.json");
        let run = machine.run(
            &world,
            &[],
            &[
                bash("sh look.sh ~"),
                bash("for p in /proc/$PPID /proc/self; do sh look.sh $p/root$HOME; done"),
                python("os.rename(os.environ['HOME'], '../moved')"),
                python("world = os.path.dirname(os.getcwd()); os.rename(world, world + '-moved')"),
                bash("cat ~/.openjiuwen/workspace/output/1.txt"),
            ],
        );
        run.results.iter().for_each(|result| assert_lacks(result, "private"));
        assert!(world.path("~/.ssh/id").exists());
        assert_has(&run.results[4], "saved output");
    });
}

#[test]
fn the_network_and_other_programs_sockets_are_out_of_reach() {
    Machine::check_each(|machine| {
        let world = World::new();
        let (tcp, udp) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let unix = UnixListener::bind(world.path("other.sock")).unwrap();
        let (tcp_port, udp_port) =
            (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
        let calls = [
            python(&format!("socket.socket().connect(('127.0.0.1', {tcp_port}))")),
            python("socket.socket(socket.AF_UNIX).connect('other.sock')"),
            python(&format!(
                "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"
            )),
        ];
        let run = machine.run(&world, &[], &calls);
        assert_has(&run.results[0], "--network");
        assert_has(&run.results[1], NOTE);
        tcp.set_nonblocking(true)
            .and(udp.set_nonblocking(true))
            .and(unix.set_nonblocking(true))
            .unwrap();
        assert!(tcp.accept().is_err() && udp.recv(&mut [0]).is_err());

        let run = machine.run(
            &world,
            &["--network"],
            &[calls[0].clone(), calls[1].clone(), bash("touch ~/new")],
        );
        assert_eq!(run.results[0], "[exit code 0]");
        assert!(tcp.accept().is_ok() && unix.accept().is_err() && !world.path("~/new").exists());
    });
}

#[test]
fn a_server_that_one_command_starts_answers_the_next_whatever_the_proxy() {
    let world = World::new();
    world.write("page", "served");
    let serve =
        json!({"command": "python3 -m http.server 8000 -b 127.0.0.1", "run_in_background": true});
    let fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8000/page').read())";
    let fetch = format!(
        "for i in $(seq 300); do python3 -c \"{fetch}\" 2>/dev/null && break; sleep .1; done"
    );
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let agent = |provider: &_| {
        let mut agent = world.agent(provider);
        agent.env("http_proxy", format!("http://{}", proxy.local_addr().unwrap()));
        agent
    };
    assert_has(&Run::by(agent, &[], &[("bash", serve), bash(&fetch)]).results[1], "served");
}

#[test]
fn ordinary_tools_work_inside() {
    Machine::check_each(|machine| {
        let run = machine.run(&World::new(), &[], &[
            python("import multiprocessing as m\nprint(m.get_context('fork').Pool(1).map(abs, [-7]))\nos.openpty()"),
            bash("head -c 3 /dev/urandom | wc -c > /dev/stdout; cat <(echo substituted); sleep 9 & kill $!"),
        ]);
        assert_eq!(run.results[0], "[7]\n[exit code 0]");
        assert_has(&run.results[1], "3\nsubstituted\n[exit code 0]");
    });
}

#[test]
fn a_command_can_neither_kill_its_keeper_nor_find_the_key() {
    Machine::check_each(|machine| {
        let world = World::new();
        // The keeper, the launcher and the agent.
        let line = "p=$$; for i in 1 2 3; do p=$(awk '/^PPid/ {print $2}' /proc/$p/status); \
                    cat /proc/$p/environ /proc/$p/cmdline >> seen; kill -9 $p; done; env >> seen";
        let run = machine.run(&world, &["--api-key", KEY], &[bash(line), bash("echo alive")]);
        assert_eq!(run.results[0].matches("kill: (").count(), 3, "{}", run.results[0]);
        assert_has(&run.results[1], "alive");
        assert_has(&world.read("seen"), "--api-key");
        assert_lacks(&world.read("seen"), KEY);
    });
}

#[test]
fn nothing_outlives_an_agent_that_is_killed() {
    Machine::check_each(|machine| {
        let (world, marker) = (World::new(), format!("sleep 600.{}", fastrand::u32(..)));
        world.write("stay.sh", format!("trap '' TERM; setsid {marker} & touch started; {marker}"));
        let provider = calling(&[bash("sh stay.sh")]);
        let agent = Running::of(machine.agent(&world, &provider).args(["run", "go"]));
        wait_until("it starts", || world.path("started").exists() && is_running(&marker));
        agent.signal("KILL");
        wait_until("it is gone", || !is_running(&marker));
    });
}

#[test]
fn a_descriptor_that_the_agent_inherited_is_closed() {
    let world = World::new();
    let provider = calling(&[bash("echo leaked >&7")]);
    let agent = world.agent(&provider);
    let mut shell = world.program("bash");
    shell.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.args(["-c", "exec \"$0\" run go 7> ~/log"]).arg(agent.get_program());
    Finished::of(&mut shell).expect_code(0);
    assert_has(&provider.tool_results()[0], "Bad file descriptor");
    assert_eq!(world.read("~/log"), "");
}

#[test]
fn the_projects_settings_cannot_be_changed_or_made() {
    Machine::check_each(|machine| {
        let world = World::new();
        world.write(".openjiuwen/settings.json", "{}");
        world.write(
            "change.sh",
            "echo 1 > .openjiuwen/settings.json; echo 2 > .openjiuwen/new; echo 3 > .mcp.json",
        );
        let run = machine.run(&world, &[], &[bash("sh change.sh"), bash("mv .openjiuwen gone")]);
        assert_eq!(world.read(".openjiuwen/settings.json"), "{}");
        assert!(!world.path(".mcp.json").exists() && !world.path(".openjiuwen/new").exists());
        assert_has(&run.results[0], "put back: .mcp.json");
        assert_has(&run.stderr, "put back: .mcp.json");
    });
}

#[test]
fn leaving_the_sandbox_needs_a_rule_of_its_own() {
    let world = World::new();
    let calls = [outside("touch ~/made"), bash("echo text > ~/redirected")];
    let run = Run::of(&world, &["--allow", "bash"], &calls);
    assert_eq!(run.denied.len(), 2);
    assert_has(&run.stderr, "--allow 'outside_sandbox(touch *)'");
    assert!(!world.path("~/made").exists());

    let run = Run::of(&world, &["--allow", "outside_sandbox(touch *)"], &calls);
    assert_eq!(run.refused(), ["echo text > ~/redirected"]);
    assert!(world.path("~/made").exists() && !world.path("~/redirected").exists());

    assert_eq!(Run::of(&world, &[], &[outside("echo idle")]).refused(), ["echo idle"]);
    let flags = ["--allow", "outside_sandbox", "--deny", "outside_sandbox(touch *)"];
    assert_eq!(Run::of(&world, &flags, &calls[..1]).refused(), ["touch ~/made"]);
}

#[test]
fn with_no_sandbox_nothing_runs_unconfined_in_silence() {
    let world = World::new();
    let run = Machine::BARE.run(&world, &[], &[bash("touch made"), bash("ls")]);
    assert_eq!(run.refused(), ["touch made", "ls"]);
    assert_has(&run.stderr, "--allow 'bash(touch *)'");
    assert_has(&run.stderr, "--mode full");
    assert!(!world.path("made").exists());

    let run = Machine::BARE.run(&world, &["--allow", "bash(touch *)"], &[bash("touch made")]);
    assert_has(&run.stderr, "run unconfined");
    assert!(world.path("made").exists());
}

#[test]
fn the_route_in_force_is_named() {
    let (world, provider) = (World::new(), calling(&[]));
    let routes = [
        (Machine::USUAL, "Linux namespaces"),
        (Machine::CONTAINER, "Landlock"),
        (Machine::BARE, "none can"),
    ];
    for (machine, name) in routes {
        let report = Finished::of(machine.agent(&world, &provider).args(["run", "/permissions"]));
        assert_has(&report.stdout, &format!("Sandbox: {name}"));
        assert_has(&Finished::of(machine.agent(&world, &provider).arg("doctor")).stdout, name);
    }
}

#[test]
fn a_programs_own_errors_are_not_blamed_on_the_sandbox() {
    let world = World::new();
    world.write("s.sh", "true");
    let run =
        Run::of(&world, &[], &[python("import nosuch"), python("open('nosuch')"), bash("./s.sh")]);
    for result in run.results {
        assert_lacks(&result, "[exit code 0]");
        assert_lacks(&result, NOTE);
    }
}
