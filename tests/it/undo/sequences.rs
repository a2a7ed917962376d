//! Random changes over several turns, then undo all the way back and redo all the way forward.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// Few names, so that steps meet.
fn path() -> impl Strategy<Value = String> {
    vec(select(&["a", "b", "文"][..]), 1..=3).prop_map(|parts| parts.join("/"))
}

/// One that does not fit the tree as it is just fails.
fn step() -> impl Strategy<Value = String> {
    let forms = [
        "mkdir -p $(dirname P); echo N > P",
        "mkdir -p $(dirname P); seq N 99 > P",
        r"printf 'N\r\n\0' >> P",
        "test -f P && cp -p P ~/ref && printf N 1<> P && touch -r ~/ref P",
        "sed -i s/N/x/ P",
        "rm -rf P",
        "mkdir -p P",
        "mv P Q",
        "cp -R P Q",
        "ln -sfn Q P",
        "chmod 7N0 P",
    ];
    (select(forms.to_vec()), path(), path(), 0..8u8).prop_map(|(form, p, q, n)| {
        form.replace('P', &p).replace('Q', &q).replace('N', &n.to_string())
    })
}

fn script() -> impl Strategy<Value = String> {
    vec(step(), 1..8).prop_map(|steps| steps.join("\n") + "\ntrue")
}

fn call() -> impl Strategy<Value = (&'static str, Value)> {
    let written = |path| json!({"file_path": path, "content": "written\n"});
    prop_oneof![
        3 => script().prop_map(|script| ("bash", json!({"command": script}))),
        1 => path().prop_map(move |path| ("write_file", written(path))),
    ]
}

fn project_after(setup: &str, is_large: bool) -> World {
    let more = if is_large { MANY_FILES } else { ":" };
    project(&format!("set +e; {more}; mkdir -p a/b; seq 9 | tee a/a a/b/文 b\n{setup}"))
}

const SHARED: [&str; 3] = ["b", "a/a", "a/b/文"];

/// One of `SHARED`, and what to write to it. None deletes it.
fn save() -> impl Strategy<Value = (&'static str, Option<u8>)> {
    (select(&SHARED[..]), proptest::option::of(0..3u8))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn undo_goes_back_to_the_users_last_change_of_each_file(
        steps in vec((save(), save()), 1..6),
        is_large: bool,
    ) {
        let world = project_after("rm b a/a a/b/文", is_large);
        let script = |(file, number): (&str, Option<u8>)| match number {
            Some(number) => format!("printf {number} > {file}"),
            None => format!("rm -f {file}"),
        };
        let mut present = BTreeMap::from(SHARED.map(|file| (file, None)));
        let mut expected = present.clone();
        for &((file, number), (its_file, its_number)) in &steps {
            if present.insert(file, number) != Some(number) {
                expected.insert(file, number);
            }
            present.insert(its_file, its_number);
        }
        let steps: Vec<_> = steps.iter().map(|&(a, b)| (script(a), script(b))).collect();
        let replies = steps.iter().map(|(mine, its)| (mine.as_str(), Reply::bash(its)));
        turn_beside_user(&world, replies.chain([("", Reply::text("done"))]).collect());
        let said = command(&world, &["undo"]).stdout;
        for (file, number) in expected {
            let found = fs::read_to_string(world.path(file)).ok();
            prop_assert_eq!(found, number.map(|number| number.to_string()), "{}: {}", file, said);
        }
    }

    #[test]
    fn undo_leaves_all_that_the_user_did_between_commands(
        steps in vec((script(), script()), 1..4),
        is_large: bool,
    ) {
        let world = project_after("mkdir mine; cp -R a b mine; mkdir its; cp -R a b its", is_large);
        let before = picture_of(&world.path("its"));
        let in_folder = |folder, script| format!("set +e; cd {folder}\n{script}");
        let steps: Vec<_> =
            steps.iter().map(|(a, b)| (in_folder("mine", a), in_folder("its", b))).collect();
        let replies = steps.iter().map(|(mine, its)| (mine.as_str(), Reply::bash(its)));
        turn_beside_user(&world, replies.chain([("", Reply::text("done"))]).collect());
        let mine = picture_of(&world.path("mine"));
        let said = command(&world, &["undo"]).stdout;
        prop_assert_eq!(picture_of(&world.path("mine")), mine, "{}", said);
        prop_assert_eq!(picture_of(&world.path("its")), before, "{}", said);
    }

    #[test]
    fn undo_and_redo_retrace_every_turn(
        setup in script(),
        turns in vec(vec(call(), 1..4), 1..4),
        is_large: bool,
    ) {
        let world = project_after(&setup, is_large);
        let mut pictures = vec![picture(&world)];
        for calls in turns {
            turn_with(&world, &[], calls.into_iter().map(|(name, with)| Reply::call(name, with)));
            pictures.push(picture(&world));
        }
        pictures.dedup();
        for expected in pictures.iter().rev().skip(1) {
            let said = undo(&world);
            prop_assert_eq!(&picture(&world), expected, "{}", said);
        }
        command(&world, &["undo"]).expect_code(1);
        for expected in &pictures[1..] {
            let said = redo(&world);
            prop_assert_eq!(&picture(&world), expected, "{}", said);
        }
    }
}
