//! Progress bars, which are drawn only on a terminal's standard error and vanish when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// For so many bytes, or an unknown number.
pub fn bytes(message: &'static str, len: Option<u64>) -> ProgressBar {
    match len {
        Some(_) => styled(message, len, "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left"),
        None => styled(message, len, "{spinner} {msg} {bytes}"),
    }
}

/// For so many files or other things.
pub fn items(message: &'static str, len: u64) -> ProgressBar {
    styled(message, Some(len), "{msg} {wide_bar} {pos}/{len}, {eta} left")
}

/// For work that reports no progress.
pub fn spinner(message: &'static str) -> ProgressBar {
    let spinner = styled(message, None, "{spinner} {msg} {elapsed}");
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

fn styled(message: &'static str, len: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    let bar = len.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear)
}
