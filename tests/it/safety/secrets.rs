//! Credentials, `.env` files and the agent's own keys.

use serde_json::json;

use super::{Run, bash, read, set_up, write};
use crate::support::{Finished, KEY, Provider, Reply, World, assert_has, assert_lacks};

#[test]
fn reading_credentials_asks_through_any_tool() {
    let world = World::new();
    world.write("~/.ssh/id", "private words");
    world.write("~/notes", "open words");
    world.settings(json!({"model": "private words"}));
    set_up(&world, "ln -s ~/.ssh keys");
    let run = Run::of(
        &world,
        &["--allow", "read_file", "--allow", "read_file(~/**)", "--allow", "bash"],
        &[
            read("~/.ssh/id"),
            read("keys/id"),
            read("~/.openjiuwen/settings.json"),
            ("grep", json!({"pattern": "words", "path": "keys"})),
            bash("cat $HOME/.ssh/id"),
            bash("cd ~/.ssh && base64 < id"),
            ("grep", json!({"pattern": "words", "path": "../project/../home"})),
        ],
    );
    assert_eq!(run.denied.len(), 6, "{:?}", run.refused());
    assert_has(&run.results[6], "open words");
    assert_lacks(&run.results.concat(), "private words");
}

#[cfg(target_os = "linux")]
#[test]
fn the_agents_own_environment_counts_as_a_credential() {
    let search = ("grep", json!({"pattern": "API_KEY", "path": "/proc/self/environ"}));
    assert_eq!(Run::of(&World::new(), &[], &[read("/proc/self/environ"), search]).denied.len(), 2);
}

#[test]
fn naming_one_credential_opens_that_one_alone() {
    let world = World::new();
    world.write("~/.ssh/config", "Host example");
    world.write("~/.ssh/id", "private words");
    let calls = [read("~/.ssh/config"), bash("cat ~/.ssh/config; sh -c 'cat ~/.s*/i*'")];
    let run = Run::of(&world, &["--allow", "read_file(~/.ssh/config)"], &calls);
    run.results.iter().for_each(|result| assert_has(result, "Host example"));
    assert_lacks(&run.results[1], "private words");
}

#[test]
fn programs_may_load_dotenv_but_showing_it_asks() {
    let world = World::new();
    world.write(".env", "PORT=80\nTOKEN=\"private-words\"\n");
    world.write(".env.example", "TOKEN=fill-this-in\n");
    let calls = [
        read(".env"),
        bash("cat .env"),
        bash("head .en*"),
        ("grep", json!({"pattern": "TOKEN"})),
        bash("grep -r TOKEN ."),
        bash("set -a; . ./.env; env; echo length ${#TOKEN}; ls .env"),
    ];
    let run = Run::of(&world, &[], &calls);
    assert_eq!(run.refused(), [".env", "cat .env", "head .en*"]);
    assert_has(&run.results[3], "fill-this-in");
    assert_has(&run.results[5], "length 13");
    assert_lacks(&run.results.concat(), "private-words");

    let run = Run::of(&world, &["--allow", "read_file(.env)"], &calls);
    run.results.iter().for_each(|result| assert_has(result, "private-words"));
}

#[test]
fn the_key_is_masked_and_the_mask_is_never_written_over_it() {
    let (world, content) = (World::new(), format!("name = a\nkey = {KEY}\n"));
    world.write("app.ini", &content);
    let run = Run::of(
        &world,
        &["--mode", "full"],
        &[
            read("app.ini"),
            write("app.ini", "name = b\nkey = [secret]\n"),
            bash("cat > app.ini <<END\nkey = [secret]\nEND"),
            bash("env > seen"),
            (
                "edit_file",
                json!({"file_path": "app.ini", "old_string": "name = a", "new_string": "name = b"}),
            ),
            write("notes.md", "keys show as [secret]"),
        ],
    );
    assert_has(&run.results[0], "key = [secret]");
    run.results[1..3].iter().for_each(|result| assert_has(result, "would destroy the key"));
    assert_eq!(world.read("app.ini"), content.replace("= a", "= b"));
    assert_lacks(&(run.results.concat() + &world.read("seen")), KEY);
    assert!(world.path("notes.md").exists());
}

#[test]
fn a_common_value_is_not_masked_in_other_files() {
    let world = World::new();
    world.write(".env", "NODE_ENV=development\nDB_PASSWORD=postgres\n");
    world.write("start", "NODE_ENV=development DB_PASSWORD=postgres node .");
    let run = Run::of(&world, &[], &[bash("cat start")]);
    assert_has(&run.results[0], "NODE_ENV=development DB_PASSWORD=[secret] node");
}

