//! An empty home folder with a project in it. `run.sh` removes it.

use std::sync::{Arc, LazyLock};

use agent::config::{Config, Overrides, Places};

pub static CONFIG: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let home = tempfile::tempdir().unwrap().keep();
    let project = home.join("project");
    std::fs::create_dir(&project).unwrap();
    let places = Places::new(home, &project).unwrap();
    Arc::new(Config::load(places, Default::default(), &Overrides::default()).unwrap())
});
