//! How commands are judged. Nothing here is run.

use std::sync::Arc;

use agent::config::{Config, Overrides, Places};
use agent::os::sandbox::Route;
use agent::permission::shell::Script;
use agent::permission::{Judge, Request, Rules, Verdict, Zones};
use agent::protocol::Mode;
use proptest::prelude::*;

use crate::support::{World, seeded};

struct Bench {
    zones: Zones,
    mode: Mode,
    allow: Rules,
    deny: Rules,
    world: World,
}

impl Bench {
    fn new(mode: Mode, allow: &[&str], deny: &[&str]) -> Self {
        let world = World::new();
        world.write("app/t.py", "");
        let places = Places::new(world.home.clone(), &world.project).unwrap();
        let parse = |rules: &[&str]| {
            Rules::parse(&rules.iter().map(|rule| rule.to_string()).collect::<Vec<_>>(), &places)
                .unwrap()
        };
        let (allow, deny) = (parse(allow), parse(deny));
        let config = Config::load(places, Default::default(), &Overrides::default()).unwrap();
        let zones = Zones::new(Arc::new(config), &mut Vec::new()).unwrap();
        Self { zones, mode, allow, deny, world }
    }

    fn judge(&self) -> Judge<'_> {
        Judge { mode: self.mode, zones: &self.zones, allow: &self.allow, deny: &self.deny }
    }

    fn verdict(&self, text: &str) -> Option<Verdict> {
        let script = &Script::parse(text, &self.world.project, &self.world.home);
        let request =
            Request { tool: "bash", text, script, unconfined: false, route: Route::Namespaces };
        Verdict::of(self.judge().run(&request).concerns)
    }

    /// One command to a line, with `⏎` for a line end inside it.
    #[track_caller]
    fn expect(&self, is_stopped: bool, commands: &str) {
        let commands = commands.lines().map(|line| line.trim().replace('⏎', "\n"));
        let wrong = commands.filter(|c| !c.is_empty() && self.verdict(c).is_some() != is_stopped);
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    }
}

const RUNS: bool = false;
const STOPS: bool = true;

