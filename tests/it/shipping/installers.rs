//! Both installers, held to the same story. `scripts/interop/install.sh` supplies PowerShell.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Finished, Provider, Reply, World, assert_has, assert_lacks};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const AGENT: &str = env!("CARGO_BIN_EXE_agent");
/// Shells treat all of this specially.
const PREFIX: &str = "~/我的 [it's] $tools";

struct User {
    world: World,
    is_in_powershell: bool,
}

impl User {
    /// With Rust, but without any copy of the agent that whoever runs the tests has installed.
    fn program(&self, program: &str) -> Command {
        let rust = Path::new(env!("CARGO")).parent().unwrap().to_owned();
        let usual = std::env::split_paths(env!("PATH"));
        let usual = usual.filter(|f| !f.join("agent").exists() && !f.join("openjiuwen").exists());
        let path = [self.world.path("~/first"), rust].into_iter().chain(usual);
        let mut command = self.world.program(program);
        command.env("PATH", std::env::join_paths(path).unwrap());
        command
    }

    /// Options are spelt as for `install.sh`.
    fn installer(&self, arguments: &[&str]) -> Finished {
        let prefix = self.world.path(PREFIX);
        let arguments = [&["--prefix", prefix.to_str().unwrap()], arguments].concat();
        if !self.is_in_powershell {
            let script = format!("{ROOT}/install.sh");
            return Finished::of(self.program("sh").arg(script).args(arguments));
        }
        let mut command = self.program(&std::env::var("TEST_PWSH").unwrap());
        command.envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")]);
        command.args(["-NoProfile", "-File", &format!("{ROOT}/install.ps1")]);
        Finished::of(command.args(arguments.iter().map(|word| word.replace("--", "-"))))
    }

    fn bin(&self, name: &str) -> PathBuf {
        self.world.path(PREFIX).join("bin").join(name)
    }