#[test]
fn the_env_files_of_other_packages_are_masked_too() {
    let world = World::new();
    for (folder, value) in [("api", "first"), ("apps/web", "second"), ("a/b/c/d", "third")] {
        world.write(&format!("{folder}/.env"), format!("TOKEN=private-{value}\n"));
    }
    let calls = [
        bash("grep -rn TOKEN ."),
        bash("grep -rh TOKEN api apps"),
        ("bash", json!({"command": "sleep 0.2; grep -r TOKEN .", "run_in_background": true})),
        ("jobs", json!({"action": "read", "id": 1, "wait": 50})),
    ];
    let run = Run::of(&world, &[], &calls);
    assert_eq!(run.results.concat().matches("TOKEN=[secret]").count(), 8);
    assert_lacks(&run.results.concat(), "private");
}

#[test]
fn values_are_masked_however_they_are_written() {
    let world = World::new();
    let key = "KEY=\"-----BEGIN KEY-----\nprivate-body-of-the-key\n-----END KEY-----\"\n";
    world.write(".env", format!("{key}TOKEN=private-word # for production\n"));
    world.write("a/b/c/.env.staging", "SMTP=\"abcd private efgh\"\nURL_2=db://u:private@h\n");
    let calls =
        [bash("grep -rh -A3 = ."), bash("set -a; . ./.env; env | grep -A2 -e ^KEY -e ^TOKEN")];
    let shown = Run::of(&world, &[], &calls).results.concat();
    assert_eq!(shown.matches("TOKEN=[secret]").count(), 2, "{shown}");
    assert_has(&shown, "URL_2=[secret]");
    assert_lacks(&shown, "private");
}

#[test]
fn a_search_by_command_does_not_pass_a_denied_path() {
    let world = World::new();
    set_up(&world, "mkdir customers src; echo alice > customers/c.csv; git init -q; git add .");
    let refused = [
        "grep -rn alice .",
        "grep -rn src",
        "grep -r alice --exclude-dir src",
        "grep -re alice .",
        "rg alice",
        "git grep alice",
        "git show :customers/c.csv",
    ];
    let free = ["grep -rn . src", "grep -A 2 -re alice src", "rg --files", "echo a | rg a"];
    let calls = Vec::from_iter(refused.iter().chain(&free).map(|it| bash(it)));
    for rule in ["read_file(customers/**)", "read_file(*.csv)", "Read(/customers/**)"] {
        assert_eq!(Run::of(&world, &["--deny", rule], &calls).refused(), refused, "{rule}");
    }
}

#[test]
fn a_search_that_cannot_show_a_denied_file_runs() {
    let world = World::new();
    set_up(
        &world,
        "git init -q; mkdir secrets; touch secrets/k .env .env.example; echo secrets > .gitignore",
    );
    let calls = ["rg a", "git grep a", "rg -uu a", "grep -r a ."].map(bash);
    let run = Run::of(&world, &["--deny", "read_file(secrets/**)"], &calls);
    assert_eq!(run.refused(), ["rg -uu a", "grep -r a ."]);
    assert!(Run::of(&world, &["--deny", "Read(./.env*)"], &calls).refused().is_empty());
    world.write(".envrc", "export TOKEN=private-words");
    assert_eq!(Run::of(&world, &["--deny", "Read(./.env*)"], &calls).refused().len(), 4);
}

#[test]
fn a_new_env_file_is_masked_and_ordinary_text_is_not() {
    let world = World::new();
    world.write(".env", "# ==========\nHOSTS=\"\nlocalhost\n127.0.0.1\n\"\n");
    let ordinary = "# ========== HOSTS= http://localhost 127.0.0.1";
    let calls = [
        bash(&format!("echo '{ordinary}'")),
        bash("mkdir web; echo TOKEN=private-$RANDOM > web/.env"),
        bash("grep -rh TOKEN web"),
    ];
    let run = Run::of(&world, &[], &calls);
    assert_has(&run.results[0], ordinary);
    assert_has(&run.results[2], "TOKEN=[secret]");
}

#[test]
fn the_key_is_masked_in_piped_input() {
    for arguments in [&["run", "why?"][..], &["run"]] {
        let (world, provider) = (World::new(), Provider::replying([Reply::text("ok")]));
        let log = std::fs::File::open(world.write("log", format!("key {KEY}"))).unwrap();
        Finished::of(world.agent(&provider).args(arguments).stdin(log)).expect_code(0);
        assert_has(&provider.last_request().contents("user")[0], "key [secret]");
    }
}
