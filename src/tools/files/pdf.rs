//! A PDF's text, by way of Poppler's `pdftotext`.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncReadExt;

use crate::os::process::{Child, Launch, Launcher};
use crate::text;

const MAX_PAGES: u32 = 20;
const MAX_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(60);

/// `pages` is like `3` or `1-5`.
pub async fn text_of(launcher: &Launcher, path: &Path, pages: Option<&str>) -> Result<String> {
    let (first, last) = pages.map_or(Ok((1, MAX_PAGES)), parse_range)?;
    let program = which::which("pdftotext").ok();
    let program =
        program.context("reading a PDF needs pdftotext. The user can install poppler-utils.")?;
    let mut launch = Launch::new(program, path.parent().unwrap_or(path));
    // One page more than is shown tells whether there are more.
    let flags = format!("-q -layout -enc UTF-8 -f {first} -l {}", last + 1);
    launch.arguments =
        flags.split(' ').chain([&*path.to_string_lossy(), "-"]).map(String::from).collect();
    let Child { mut process, stdout, .. } = launcher.spawn(launch).await?;
    let converting = async {
        let mut bytes = Vec::new();
        stdout.take(4 << 20).read_to_end(&mut bytes).await?;
        let code = process.wait().await?;
        ensure!(code != 99, "the PDF has no page {first}.");
        ensure!(
            !bytes.is_empty(),
            "pdftotext cannot read it. It may be damaged or need a password."
        );
        Ok(bytes)
    };
    let converted = tokio::time::timeout(PATIENCE, converting).await.ok();
    let bytes =
        converted.with_context(|| format!("pdftotext took over {} s.", PATIENCE.as_secs()))??;
    paginate(&String::from_utf8_lossy(&bytes), first, last)
}

fn parse_range(pages: &str) -> Result<(u32, u32)> {
    let (first, last) = pages.split_once('-').unwrap_or((pages, pages));
    let number =
        |text: &str| text.trim().parse::<u16>().ok().filter(|number| *number > 0).map(u32::from);
    let range = number(first).zip(number(last)).filter(|(first, last)| first <= last);
    let (first, last) = range.context("write pages like \"3\" or \"1-5\".")?;
    Ok((first, last.min(first + MAX_PAGES - 1)))
}

fn paginate(converted: &str, first: u32, last: u32) -> Result<String> {
    let mut shown = String::new();
    for (number, page) in (first..).zip(converted.split_terminator('\x0c')) {
        if number > last || (number > first && shown.len() + page.len() > MAX_BYTES) {
            write!(
                shown,
                "[More follows. Go on with pages=\"{number}-{}\".]",
                number + MAX_PAGES - 1
            )?;
            break;
        }
        let is_cut = page.trim_end().len() > MAX_BYTES;
        let page = match page.trim_end() {
            "" => "[No text. It may be a scan: render it with pdftoppm and use image_ocr.]",
            page => text::head(page, MAX_BYTES),
        };
        writeln!(shown, "[Page {number}]\n{page}")?;
        if is_cut {
            writeln!(shown, "[The page is cut at {} KiB.]", MAX_BYTES >> 10)?;
        }
    }
    Ok(shown)
}
