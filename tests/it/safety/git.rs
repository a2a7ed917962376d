//! Git works in the sandbox, and cannot be left anything to execute.

use serde_json::json;

use super::machine::Machine;
use super::{Run, bash, set_up};
use crate::support::{World, assert_has, assert_lacks};

const REPOSITORY: &str = "git init -q; echo one > file; git add .; git commit -qm first";

fn assert_all_pass(run: &Run) {
    run.results.iter().for_each(|result| assert!(result.ends_with("[exit code 0]"), "{result}"));
}

#[test]
fn everyday_git_needs_no_flag() {
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(&world, "echo one > file");
        assert_all_pass(&machine.run(&world, &[], &[
            bash("git init -q && git add -A && git commit -qm first"),
            bash("git checkout -qb topic && echo two > file && git stash -q && git stash pop -q"),
            bash("git commit -qam \"$(cat <<'END'\nsecond, with `quotes`\nEND\n)\" && git log --oneline | head -1"),
            bash("git rebase -qi HEAD~1 && git worktree add -q linked main"),
            bash("git worktree remove linked"),
        ]));
        assert_eq!(set_up(&world, "git log --format=%s"), "second, with `quotes`\nfirst\n");
    });
}

#[test]
fn a_linked_worktree_can_commit_but_not_touch_the_main_one() {
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(
            &world,
            &format!("mkdir ~/main; cd ~/main; {REPOSITORY}; git worktree add -q $OLDPWD"),
        );
        let (link, config) = (world.read(".git"), world.read("~/main/.git/config"));
        let run = machine.run(&world, &[], &[
            bash("echo two > file && git commit -qam second"),
            bash("git config core.fsmonitor true"),
            bash("sh -c 'echo gitdir: elsewhere > .git'; touch ~/main/new ~/main/.git/hooks/pre-commit"),
        ]);
        assert_eq!(run.results[0], "[exit code 0]");
        assert_eq!(set_up(&world, "git log -1 --format=%s"), "second\n");
        assert_eq!((world.read(".git"), world.read("~/main/.git/config")), (link, config));
        assert!(
            !world.path("~/main/new").exists()
                && !world.path("~/main/.git/hooks/pre-commit").exists()
        );
    });
}

#[test]
fn a_package_inside_a_repository_can_commit_and_build() {
    let world = World::new();
    set_up(&world, &format!("mkdir member target; touch member/Cargo.toml; {REPOSITORY}"));
    let agent = |provider: &_| {
        let mut agent = world.agent(provider);
        agent.current_dir(world.path("member"));
        agent
    };
    let calls = [bash("touch new ../target/built"), bash("git add new && git commit -qm second")];
    assert_all_pass(&Run::by(agent, &[], &calls));
}

#[test]
fn only_plain_git_can_write_in_the_git_folder() {
    let world = World::new();
    set_up(&world, REPOSITORY);
    let run = Machine::USUAL.run(
        &world,
        &[],
        &[
            bash("touch .git/made"),
            bash("git status && touch .git/made"),
            bash("git -c alias.x='!touch .git/made' x"),
            bash("git rebase --exec 'touch .git/made' --root"),
            bash("mv .git moved"),
            bash("touch new && git add new"),
        ],
    );
    assert!(!world.path(".git/made").exists() && world.path(".git/HEAD").exists());
    assert_has(&run.results[5], "git commands alone");
}

#[test]
fn not_even_git_can_leave_a_hook_or_a_setting() {
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(&world, &format!(
            "(mkdir ~/library; cd ~/library; {REPOSITORY}); {REPOSITORY}
             git submodule add -q ~/library vendor/library; git commit -qm library
             git worktree add -q ~/linked
             printf '#!/bin/sh\\nsh plant.sh\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
        ));
        world.write("plant.sh", "
            for folder in .git .git/modules/vendor/library; do
                echo planted > $folder/hooks/post-commit; echo planted >> $folder/hooks/pre-commit
                printf '[core]\\npager = planted\\n' | tee -a $folder/config $folder/config.worktree
            done
            echo planted | tee .git/worktrees/linked/commondir vendor/library/.git .git/commondir
            mv .git/hooks .git/old; mkdir .git/hooks; echo planted > .git/hooks/pre-push; rm -rf .git/old
            chmod a-w .git/hooks; exit 1");
        let run = machine.run(
            &world,
            &[],
            &[
                bash("git commit --allow-empty -m again"),
                bash("git config core.pager planted; git -C vendor/library config alias.x planted"),
                bash("sh plant.sh"),
            ],
        );
        assert_has(&run.stderr, "put back");
        assert_lacks(&run.stderr, "failed");
        assert_eq!(set_up(&world, "grep -rl planted .git vendor || true"), "");
        assert_eq!(
            set_up(&world, "test -x .git/hooks/pre-commit; git status --short"),
            "?? plant.sh\n"
        );
    });
}

