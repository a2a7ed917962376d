use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::json;

use super::screen::{CTRL_C, Screen, echoing, for_terminal, open_terminal};
use crate::support::{Finished, Provider, Reply, World, assert_has, is_running, wait_until};

/// The agent as a job of an interactive shell, which reports whether the terminal is as it was.
fn under_a_shell(world: &World, provider: &Provider) -> Screen {
    let (agent, mut shell) = (world.agent(provider), world.program("bash"));
    shell.args(["--norc", "--noediting", "-i"]).env("AGENT", agent.get_program());
    shell.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut screen = Screen::of(shell.env("PS1", "shell> "), 80);
    screen.wait_for("shell>");
    // The check runs inside the job, since a shell would repair the terminal after it.
    screen.press("sh -c 'was=$(stty -g); $AGENT; [ $was = $(stty -g) ]; echo changed: $?'\r");
    screen.wait_for_row("❯");
    screen
}

#[track_caller]
fn assert_restored(screen: &Screen) {
    screen.wait_for("changed: 0");
    assert!(screen.look(|s| !s.bracketed_paste() && !s.hide_cursor() && !s.alternate_screen()));
}

fn agent_id(screen: &mut Screen) -> String {
    screen.send("! echo id$? $PPID");
    screen.wait_for("id0 ");
    screen.wait_until_idle();
    screen.history().split_once("id0 ").unwrap().1.split_whitespace().next().unwrap().into()
}

#[test]
fn ctrl_c_aborts_then_warns_then_exits() {
    let (world, provider) = (World::new(), Provider::replying([Reply::stalling_after("working")]));
    let mut screen = Screen::chat(&world, &provider);
    screen.send("go");
    screen.wait_for("working");
    screen.press(CTRL_C);
    screen.wait_for("Interrupted.");
    screen.type_in("a draft");
    screen.press(&CTRL_C.repeat(2));
    screen.wait_for("Press Ctrl+C once more to exit");
    screen.wait("the warning to lapse", |screen| !screen.visible().contains("once more"));
    screen.press(CTRL_C);
    screen.type_in("still here");
    screen.press(&CTRL_C.repeat(3));
    assert_eq!(screen.exit_code(), 0);
    screen.wait_for("agent -r ");
}

#[test]
fn the_terminal_is_restored_after_each_way_to_leave() {
    let (world, provider) = (World::new(), echoing());
    for keys in ["\x04", "/exit\r", "/quit\r", "exit\r", "／exit\r"] {
        let mut screen = under_a_shell(&world, &provider);
        screen.press(keys);
        assert_restored(&screen);
    }
}

#[test]
fn the_terminal_is_restored_after_a_signal_even_from_a_picker() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = under_a_shell(&world, &provider);
    let id = agent_id(&mut screen);
    screen.exchange("hi", "reply 1");
    screen.send("/resume");
    screen.wait_for("Resume which");
    Finished::of(Command::new("sh").args(["-c", &format!("kill {id}")])).expect_code(0);
    assert_restored(&screen);
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_and_fg_brings_the_draft_back() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = under_a_shell(&world, &provider);
    screen.type_in("my draft");
    screen.press("\x1a");
    screen.wait_for("Stopped");
    assert!(!screen.look(vt100::Screen::bracketed_paste));
    screen.press("fg\r");
    screen.wait_for_row("❯ my draft");
    screen.exchange("!", "reply 1");
    screen.press("\x04");
    assert_restored(&screen);
}

#[test]
fn a_closed_terminal_ends_the_agent_and_its_commands() {
    let marker = format!("sleep 600.{}", fastrand::u32(..));
    let (world, provider) = (World::new(), Provider::replying([Reply::bash(&marker)]));
    let mut screen = Screen::at_prompt(world.agent(&provider).args(["--mode", "full"]), 80);
    screen.send("go");
    wait_until("the command runs", || is_running(&marker));
    let hang_up = format!("kill -HUP {}", screen.process_id());
    Finished::of(Command::new("sh").args(["-c", &hang_up])).expect_code(0);
    assert_eq!(screen.exit_code(), 0);
    wait_until("the command is gone", || !is_running(&marker));
}

#[test]
fn a_terminal_that_closes_with_no_signal_ends_the_agent_too() {
    let (world, provider, terminal) = (World::new(), echoing(), open_terminal(80));
    let mut command = for_terminal(&world.agent(&provider));
    command.set_controlling_tty(false);
    let mut agent = terminal.slave.spawn_command(command).unwrap();
    let output = BufReader::new(terminal.master.try_clone_reader().unwrap());
    let last_byte_of_prompt = "❯".as_bytes()[2];
    output.split(last_byte_of_prompt).next().unwrap().unwrap();
    drop(terminal);
    wait_until("the agent has ended", || agent.try_wait().unwrap().is_some());
}

#[test]
fn a_request_to_end_during_a_shell_command_is_obeyed_after_it() {
    let (world, provider) = (World::new(), echoing());
    let mut screen = Screen::chat(&world, &provider);
    screen.type_in(&format!("! kill {}", screen.process_id()));
    screen.press("\r");
    assert_eq!(screen.exit_code(), 0);
}

#[test]
fn the_prompt_does_not_wait_for_a_server_that_never_answers() {
    let (world, provider) = (World::new(), echoing());
    let server =
        json!({"command": "sh", "args": ["-c", "cat > /dev/null"], "startupTimeout": 3600});
    world.write("~/.openjiuwen/mcp.json", json!({"mcpServers": {"slow": server}}).to_string());
    Screen::chat(&world, &provider).exchange("hi", "reply 1");
}

#[test]
fn without_a_terminal_chat_points_to_run() {
    let finished = World::new().run(&echoing(), &["chat"]).expect_code(2);
    assert_has(&finished.stderr, "agent run");
}
