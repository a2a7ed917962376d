//! A journal loses only its damaged lines, and takes new entries after any damage.

use agent::agent::History;
use agent::protocol::{Entry, Message, UserMessage};
use agent::store::{self, Detail, Header};

use crate::block_on;
use crate::home::CONFIG;

const ID: &str = "fuzz";

/// `data` is what follows the header.
pub fn check(data: &[u8]) {
    let header = store::json_lines(Some(&Header::new(ID, "", "", "")), &[]).unwrap();
    let folder = CONFIG.places.data.join("sessions");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{ID}.jsonl")), [header.as_bytes(), data].concat()).unwrap();

    let store = store::configured(&CONFIG).unwrap();
    let (loaded, mut journal) = block_on(store.open(ID)).unwrap();
    let lines = data.split(|byte| *byte == b'\n');
    let mut kept = loaded.entries.iter();
    for entry in lines.filter_map(|line| serde_json::from_slice::<Entry>(line).ok()) {
        assert!(kept.any(|kept| *kept == entry), "{entry:?} was lost");
    }
    store::transcript(&loaded, Detail::Full);
    History::from_iter(loaded.entries.clone()).open_calls();

    let next = [Entry::from(Message::User(UserMessage::from_person("next")))];
    block_on(journal.append(&next)).unwrap();
    let again = block_on(store.read(ID)).unwrap().entries;
    assert!(again.starts_with(&loaded.entries), "it loads differently the second time");
    assert!(again.ends_with(&next), "the new entry was lost");
}
