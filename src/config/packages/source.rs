//! Where a package comes from.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::config::Dirs;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// `range` is a version, a range or a tag.
    Npm { name: String, range: Option<String> },
    /// `place` is `host/path`, the same however the address is spelt.
    Git { url: String, place: String, reference: Option<String> },
    /// An archive as `npm pack` makes it.
    Tarball(PathBuf),
    /// A folder or a single script, used where it lies.
    Local(PathBuf),
}

const GIT_SCHEMES: [&str; 5] = ["https://", "http://", "ssh://", "git://", "file://"];

impl Source {
    /// A relative path starts at `base`. Nothing that passes can be taken for an option by git or npm.
    pub fn parse(text: &str, base: &Path, dirs: &Dirs) -> Result<Self> {
        let text = text.trim();
        ensure!(!text.is_empty() && !text.contains(char::is_control), "{text:?} is not a package's source");
        if text.starts_with("git@") || GIT_SCHEMES.iter().any(|scheme| text.starts_with(scheme)) {
            return git(text, base, dirs);
        } else if let Some(address) = text.strip_prefix("git:").or_else(|| text.strip_prefix("git+")) {
            return git(address, base, dirs);
        }
        let spec = text.strip_prefix("npm:");
        if text.ends_with(".tgz") || text.ends_with(".tar.gz") {
            let path = spec.unwrap_or(text);
            return Ok(Self::Tarball(dirs.expand(path.split_once("file:").map_or(path, |(_, path)| path), base)));
        }
        let Some(spec) = spec else { return Ok(Self::Local(dirs.expand(text, base))) };
        let (name, range) = split_version(spec);
        ensure!(
            is_registry_name(name) && range.is_none_or(is_registry_range),
            "{text} is not of the form npm:NAME or npm:NAME@VERSION"
        );
        Ok(Self::Npm { name: name.into(), range: range.map(Into::into) })
    }

    /// What two declarations of one package have in common.
    pub fn identity(&self) -> String {
        match self {
            Self::Npm { name, .. } => format!("npm:{name}"),
            Self::Git { place, .. } => format!("git:{place}"),
            Self::Tarball(path) | Self::Local(path) => {
                path.canonicalize().as_ref().unwrap_or(path).display().to_string()
            }
        }
    }

    /// How to declare what was `typed`, with `spell` writing any path of this machine's.
    pub fn declaration(&self, typed: &str, spell: impl Fn(&Path) -> String) -> String {
        match self {
            Self::Tarball(path) | Self::Local(path) => spell(path),
            Self::Git { url, reference, .. } if url.starts_with('/') => {
                let pin = reference.as_ref().map(|reference| format!("@{reference}"));
                format!("git:{}{}", spell(Path::new(url)), pin.unwrap_or_default())
            }
            _ => typed.trim().into(),
        }
    }
}

/// Splits at the first `@` that does not begin a name, as a scope's does.
fn split_version(text: &str) -> (&str, Option<&str>) {
    let at = text.match_indices('@').map(|(at, _)| at).find(|at| *at > 0 && !text[..*at].ends_with('/'));
    at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}

pub(super) fn is_registry_name(name: &str) -> bool {
    let word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric())
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
    };
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => word(scope) && word(name),
        None => word(name),
    }
}

/// npm also takes folders and repositories here, and builds them by running their code.
pub(super) fn is_registry_range(range: &str) -> bool {
    !range.is_empty() && !range.starts_with('.') && !range.contains([':', '/', '\\', '@'])
}

fn git(address: &str, base: &Path, dirs: &Dirs) -> Result<Source> {
    let is_local = address.starts_with(['/', '.', '~']);
    // The path begins after the host, before which an `@` belongs to a user's name.
    let host_start = address.find("://").map_or(0, |at| at + "://".len());
    let host_ends = if host_start > 0 { &['/'][..] } else { &['/', ':'] };
    let path_start = if is_local { 0 } else { address[host_start..].find(host_ends).map_or(0, |at| host_start + at) };
    let (head, tail) = address.split_at(path_start);
    let (path, reference) = tail.split_once('#').map_or_else(|| split_version(tail), |(path, at)| (path, Some(at)));
    let host = head[host_start.min(path_start)..].rsplit('@').next().unwrap_or_default();
    let name = path.trim_matches(['/', ':']).trim_end_matches(".git");
    ensure!(
        (is_local || path_start > 0 && !name.is_empty() && !path.starts_with("::"))
            && !address.starts_with('-')
            && reference.is_none_or(|reference| !reference.is_empty() && !reference.starts_with('-')),
        "{address} is not of the form HOST/PATH or HOST/PATH@REF, nor the address of a repository"
    );
    let (url, place) = if is_local {
        let path = dirs.expand(path, base).display().to_string();
        (path.clone(), path)
    } else if host_start > 0 || path.starts_with(':') {
        (format!("{head}{path}"), format!("{}/{name}", host.to_lowercase()))
    } else if host.contains('.') || host == "localhost" {
        (format!("https://{head}{path}"), format!("{}/{name}", host.to_lowercase()))
    } else {
        (format!("https://github.com/{head}{path}"), format!("github.com/{head}/{name}"))
    };
    Ok(Source::Git { url, place, reference: reference.map(Into::into) })
}
