//! Installing, the release archive, completions and the man page.

mod installers;
mod manual;
mod package;