    fn script(&self, name: &str, code: &str) -> PathBuf {
        let path = self.world.write(name, format!("#!/bin/sh\n{code}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// An archive of a script that stands for the binary, which is slow to compress.
    fn release(&self, version: &str) -> String {
        let code = format!("[ \"$1\" = --version ] && echo agent {version} || '{AGENT}' \"$@\"");
        self.release_of(&self.script(version, &code), version)
    }

    fn release_of(&self, program: &Path, version: &str) -> String {
        let mut release = self.program(&format!("{ROOT}/scripts/release.sh"));
        let sums = Finished::of(release.arg("dist").env("AGENT", program).env("GZIP", "-1"));
        let sums = sums.expect_code(0).stdout;
        let name = sums.split_whitespace().find(|word| word.contains(&format!("-{version}-")));
        format!("dist/{}", name.unwrap())
    }

    fn version(&self, name: &str) -> String {
        Finished::of(Command::new(self.bin(name)).arg("--version")).stdout.trim().into()
    }

    fn installed_files(&self) -> Vec<PathBuf> {
        let all = ignore::WalkBuilder::new(self.world.path(PREFIX)).hidden(false).build().flatten();
        all.filter(|file| !file.file_type().unwrap().is_dir()).map(|f| f.into_path()).collect()
    }

    #[track_caller]
    fn is_refused(&self, arguments: &[&str], reason: &str) {
        let refused = self.installer(arguments);
        assert_ne!(refused.code, Some(0), "{refused:?}");
        // PowerShell breaks its errors into lines that start with a bar.
        let plain = strip_ansi_escapes::strip_str(&refused.stderr).replace('|', "");
        assert_has(&plain.split_whitespace().collect::<Vec<_>>().join(" "), reason);
    }
}

fn installs_upgrades_and_uninstalls(user: User) {
    user.world.settings(serde_json::json!({}));
    let said = user.installer(&[&user.release("1.0.0")]).expect_code(0).stdout;
    assert_has(&said, "is not on your PATH");
    assert_eq!([user.version("agent"), user.version("openjiuwen")], ["agent 1.0.0"; 2]);

    user.installer(&[&user.release("2.0.0")]).expect_code(0);
    assert_eq!([user.version("agent"), user.version("openjiuwen")], ["agent 2.0.0"; 2]);

    user.installer(&["--uninstall"]).expect_code(0);
    assert_eq!(user.installed_files(), [] as [PathBuf; 0]);
    assert_eq!(user.world.read("~/.openjiuwen/settings.json"), "{}");
    user.is_refused(&["--uninstall"], "has installed nothing");
}

fn keeps_the_old_release_when_the_new_one_is_bad(user: User) {
    user.installer(&[&user.release("1.0.0")]).expect_code(0);
    let before = user.installed_files();
    let archive = user.release("2.0.0");
    user.is_refused(&["--sha256", &"0".repeat(64), &archive], "download it again");

    let whole = fs::read(user.world.path(&archive)).unwrap();
    user.world.write(&archive, &whole[..whole.len() / 2]);
    user.is_refused(&[&archive], "download it again");
    user.world.write("dist/other.tar.gz", &whole);
    user.is_refused(&["dist/other.tar.gz"], "does not list other.tar.gz");
    user.world.write("alone.tar.gz", &whole);
    user.is_refused(&["alone.tar.gz"], "SHA256SUMS; put it there");

    let packed_elsewhere = user.script("foreign", "[ \"$AGENT\" ] && echo agent 3.0.0");
    user.is_refused(&[&user.release_of(&packed_elsewhere, "3.0.0")], "does not run on this system");
    user.is_refused(&["nowhere"], "git URL or .tar.gz archive");
    assert_eq!((user.version("agent"), user.installed_files()), ("agent 1.0.0".into(), before));
}

fn downloads_an_archive_and_its_hash(user: User) {
    let archive = user.release("1.0.0");
    let sums = user.world.read("dist/SHA256SUMS");
    let hash = sums[..64].to_uppercase();
    // As a tool on Windows writes it.
    user.world.write("dist/SHA256SUMS", sums.replace("  ", " *").replace('\n', "\r\n"));
    let folder = user.world.project.clone();
    let server = Provider::serving(move |request| {
        let file = fs::read(folder.join(request.path.trim_start_matches("/v1/")));
        Reply { headers: Vec::new(), ..Reply::stream([file.unwrap()]) }
    });
    let address = format!("{}/{archive}", server.url);
    user.installer(&[&address]).expect_code(0);
    user.world.write("dist/SHA256SUMS", "");
    user.installer(&["--sha256", &hash, &address]).expect_code(0);
    assert_eq!(user.version("agent"), "agent 1.0.0");
}

fn leaves_other_programs_alone(user: User) {
    let archive = user.release("1.0.0");
    user.script(&format!("{PREFIX}/bin/agent"), "echo another");
    let python_tool = user.script("~/first/openjiuwen", "echo python");
    user.is_refused(&[&archive], "both names are taken");

    fs::remove_file(python_tool).unwrap();
    let installed = user.installer(&[&archive]).expect_code(0);
    assert_has(&(installed.stdout + &installed.stderr), "bin/agent is another program");
    assert_eq!([user.version("agent"), user.version("openjiuwen")], ["another", "agent 1.0.0"]);

    user.installer(&["--uninstall"]).expect_code(0);
    assert_eq!(user.installed_files(), [user.bin("agent")]);
    assert_eq!(user.version("agent"), "another");
}

/// The crate is a stand-in, since the real one takes minutes to build.
fn builds_a_checkout_and_a_git_url(user: User) {
    let commit = |version: &str| {
        let main = format!("fn main() {{ println!(\"agent {version}\") }}");
        user.world.write("src/main.rs", main);
        let code = "cargo generate-lockfile && git init -q && git add src Cargo.* && \
            git -c user.name=test -c user.email=test@example.com commit -qm change";
        Finished::of(user.program("sh").args(["-c", code])).expect_code(0);
    };
    user.world.write("Cargo.toml", "[package]\nname = 'agent'\nedition = '2024'\n");
    commit("1.0.0");
    assert_lacks(&user.installer(&["."]).expect_code(0).stderr, "warning");
    assert_eq!(user.version("agent"), "agent 1.0.0");
    commit("2.0.0");
    user.installer(&[&format!("file://{}", user.world.project.display())]).expect_code(0);
    assert_eq!(user.version("openjiuwen"), "agent 2.0.0");
}

macro_rules! for_both_installers {
    ($($story:ident)*) => {
        mod sh {
            use super::{User, World};
            $(#[test]
            fn $story() {
                super::$story(User { world: World::new(), is_in_powershell: false });
            })*
        }
        mod powershell {
            use super::{User, World};
            $(#[test]
            #[ignore = "run by scripts/interop/install.sh"]
            fn $story() {
                super::$story(User { world: World::new(), is_in_powershell: true });
            })*
        }
    };
}

for_both_installers! {
    installs_upgrades_and_uninstalls
    keeps_the_old_release_when_the_new_one_is_bad
    downloads_an_archive_and_its_hash
    leaves_other_programs_alone
    builds_a_checkout_and_a_git_url
}

#[test]
fn the_real_binary_works_once_the_advice_on_path_is_followed() {
    let user = User { world: World::new(), is_in_powershell: false };
    let archive = user.release_of(Path::new(AGENT), env!("CARGO_PKG_VERSION"));
    let said = user.installer(&[&archive]).expect_code(0).stdout;
    let provider = Provider::replying([Reply::bash("echo made > a.txt"), Reply::text("done")]);
    let session = format!("{}\nopenjiuwen run --allow bash go", said.lines().last().unwrap());
    let mut shell = user.program("sh");
    shell.envs([("OPENJIUWEN_API_BASE", &*provider.url), ("OPENJIUWEN_MODEL", "test-model")]);
    Finished::of(shell.args(["-c", &session])).expect_code(0);
    assert_eq!(user.world.read("a.txt"), "made\n");
    assert_has(&user.world.read(&format!("{PREFIX}/share/man/man1/agent.1")), ".TH AGENT");
    let completions = format!("{PREFIX}/share/zsh/site-functions/_openjiuwen");
    assert_has(&user.world.read(&completions), "#compdef openjiuwen");
}