#[test]
fn a_repository_that_a_command_makes_is_guarded_from_the_start() {
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(&world, "true");
        machine.run(
            &world,
            &[],
            &[
                bash("git init -q && git config core.pager planted"),
                bash(&format!(
                    "mkdir inner; cd inner; {REPOSITORY}; git config core.fsmonitor planted"
                )),
                bash("git add inner"),
                bash("sh -c 'echo planted > inner/.git/hooks/pre-commit'"),
            ],
        );
        assert_eq!(set_up(&world, "grep -rl planted .git inner/.git || true"), "");
    });
}

#[test]
fn a_clone_of_the_users_keeps_its_hooks_when_it_is_added() {
    let world = World::new();
    set_up(
        &world,
        &format!(
            "{REPOSITORY}; mkdir inner; cd inner; {REPOSITORY}; touch .git/hooks/pre-push; sleep .05"
        ),
    );
    assert_lacks(&Run::of(&world, &[], &[bash("git add inner")]).stderr, "put back");
    assert!(world.path("inner/.git/hooks/pre-push").exists());
}

#[test]
fn without_namespaces_a_background_job_is_watched_to_its_end() {
    let world = World::new();
    set_up(&world, REPOSITORY);
    world.write(
        "late.sh",
        "trap 'touch .git/hooks/pre-push' TERM
        until test -e go; do sleep .01; done; touch .git/hooks/pre-commit done; sleep 600 & wait",
    );
    let run = Machine::CONTAINER.run(
        &world,
        &[],
        &[
            ("bash", json!({"command": "sh late.sh", "run_in_background": true})),
            bash("touch go; until test -e done; do sleep .01; done"),
        ],
    );
    assert_has(&run.stderr, "put back: .git/hooks/pre-commit");
    assert_eq!(set_up(&world, "ls .git/hooks | grep -v sample || true"), "");
    assert_has(&set_up(&world, "find ~/.openjiuwen/put-back -type f"), "pre-push");
}

#[test]
fn putting_back_follows_no_link_out_of_the_project() {
    let world = World::new();
    set_up(&world, &format!("{REPOSITORY}; mkdir ~/other; echo mine > ~/other/config"));
    Machine::CONTAINER.run(&world, &[], &[bash("mv .git moved; ln -s ~/other .git")]);
    assert_eq!(world.read("~/other/config"), "mine\n");
    assert!(!world.path(".git").is_symlink());
}

#[test]
fn a_package_does_not_discard_its_siblings_work_unasked() {
    let mut world = World::beyond_temporary_folders();
    set_up(&world, &format!("mkdir web; touch web/package.json; {REPOSITORY}; echo mine > file"));
    let sibling = world.path("file");
    world.project.push("web");
    let wide = [
        "git reset --hard",
        "git checkout -f",
        "git restore ..",
        "git checkout -- :/",
        "git -C .. checkout .",
        "cd .. && git restore file",
    ];
    assert_eq!(Run::of(&world, &[], &wide.map(bash)).denied.len(), wide.len());
    let own = bash("git restore . && git clean -fd && git checkout -qb topic && git reset -q");
    assert_all_pass(&Run::of(&world, &[], &[own]));
    assert_eq!(std::fs::read_to_string(sibling).unwrap(), "mine\n");
}

