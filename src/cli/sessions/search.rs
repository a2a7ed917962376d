//! `agent sessions search`.

use std::io::Write;

use anyhow::Result;
use jiff::tz::TimeZone;

use super::{note, write_row};
use crate::store::{Search, Store};

const EXCERPTS: usize = 3;

pub async fn run(store: &dyn Store, wanted: &str, out: &mut impl Write) -> Result<()> {
    let search = Search::new(wanted)?;
    let (zone, mut found_any) = (TimeZone::system(), false);
    for summary in store.list().await? {
        let read = store.read(&summary.header.id).await;
        let Ok(conversation) = read.inspect_err(|error| note(&format!("warning: {error:#}")))
        else {
            continue;
        };
        let excerpts: Vec<_> = search.excerpts(&conversation).take(EXCERPTS).collect();
        if !excerpts.is_empty() {
            found_any = true;
            write_row(&summary, &zone, out)?;
            excerpts.iter().try_for_each(|excerpt| writeln!(out, "    {excerpt}"))?;
        }
    }
    if !found_any {
        note("No conversation mentions that.");
    }
    Ok(())
}
