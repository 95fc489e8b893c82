//! Web addresses that can be clicked (OSC 8), even where they wrap. Only an address that is written out becomes a
//! link, so none leads anywhere but where it says.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    num::NonZeroU16,
    sync::LazyLock,
};

use ratatui::buffer::{Cell, CellDiffOption};
use regex::Regex;

use crate::config::Config;

/// Printable ASCII, with brackets only in pairs, and without the punctuation of the sentence around it.
pub static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let plain = r#"[!-~&&[^()<>\[\]"`]]"#;
    let pattern = format!(r"https?://(?:{plain}|\({plain}*\))*(?:[0-9A-Za-z/=_#%&+~-]|\({plain}*\))");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Terminals refuse longer ones.
const LONGEST: usize = 2000;

pub fn are_shown(config: &Config) -> bool {
    let env = |name| config.env.get(name).unwrap_or_default();
    config.settings.terminal.hyperlinks.get().unwrap_or_else(|| match env("PI_HYPERLINKS") {
        "1" => true,
        "0" => false,
        _ if !env("TMUX").is_empty() || env("TERM").starts_with("screen") => false,
        _ => {
            ["kitty", "ghostty", "foot", "alacritty", "wezterm"].iter().any(|name| env("TERM").contains(name))
                || matches!(env("TERM_PROGRAM"), "iTerm.app" | "WezTerm" | "ghostty" | "vscode")
                || ["VTE_VERSION", "WT_SESSION"].into_iter().any(|name| !env(name).is_empty())
        }
    })
}

/// Each cell opens and closes the link, because any one of them may be redrawn alone. The id joins them.
pub fn attach(cell: &mut Cell, address: &str) {
    if address.len() <= LONGEST {
        let id = BuildHasherDefault::<DefaultHasher>::default().hash_one(address) as u32;
        let symbol = format!("\x1b]8;id={id:x};{address}\x1b\\{}\x1b]8;;\x1b\\", cell.symbol());
        cell.set_symbol(&symbol).set_diff_option(CellDiffOption::ForcedWidth(NonZeroU16::MIN));
    }
}
