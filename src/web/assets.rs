//! The browser page's files, built into the binary.

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_bytes!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &[u8])] = embedded! {
    "activity.js" "api.js" "base.css" "cards.css" "chinese.js" "clipboard.js" "code.js"
    "commands.js" "completion.js" "composer.js" "conversation.js" "dialogs.css" "diff.js" "dock.css"
    "dom.js" "feed.js" "fold.js" "format.js" "highlight.js" "icon.svg" "icons.js" "index.html"
    "inline.js" "labels.js" "layout.css" "main.js" "markdown.js" "menu.js" "outbox.js" "pickers.js"
    "prose.css" "receipt.js" "request-cards.js" "request-queue.js" "settings.js" "sidebar.js"
    "signin.js" "slash.js" "socket.js" "surround.js" "table-row.js" "tool-card.js" "transcript.css"
    "transcript.js"
};

/// The content type and the bytes of `/` or `/assets/NAME`.
pub fn find(path: &str) -> Option<(&'static str, &'static [u8])> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix("/assets/")? };
    let (name, bytes) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((content_type, bytes))
}