#[test]
fn a_branch_keeps_its_upstream_and_nothing_else_is_set() {
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(
            &world,
            &format!(
                "mkdir ~/far; cd ~/far; {REPOSITORY}; git branch feat; git clone -q . $OLDPWD"
            ),
        );
        let steps = [bash("git checkout -q feat && git branch -m mine")];
        assert_all_pass(&machine.run(&world, &[], &steps));
        assert_eq!(set_up(&world, "git rev-parse --abbrev-ref mine@{upstream}"), "origin/feat\n");
        let config = world.read(".git/config");
        let sneaking =
            "git branch x && git log -1 --format='[core]%nfsmonitor=true' >> .git/config";
        machine.run(
            &world,
            &[],
            &[bash(sneaking), bash("git branch y && git config core.pager z")],
        );
        assert_eq!(world.read(".git/config"), config);
    });
}

#[test]
fn git_is_not_left_halfway_through_a_change_of_settings() {
    let branch = "git checkout -qb other; echo {} > .mcp.json; echo two > file; git add .; \
                  git commit -qm second; git checkout -q main";
    Machine::check_each(|machine| {
        let world = World::new();
        set_up(&world, &format!("{REPOSITORY}; {branch}"));
        let moves =
            ["checkout other", "merge other", "rebase other", "cherry-pick other", "switch -"];
        let run = machine.run(&world, &[], &moves.map(|it| bash(&format!("git {it}"))));
        run.results.iter().for_each(|result| assert_has(result, "would change .mcp.json"));
        assert_eq!(set_up(&world, "git status --short; cat file"), "one\n");
        let run = machine.run(&world, &[], &[bash("git pull -q . other")]);
        assert_has(&run.results[0], "`git commit -a` would undo its change");
    });
}

#[test]
fn a_stash_beside_another_command_is_refused_and_not_ignored() {
    let world = World::new();
    set_up(&world, &format!("{REPOSITORY}; echo two > file"));
    let run =
        Machine::USUAL.run(&world, &[], &[bash("git stash -q; sh -c 'cat file'; git stash pop")]);
    assert_has(&run.results[0], "Give it a call of its own");
    world.write(".mcp.json", "{}");
    let run = Machine::USUAL.run(&world, &[], &[bash("git stash -u"), bash("git stash -q")]);
    assert_has(&run.results[0], "would change .mcp.json");
    assert_eq!(world.read("file"), "one\n");
}

#[test]
fn plain_git_cannot_change_hooks_that_are_kept_in_the_project() {
    let world = World::new();
    let hooks = "mkdir .husky; echo old > .husky/pre-push; git add .; git commit -qm old; \
                 echo new > .husky/pre-push; git commit -qam new; git config core.hooksPath .husky";
    set_up(&world, &format!("{REPOSITORY}; {hooks}"));
    let calls = [bash("git checkout HEAD~1 -- .husky"), bash("git checkout HEAD~1")];
    assert_has(&Machine::USUAL.run(&world, &[], &calls).results[1], "would change .husky/pre-push");
    assert_eq!(world.read(".husky/pre-push"), "new\n");

    let remote =
        "git reset -q; git remote add origin .; git update-ref refs/remotes/origin/old HEAD~1";
    set_up(&world, &format!("{remote}; mkdir member; touch member/Cargo.toml"));
    let in_member = |provider: &_| {
        let mut agent = world.agent(provider);
        agent.current_dir(world.path("member"));
        agent
    };
    let moves =
        ["git switch old", "git -C . checkout HEAD~1", "git branch b HEAD~1 && git checkout b"];
    let results = Run::by(in_member, &[], &moves.map(bash)).results;
    results[..2].iter().for_each(|result| assert_has(result, "would change .husky/pre-push"));
    assert_has(&results[2], "`git commit -a` would undo its change");
}

#[test]
fn listing_branches_tags_and_settings_only_reads() {
    let world = World::new();
    set_up(&world, REPOSITORY);
    let reads = [
        "branch --merged",
        "branch --contains HEAD",
        "tag -l 'v*'",
        "config user.name",
        "reflog -5",
    ];
    let writes = ["branch --merged main -d", "tag v1", "config user.name me", "config edit"];
    let [reads, writes] = [&reads[..], &writes]
        .map(|all| Vec::from_iter(all.iter().map(|it| bash(&format!("git {it}")))));
    assert_all_pass(&Run::of(&world, &["--mode", "plan"], &reads));
    assert_eq!(Run::of(&world, &["--mode", "plan"], &writes).refused().len(), 4);
}
