//! `/rewind` with a person there to pick.

use agent::config::{Config, Overrides, Places};
use agent::protocol::{Answer, Command, Event, Question, UserMessage};
use agent::session::{Attendance, Options, Session};

use super::*;

/// Carries out what was typed, picking these labels when asked. Returns the other events.
async fn enter(session: &mut Session, typed: &str, picks: &[&str]) -> Vec<Event> {
    session.send(Command::from_input(UserMessage::from_person(typed), &session.actions));
    let (mut picks, mut events) = (picks.iter(), Vec::new());
    loop {
        match session.events.recv().await.unwrap() {
            Event::Question { id, question: Question::Choices(choices), .. } => {
                let answer = picks.next().map_or(Answer::No(String::new()), |pick| {
                    assert!(choices[0].options.iter().any(|option| option.label == *pick));
                    Answer::Picked(vec![vec![pick.to_string()]])
                });
                session.send(Command::Answer { id, answer });
            }
            Event::Done(outcome) => break assert_eq!(outcome.error, None),
            event => events.push(event),
        }
    }
    events
}

#[tokio::test]
async fn the_picked_turn_goes_with_its_files_and_todos() {
    let world = World::new();
    world.settings(json!({"mode": "full"}));
    let todo = |content| Reply::call("todo_create", json!({"tasks": [{"content": content}]}));
    let turn = |name| [todo(name), write(name, "1"), Reply::text("ok")];
    let replies = [turn("first"), turn("second")].into_iter().flatten();
    let provider = Provider::replying(replies.chain([Reply::text("ok")]));
    let variables = [("OPENJIUWEN_API_BASE", &*provider.url), ("OPENJIUWEN_MODEL", "test-model")];
    let environment = variables.map(|(name, value)| (name.into(), value.into())).into_iter();
    let places = Places::new(world.home.clone(), &world.project).unwrap();
    let config = Config::load(places, environment.collect(), &Overrides::default()).unwrap();
    let mut session =
        Session::open(config.into(), Options::new(Attendance::Present)).await.unwrap();
    enter(&mut session, "make first", &[]).await;
    enter(&mut session, "make second", &[]).await;

    enter(&mut session, "/rewind", &["2"]).await;
    assert_eq!(shell(&world, "ls"), "first\nsecond\n");
    let events = enter(&mut session, "/rewind", &["2", "both"]).await;
    assert_eq!(shell(&world, "ls"), "first\n");
    let is_as_before =
        |todos: &[agent::protocol::Todo]| todos.iter().map(|t| &t.content).eq(["first"]);
    assert!(events.iter().any(|event| matches!(event, Event::Todos(todos) if is_as_before(todos))));

    enter(&mut session, "again", &[]).await;
    assert_eq!(provider.last_request().contents("user"), ["make first", "again"]);
    session.close().await;
}

#[test]
fn rewinding_past_a_fork_says_which_changes_stay() {
    let world = project("");
    turn(&world, "touch first");
    turn_with(&world, &["-c", "--fork"], []);
    turn_with(&world, &["-c", "--fork"], [Reply::bash("touch second")]);
    let provider = Provider::replying([Reply::text("ok")]);
    let run = world.run(&provider, &["run", "-c", "/rewind 1 both"]).expect_code(0);
    assert_has(&run.stdout, "changes up to turn 1 were left as they are");
    assert!(world.path("first").exists() && !world.path("second").exists());
    world.run(&provider, &["run", "-c", "go"]).expect_code(0);
    assert_has(&provider.last_request().raw, "Files may still hold changes");
    let oldest = run.stdout.split('`').rfind(|span| span.starts_with("agent ")).unwrap();
    command(&world, &Vec::from_iter(oldest.split(' ').skip(1))).expect_code(0);
    assert!(!world.path("first").exists());
}
