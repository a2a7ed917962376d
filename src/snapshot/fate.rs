/// What an undo or a redo did with a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    Restored,
    Merged,
    Removed,
    LeftAlone {
        why: String,
        /// Nothing that the user could do would change it.
        for_good: bool,
    },
}
