//! The catalogue of models: embedded, parsed one vendor at a time, and refreshed only when the user asks.

use std::{fs, io::Write, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::Value;

use super::{Http, Json, Model, vendor::Vendor};
use crate::{chat::Object, config::Config};

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/data/catalog");

/// Pi's service, which has the data that the embedded catalogue was made from.
const SOURCE: &str = "https://pi.dev";

fn embedded(vendor: Vendor) -> &'static str {
    EMBEDDED.get_file(format!("{}.jsonl", vendor.id)).and_then(|file| file.contents_utf8()).unwrap_or_default()
}

/// Each version has a folder of its own, so that an old download never hides a newer binary's data.
fn downloads(config: &Config) -> PathBuf {
    config.dirs.cache.join(concat!("models-", env!("CARGO_PKG_VERSION")))
}

/// A vendor's models, or `only` that of one id, as entries of models.json. A later entry replaces an earlier one of
/// its id. Each line begins with the id, so that no other has to be parsed.
pub(super) fn rows(config: &Config, vendor: Vendor, only: Option<&str>) -> Vec<Object> {
    let fresh = fs::read_to_string(downloads(config).join(vendor.id)).unwrap_or_default();
    let start = only.map(|id| format!("{{\"id\":{}", Value::from(id))).unwrap_or_default();
    let lines = embedded(vendor).lines().chain(fresh.lines()).filter(|line| line.starts_with(&start));
    lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Downloads every vendor's models. Gives each vendor's id, with their number or with why its old list stays.
pub async fn refresh(config: &Config) -> Vec<(&'static str, Result<usize>)> {
    let http = &Http::default();
    let vendors = Vendor::all().filter(|vendor| !vendor.is_local());
    let downloads = vendors.map(|vendor| async move { (vendor.id, download(http, config, vendor).await) });
    stream::iter(Vec::from_iter(downloads)).buffered(8).collect().await
}

async fn download(http: &Http, config: &Config, vendor: Vendor) -> Result<usize> {
    let source = config.env.get("PI_CATALOG_URL").unwrap_or(SOURCE).trim_end_matches('/');
    let url = format!("{source}/api/models/providers/{}", vendor.id);
    let listing = super::http::json(http.client(config, &url)?.get(&url), Duration::from_secs(30)).await?;
    let entries = match listing.get("models").unwrap_or(&listing) {
        Value::Object(by_id) => by_id.values().collect(),
        list => Vec::from_iter(list.items()),
    };
    let known: Vec<Value> = embedded(vendor).lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let lines: Vec<_> = entries.into_iter().filter_map(|entry| vetted(entry, vendor, &known)).collect();
    ensure!(!lines.is_empty(), "the answer lists no model");

    let folder = downloads(config);
    let save = || -> Result<()> {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(lines.join("\n").as_bytes())?;
        file.persist(folder.join(vendor.id))?;
        Ok(())
    };
    save().with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(lines.len())
}

/// A downloaded entry as a line of the catalogue. It may describe a model, but where requests and keys go, and the
/// headers, which can run commands, come from an embedded model of the same API.
fn vetted(entry: &Value, vendor: Vendor, known: &[Value]) -> Option<String> {
    const DESCRIPTION: [&str; 9] =
        ["id", "name", "reasoning", "input", "cost", "contextWindow", "maxTokens", "thinkingLevelMap", "compat"];
    let model = Model::deserialize(entry).ok().filter(|model| !model.id.is_empty())?;
    let sibling = known.iter().find(|row| row["api"].filled().unwrap_or(vendor.api) == model.api)?;
    let take = |from: &Value, key: &str| Some((key.to_owned(), from.get(key)?.clone()));
    let described = DESCRIPTION.into_iter().filter_map(|key| take(entry, key));
    let row: Object =
        described.chain(["api", "baseUrl", "headers"].into_iter().filter_map(|key| take(sibling, key))).collect();
    matches!(entry["type"].text(), "" | "chat").then(|| Value::Object(row).to_string())
}
