//! The download caches that a sandboxed command may fill. The programs and configuration that lie
//! beside them are left out, since they would later run outside the sandbox.

use std::path::{Path, PathBuf};

use crate::config::Environment;
use crate::os::files::real_path;

/// The programs that use a cache, and where it is: below the home folder or a variable's folder.
const CACHES: &[(&[&str], &str)] = &[
    (&["cargo"], "$CARGO_HOME/registry"),
    (&["cargo"], "$CARGO_HOME/git"),
    (&[], "$CARGO_HOME/.package-cache"),
    (&[], "$CARGO_HOME/.package-cache-mutate"),
    (&["npm", "npx"], ".npm"),
    (&["yarn"], "$XDG_CACHE_HOME/yarn"),
    (&[], ".yarn/berry/cache"),
    (&["pnpm"], "$XDG_CACHE_HOME/pnpm"),
    (&[], ".local/share/pnpm/store"),
    (&[], "Library/pnpm/store"),
    (&[], "$XDG_CACHE_HOME/node-gyp"),
    (&["bun"], ".bun/install/cache"),
    (&["deno"], "$XDG_CACHE_HOME/deno"),
    (&["pip", "pip3"], "$XDG_CACHE_HOME/pip"),
    (&["uv", "uvx"], ".cache/uv"),
    (&["poetry"], "$XDG_CACHE_HOME/pypoetry"),
    (&["go"], "$XDG_CACHE_HOME/go-build"),
    (&["go"], "$GOPATH/pkg/mod"),
    (&["go"], "$GOPATH/pkg/sumdb"),
    (&["mvn", "mvnw"], ".m2/repository"),
    (&["gradle", "gradlew"], ".gradle/caches"),
    (&["composer"], "$XDG_CACHE_HOME/composer"),
    (&["dotnet"], ".nuget/packages"),
    (&["zig"], ".cache/zig"),
    (&[], "$XDG_CACHE_HOME/ccache"),
];

pub struct Cache {
    pub programs: &'static [&'static str],
    pub path: PathBuf,
}

pub fn all(home: &Path, environment: &Environment) -> Vec<Cache> {
    let cache = |&(programs, written): &(&'static [&str], &str)| Cache {
        programs,
        path: real_path(&locate(written, home, environment)),
    };
    CACHES.iter().map(cache).collect()
}

/// `written` is relative to the home folder, or starts with a variable that may move it.
pub fn locate(written: &str, home: &Path, environment: &Environment) -> PathBuf {
    let Some((variable, rest)) = written.strip_prefix('$').and_then(|w| w.split_once('/')) else {
        return home.join(written);
    };
    let usual = match variable {
        "CARGO_HOME" => ".cargo",
        "GOPATH" => "go",
        "XDG_CONFIG_HOME" => ".config",
        _ => crate::os::CACHE_FOLDER,
    };
    home.join(environment.get(variable).unwrap_or(usual)).join(rest)
}