#[test]
fn what_provably_only_reads_needs_no_question() {
    Bench::new(Mode::Ask, &[], &[]).expect(
        RUNS,
        r#"
        ls -la && pwd; cat 说明.md | head -n 20 # look
        cd app && grep -rn "fn main" . 2>/dev/null | sort -u | uniq -c | wc -l
        git status --short; git -C app --no-pager log --oneline -5 2>&1
        git diff HEAD~1 -- src/*.rs; git branch -a; git show 'HEAD@{1}'
        find . -name '*.rs' -not -path './target/*' | xargs wc -l
        sed -n '10,20p' file; sed 's/a/b/g' file; rg -n --glob '*.py' "^def .*:$"
        for f in *.md; do echo "$f"; wc -l "$f"; done
        if [ -f Cargo.toml ]; then cat Cargo.toml; else echo none; fi
        echo "$(git rev-parse HEAD) ${USER}" >&2
        diff <(sort a) <(sort b)
        LC_ALL=C timeout 5 grep -c x < file
        cat <<'END'⏎$(touch marker)⏎END
        ls \⏎  -l
        printf '%s\n' a b; python3 --version
        echo "$(cat <<'END'⏎it's (so)⏎END⏎)" `pwd` $'a\'b' a#b
        cat <<-A <<"B C" | wc⏎	$USER⏎	A⏎`touch marker`⏎B C
        case "$1" in a|b) ls;; (*) pwd ;; esac; time (ls); ! { ls; } 2>&-
        [ -n "$x" ] && [ "$x" = "$y" ] ||\⏎  until ls; do pwd; done
    "#,
    );
}

#[test]
fn every_part_of_a_command_is_judged() {
    let bench =
        Bench::new(Mode::Ask, &["bash(git log*)", "bash(find *)", "bash(cargo test*)"], &[]);
    bench
        .expect(RUNS, "git log -3\ncargo test --all 2>&1 | tail\nRUST_BACKTRACE=1 time cargo test");
    bench.expect(
        STOPS,
        r#"
        git log; touch marker
        git log && touch marker
        git log | tee marker
        git log & touch marker
        git log⏎touch marker
        git log $(touch marker)
        git log "`touch marker`"
        git log <(touch marker)
        git log > marker
        git log &>> marker
        git log >& marker
        git log > "$FILE"
        git log --output=marker
        git log --outp marker
        git log > /dev/null --output=marker
        git log <<END⏎$(touch marker)⏎END
        git log <<END⏎`touch marker`⏎END
        git log <<END && touch marker⏎END
        git log <<< $(touch marker)
        git log ${x:-$(touch marker)}
        git log ${x:-`touch marker`}
        git log `echo \`touch marker\``
        git log $FLAG
        git -c core.pager=sh log
        GIT_EXTERNAL_DIFF=sh git log -p
        LANG=$(touch marker) git log
        PATH=. ; git log
        export PATH=. ; git log
        for PATH in .; do ls; done
        RUSTC_WRAPPER=./x cargo test
        ls() { touch marker; }; ls
        (touch marker)
        ./ls
        $CMD
        l\⏎n -s a b
        find . -delete -name x
        find . -exec touch marker \;
        find . -{delete,print}
        find . -del\⏎ete
        sort -uo marker file
        sort *
        uniq file marker
        sed -i s/a/b/ file
        sed -n 'w marker' file
        sed 's/a/b/e' file
        sed -n 1p -e 'w marker' file
        rg --pre ./x word
        git grep -Osh word
        git branch new
        git branch -D old
        ls | xargs rm
        env touch marker
        printf -v 'a[$(touch marker)]' x
        [ -v 'a[$(touch marker)]' ]
        x='a[$(touch marker)]'; echo $((x))
        x='a[$(touch marker)]'; [[ $x -eq 1 ]]
        x='-v a[$(touch)]'; [ $x ]
        x='$(touch marker)'; echo ${x@P}
        x=-v; [ "$x" 'a[$(touch marker)]' ]
        ls='a[$(touch marker)]'; (\⏎(ls))
        echo "$\⏎(touch marker)"
        cat <<END⏎EN\⏎D⏎touch marker⏎END
        echo $(cat <<'END'⏎END)⏎touch marker⏎END⏎)
        cat <<END $(⏎touch marker⏎END⏎)
        echo {PATH}>/dev/null; ls
        uniq file >&-marker
        uniq file 99999999999>/dev/null
        cat < /dev/tcp/localhost/80
        echo "unclosed
    "#,
    );
}

#[test]
fn the_part_that_needed_approval_is_the_one_remembered() {
    for (command, rules) in [
        ("cd app && python3 t.py | grep ok", &["bash(python3 t.py *)"][..]),
        ("npm run build && npm test -- -u", &["bash(npm run build *)", "bash(npm test *)"]),
        ("python3 -m pytest -x > log", &["edit_file", "bash(python3 -m pytest *)"]),
        ("rm app/*.pyc", &[r"bash(rm app/\*.pyc)"]),
        ("python3 -c 'print(1)'", &["bash(python3 -c 'print(1)')"]),
        ("DEBUG=1 make all", &["bash(DEBUG=1 make all *)"]),
    ] {
        let verdict = Bench::new(Mode::Ask, &[], &[]).verdict(command).unwrap();
        assert_eq!(verdict.rules.iter().map(|rule| rule.to_string()).collect::<Vec<_>>(), rules);
        Bench::new(Mode::Ask, rules, &[]).expect(RUNS, command);
    }
    let saved = [r"bash(rm app/\*.pyc)", "Bash(npm test:*)"];
    Bench::new(Mode::Ask, &saved, &[]).expect(STOPS, "rm app/t.py x.pyc\nnpm testify");
}

#[test]
fn destructive_commands_ask_in_auto_and_the_rest_is_left_to_the_sandbox() {
    let bench = Bench::new(Mode::Auto, &["bash"], &[]);
    bench.expect(
        STOPS,
        r#"
        rm -rf /
        rm -rf ~
        rm -fr .
        rm -r -f ..
        rm --recursive "$PWD"/*
        rm -rf .git
        cd app && rm -rf ../../project/
        cd missing; rm -rf *
        (cd app); rm -rf *
        cd app | cat; rm -rf *
        cd app & rm -rf *
        f() { [[ -n ${x:-$(rm -rf ~)} ]]; }
        sudo -u root /bin/rm -rf /*
        bash -c 'cd app && rm -rf ..'
        find . -delete
        mkfs.ext4 /dev/sdz1
        dd if=image of=/dev/sdz
        format C:
        git push -f
        git -C app push --force-with-lease origin main
        git push origin +main
        git clean -fdx
        git stash clear
    "#,
    );
    bench.expect(
        RUNS,
        r#"
        rm -rf app target/* *.o
        cd app && rm -rf *
        find . -name '*.pyc' -delete
        dd if=/dev/zero of=image count=1; dd if=image of=/dev/null; dd if=image of=/dev/stdout
        git push -u origin main --follow-tags
        git clean -fd -e*.xml; git clean -ndx; git stash drop; git reset --hard
        echo rm -rf /; git commit -m 'mkfs and git push -f'
        eval "$(tool init)"; echo $((1 + 1)) > /tmp/sum
    "#,
    );
    Bench::new(Mode::Auto, &["bash(git push -f)"], &[]).expect(RUNS, "git push -f");
}

#[test]
fn a_denied_command_is_found_under_its_disguises() {
    let bench = Bench::new(Mode::Full, &["bash"], &["bash(git push*)"]);
    bench.expect(
        STOPS,
        r#"
        git  "push" origin
        true; X=1 /usr/bin/git pu\sh
        git -C app push
        echo $(git push)
        env -i timeout 5 git push
        sudo sh -c "eval 'git push'"
        git push⏎)
    "#,
    );
    bench.expect(RUNS, "git log --grep 'git push'\necho git push");
    Bench::new(Mode::Full, &[], &["bash(git\u{a0}push*)"]).expect(STOPS, "git push");
}

#[test]
fn other_programs_tools_and_hosts_go_by_mode_and_rule() {
    let asks = |mode, allow: &[&str], (read_only, destructive)| {
        let bench = Bench::new(mode, allow, &[]);
        bench.judge().external("mcp_my_db_query", "{}", read_only, destructive).is_some()
    };
    let kinds = [(true, false), (false, false), (false, true)];
    assert_eq!(kinds.map(|kind| asks(Mode::Plan, &[], kind)), [false, true, true]);
    assert_eq!(kinds.map(|kind| asks(Mode::Ask, &[], kind)), [true, true, true]);
    assert_eq!(kinds.map(|kind| asks(Mode::Auto, &[], kind)), [false, false, true]);
    for rule in ["mcp__my-db", "mcp__my_db__*", "mcp__my_db__query", "mcp_my_db_query"] {
        assert!(!asks(Mode::Ask, &[rule], kinds[2]), "{rule}");
    }
    assert!(asks(Mode::Ask, &["mcp__other"], kinds[0]));

    let allow = ["WebFetch(domain:*.example)", "fetch_webpage(wiki.example)"];
    let bench = Bench::new(Mode::Auto, &allow, &["fetch_webpage(bad.example)"]);
    let asks = |host, private| bench.judge().reach("fetch_webpage", host, private, false).is_some();
    assert!(!asks("docs.example", false) && !asks("wiki.example", true));
    assert!(asks("docs.example", true) && asks("other.test", false) && asks("BAD.example.", false));
}

#[test]
fn huge_and_deep_commands_are_judged_without_a_crash() {
    let bench = Bench::new(Mode::Ask, &[], &[]);
    for command in [
        "$(".repeat(5000),
        "ls && ".repeat(2000) + "touch x",
        "sudo ".repeat(2000),
        "cd a && ".repeat(300) + "ls",
    ] {
        assert!(bench.verdict(&command).is_some());
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Bash is the judge here: whatever passes for read-only is run, and must make no file.
    #[test]
    fn bash_agrees_with_what_passes_for_read_only(pieces in prop::collection::vec(prop::sample::select(vec![
        "echo ", "touch m", " ", ";", "\n", "'", "\"", "\\", "`", "$(", ")", "#", "$", "{", "}", "|", ">m",
        "<<E\n", "\nE\n", "<<'E'\n", "\\\n", "x=", "$'", "中", "(", "&", "<", "$$",
    ]), 1..9)) {
        let (world, text) = (World::new(), format!("echo {}", pieces.concat()));
        if Script::parse(&text, &world.project, &world.home).only_reads() {
            world.program("bash").args(["-c", &text]).output().unwrap();
            prop_assert_eq!(world.project.read_dir().unwrap().count(), 0, "{:?}", text);
        }
    }
}
