//! The kinds of Linux machine that the sandbox meets, made for real around the agent's process.

use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::{Call, Run};
use crate::support::{Provider, World};

const NOBODY: u32 = 65534;

#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub has_namespaces: bool,
    has_landlock: bool,
    /// If the tests run as root, the agent does not.
    is_ordinary_user: bool,
}

impl Machine {
    pub const USUAL: Self =
        Self { has_namespaces: true, has_landlock: true, is_ordinary_user: false };
    /// As under Docker's default profile.
    pub const CONTAINER: Self = Self { has_namespaces: false, ..Self::USUAL };
    pub const WITHOUT_LANDLOCK: Self = Self { has_landlock: false, ..Self::USUAL };
    pub const BARE: Self = Self { has_landlock: false, ..Self::CONTAINER };
    pub const ALL: [Self; 5] = [
        Self::USUAL,
        Self { is_ordinary_user: true, ..Self::USUAL },
        Self::WITHOUT_LANDLOCK,
        Self::CONTAINER,
        Self { is_ordinary_user: true, ..Self::CONTAINER },
    ];

    /// The checks run side by side, and a failure names its machine.
    pub fn check_each(check: impl Fn(Self) + Sync) {
        std::thread::scope(|scope| {
            for machine in Self::ALL {
                let (thread, check) = (std::thread::Builder::new(), &check);
                thread
                    .name(format!("{machine:?}"))
                    .spawn_scoped(scope, move || check(machine))
                    .unwrap();
            }
        });
    }

    #[track_caller]
    pub(super) fn run(self, world: &World, flags: &[&str], calls: &[Call]) -> Run {
        Run::by(|provider| self.agent(world, provider), flags, calls)
    }

    pub fn agent(self, world: &World, provider: &Provider) -> Command {
        let mut agent = world.agent(provider);
        if self.is_ordinary_user && rustix::process::geteuid().is_root() {
            agent = as_nobody(&agent, world);
        }
        let namespaces = (!self.has_namespaces).then_some(libc::SYS_unshare);
        let landlock = (!self.has_landlock).then_some(libc::SYS_landlock_create_ruleset);
        let refused = namespaces.into_iter().chain(landlock).map(|call| (call, Vec::new()));
        let (refuse, architecture) =
            (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
        let filter = SeccompFilter::new(
            refused.collect(),
            SeccompAction::Allow,
            refuse,
            architecture.try_into().unwrap(),
        );
        let filter: BpfProgram = filter.unwrap().try_into().unwrap();
        let apply =
            move || seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error());
        // SAFETY: it makes two system calls and allocates nothing.
        unsafe { agent.pre_exec(apply) };
        agent
    }
}

fn as_nobody(agent: &Command, world: &World) -> Command {
    let owner = format!("{NOBODY}:{NOBODY}");
    assert!(
        Command::new("chown").args(["-hR", &owner]).arg(&world.root).status().unwrap().success()
    );
    // The build folder may be closed to that user, so the binary is started from inside it.
    let binary = std::fs::File::open(agent.get_program()).unwrap();
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&binary);
    let mut command = world.program(&format!("/proc/self/fd/{descriptor}"));
    command.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // SAFETY: it does nothing but keep the file open.
    unsafe { command.uid(NOBODY).gid(NOBODY).pre_exec(move || binary.metadata().map(drop)) };
    command
}
