use crate::support::{Finished, World, assert_has, assert_lacks};

fn printed(world: &World, arguments: &[&str]) -> String {
    Finished::of(world.bare_agent().args(arguments)).expect_code(0).stdout
}

#[test]
#[cfg(unix)]
fn bash_completes_commands_flags_and_values_under_both_names() {
    let world = World::new();
    for name in ["agent", "openjiuwen"] {
        world.write("script", printed(&world, &["completions", "bash", "--name", name]));
        let complete = |typed: &str| {
            let code = format!(
                "source ./script; COMP_WORDS=({name} {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                _{name} {name} ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}
                echo ${{COMPREPLY[*]}}"
            );
            Finished::of(world.program("bash").args(["-c", &code])).expect_code(0).stdout
        };
        assert_eq!(complete("auto-h"), "auto-harness\n");
        assert_eq!(complete("auto-harness --max-it"), "--max-iterations\n");
        assert_eq!(complete("sessions exp"), "export\n");
        assert_eq!(complete("run --mode pl"), "plan\n");
    }
}

#[test]
fn the_man_page_has_every_command_and_flag_that_help_has() {
    let world = World::new();
    let page = printed(&world, &["man"]).replace("\\-", "-").replace("agent {", "agent ");
    let help = printed(&world, &["--help"]);
    let listed = help.split("\n\n").find(|part| part.starts_with("Commands:")).unwrap();
    let commands = listed.lines().skip(1).filter_map(|line| line[2..].split([' ', ',']).next());
    let flags = regex::Regex::new(r"(?m)^ +(-\w, )?--[\w-]+").unwrap();
    for command in commands.filter(|command| !["", "help"].contains(command)) {
        assert_has(&page, &format!(".SS\nagent {command}"));
        let help = printed(&world, &[command, "--help"]);
        for flag in flags.find_iter(&help) {
            assert_has(&page, flag.as_str().trim());
        }
    }
    assert_has(&page, ".SS\nagent sessions export");
    assert_lacks(&page, "\x1b");
}
