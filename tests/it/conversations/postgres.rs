//! `scripts/interop/postgres.sh` runs these. Its server takes only TLS, with a certificate for
//! `localhost` from an authority of its own.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;
use crate::support::{Running, assert_has, assert_lacks};

fn variable(name: &str) -> String {
    std::env::var(name)
        .unwrap_or_else(|_| panic!("{name} is unset; run scripts/interop/postgres.sh"))
}

fn url() -> String {
    variable("TEST_POSTGRES_URL")
}

fn new_table() -> String {
    format!("t{}", fastrand::u64(..))
}

fn machine(url: &str, table: &str) -> World {
    let world = World::new();
    world.settings(json!({"databaseUrl": url, "databaseTable": table}));
    world
}

fn psql(statement: &str) -> String {
    Finished::of(Command::new("psql").args([&url(), "-Atc", statement])).expect_code(0).stdout
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_keeps_the_contract() {
    let table = format!("public.{}", new_table());
    contract::check(|| machine(&url(), &table), true);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn kills_lose_nothing() {
    kills::kill_repeatedly(&machine(&url(), &new_table()), 9, 50);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn many_processes_can_be_the_first_to_use_a_table() {
    let (world, provider) =
        (machine(&url(), &new_table()), Provider::answering(|_| Reply::text("ok")));
    let runs = [(); 6].map(|()| Running::of(world.agent(&provider).args(["run", "hi"])));
    runs.into_iter().for_each(|run| drop(run.finish().expect_code(0)));
    assert_eq!(listed_ids(&world).len(), 6);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sslmode_means_what_it_does_to_psql() {
    let (ours, other) = (variable("TEST_POSTGRES_CA"), variable("TEST_POSTGRES_OTHER_CA"));
    let cases = [
        ("localhost", "sslmode=require".to_owned(), None),
        ("localhost", format!("sslmode=verify-full&sslrootcert={ours}"), None),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={ours}"), None),
        (
            "127.0.0.1",
            format!("sslmode=verify-full&sslrootcert={ours}"),
            Some("not valid for name"),
        ),
        ("localhost", format!("sslmode=require&sslrootcert={other}"), Some("UnknownIssuer")),
        ("localhost", "sslmode=verify-full".to_owned(), Some("sslrootcert=FILE")),
        ("localhost", "sslmode=disable".to_owned(), Some("no encryption")),
    ];
    for (host, options, failure) in cases {
        let url = format!("{}?{options}", url().replace("localhost", host));
        let run = sessions(&machine(&url, &new_table()), &["list"]);
        assert_has(
            &run.expect_code(failure.is_some().into()).stderr,
            failure.unwrap_or("no conversations"),
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_password_is_never_shown() {
    let password = url::Url::parse(&url()).unwrap().password().unwrap().to_owned();
    let wrong = sessions(&machine(&url().replace(&password, "not-the-password"), "t"), &["list"]);
    assert_has(&wrong.stderr, "password authentication failed");
    assert_lacks(&wrong.stderr, "not-the-password");

    let provider = Provider::replying([Reply::bash("env"), Reply::text("ok")]);
    let world = World::new();
    let mut agent = world.agent(&provider);
    agent.env("OPENJIUWEN_DATABASE_URL", url()).args(["run", "--mode", "full", "go"]);
    Finished::of(&mut agent).expect_code(0);
    assert_has(&provider.tool_results()[0], "HOME=");
    assert_lacks(&provider.last_request().raw, &password);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn another_programs_table_is_left_alone() {
    let table = new_table();
    psql(&format!("CREATE TABLE {table} (id text); INSERT INTO {table} VALUES ('theirs')"));
    let run = machine(&url(), &table).run(&Provider::replying([]), &["run", "hi"]).expect_code(1);
    assert_has(&run.stderr, "holds something else");
    assert_eq!(psql(&format!("TABLE {table}")), "theirs\n");
}

/// Runs a turn of two steps. Before each reply its connection is cut and `meanwhile` is run.
fn run_with_cut_connections(table: &str, meanwhile: String) -> (World, Finished) {
    let world = machine(&format!("{}?application_name={table}", url()), table);
    let cut = format!(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = '{table}'"
    );
    let step = AtomicU32::new(0);
    let provider = Provider::answering(move |_| {
        assert_eq!(psql(&cut), "t\n");
        psql(&meanwhile);
        match step.fetch_add(1, Ordering::Relaxed) {
            0 => Reply::bash("echo ran >> log"),
            _ => Reply::text("done"),
        }
    });
    let run = world.run(&provider, &["run", "--mode", "full", "go"]);
    (world, run)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_cut_connection_is_made_again() {
    let (world, run) = run_with_cut_connections(&new_table(), "SELECT 1".into());
    run.expect_code(0);
    let (_, request) = exchange(&world, &["-c", "more"], "ok");
    assert_eq!(request.contents("assistant"), ["", "done"]);
    assert_eq!(world.read("log"), "ran\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_writer_that_lost_its_lock_does_not_write_after_another() {
    let table = new_table();
    let entry = json!({"message": {"user": {"text": "from elsewhere"}}});
    let write = format!(
        "INSERT INTO {table} SELECT min(conversation), max(line) + 1, 1, '{entry}' FROM {table}"
    );
    let (world, run) = run_with_cut_connections(&table, write);
    assert_has(&run.expect_code(1).stderr, "another process changed it");
    assert!(!world.path("log").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_conversation_begun_on_one_server_goes_on_at_another() {
    use crate::web::service::Service;
    let (table, provider) = (new_table(), Provider::answering(|_| Reply::text("ok")));
    let machines = [machine(&url(), &table), machine(&url(), &table)];
    let [one, two] = machines.each_ref().map(|machine| Service::start(machine, &provider));
    let id = one.connect().chat("at one")["session_id"].clone();
    let mut client = two.connect();
    assert_eq!(client.resume(&id).len(), 2);
    assert_eq!(client.chat("at two")["finish_reason"], "stop");
    assert_eq!(provider.last_request().contents("user"), ["at one", "at two"]);
    crate::web::rest::check_conversations(&machine(&url(), &new_table()));
}
