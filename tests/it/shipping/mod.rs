//! Installing, the release archive, completions and the man page.

mod first_run;
mod installers;
mod manual;
mod package;
