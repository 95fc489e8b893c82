//! What a script keeps, and what it can know of its surroundings.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::{
    Area,
    fs::{follow_links, shown},
    text::sha256,
};
use crate::{
    chat::{Object, Owner},
    config::{self, Config, Kind},
    registry::Payload,
    script::{Cx, Value},
};

pub const AREA: Area = Area {
    title: "Data",
    doc: "`state` and `store` are each script's own, and hold copies of anything that has a JSON form. Setting nothing \
          removes a key.",
    functions: functions! {
        /// A value that lasts until exit, through reloads; or else `fallback`.
        "state.get"("key": "string", "fallback?": "any") -> "any" = now, get_state;
        /// Keeps a value until exit.
        "state.set"("key": "string", "value?": "any") = now writes, set_state;
        /// A value that is kept on disk; or else `fallback`.
        "store.get"("key": "string", "fallback?": "any") -> "any" = now, get_stored;
        /// Keeps a value on disk, for every session and folder. Only that key changes, whatever other processes store.
        "store.set"("key": "string", "value?": "any") = waits writes, set_stored;
        /// A setting by its dotted key, or all of them; or else `fallback`. A script's own go under `scripts.NAME`.
        "settings"("key?": "string", "fallback?": "any") -> "any" = now, settings;
        /// The working folder.
        "cwd"() -> "string" = now, |cx: &Cx| Ok(shown(&cx.agent.config().dirs.cwd));
        /// A variable of the environment. An empty one counts as unset.
        "env"("name": "string") -> "string?"
            = now, |cx: &Cx, name: String| Ok(cx.agent.config().env.get(&name).map(String::from));
        /// Where things are.
        "paths"() -> "pi.Paths" = now, paths;
        /// The program's version.
        "version"() -> "string" = now, |_| Ok(env!("CARGO_PKG_VERSION"));
    },
    types: types! {
        Open "pi.Paths" {
            "script": "string" => "This script's file, or `builtin:NAME`.",
            "home": "string",
            "agent": "string" => "The user's configuration: `~/.pi/agent`.",
            "repository?": "string" => "The top folder of the Git repository.",
            "state": "string" => "The program's folder under `XDG_STATE_HOME`; likewise the next two.",
            "cache": "string",
            "data": "string",
            "store": "string" => "The folder of `pi.store`.",
            "layers": "string[]" => "The configuration in use: the user's, then each trusted `.pi`, outermost first.",
            "config": "string[]"
                => "Each file and folder that decides what runs, existing or not. Guards protect these.",
        };
    },
};

fn or(found: Option<Json>, fallback: Value) -> Value {
    found.filter(|found| !found.is_null()).map_or(fallback, Value::from)
}

fn put(values: &mut Object, key: String, value: Json) {
    if value.is_null() {
        values.shift_remove(&key)
    } else {
        values.insert(key, value)
    };
}

#[derive(Default)]
struct States(Mutex<HashMap<Owner, Object>>);

fn get_state(cx: &Cx, key: String, fallback: Value) -> Result<Value> {
    let found = cx.shared.get::<States>().0.lock().get(&cx.owner).and_then(|own| own.get(&key).cloned());
    Ok(or(found, fallback))
}

fn set_state(cx: &Cx, key: String, value: Json) -> Result<()> {
    put(cx.shared.get::<States>().0.lock().entry(cx.owner.clone()).or_default(), key, value);
    Ok(())
}

fn store_folder(config: &Config) -> PathBuf {
    config.dirs.data.join("store")
}

/// A bundled script and its ejected copy share a file, and a package keeps its own through updates. Projects' scripts
/// of one name do not share.
fn store_file(cx: &Cx) -> PathBuf {
    let (config, name) = (cx.agent.config(), cx.owner.name());
    let package = config.packages().iter().find(|it| it.root.as_ref().is_some_and(|root| cx.path.starts_with(root)));
    let mark = |source: &str| format!("{name}-{}.json", &sha256(source.as_bytes())[..12]);
    store_folder(&config).join(match package {
        Some(package) => mark(&package.entry.source),
        None if cx.owner.is_builtin() || cx.path.starts_with(&config.dirs.agent) => format!("{name}.json"),
        None => mark(cx.owner.as_str()),
    })
}

fn get_stored(cx: &Cx, key: String, fallback: Value) -> Result<Value> {
    let file = store_file(cx);
    let stored = file.exists().then(|| config::read_document(&file)).transpose().map_err(|it| anyhow!("{it}"))?;
    Ok(or(stored.and_then(|mut stored| stored.get_mut(&key).map(Json::take)), fallback))
}

async fn set_stored(cx: Cx, key: String, value: Json) -> Result<()> {
    let file = store_file(&cx);
    let change = |stored: &mut Object| {
        put(stored, key, value);
        Ok(())
    };
    tokio::task::spawn_blocking(move || config::update_private_json(&file, change)).await?
}

fn settings(cx: &Cx, key: Option<String>, fallback: Value) -> Result<Value> {
    let all = json!(cx.agent.config().settings);
    let found = key.iter().flat_map(|key| key.split('.')).try_fold(&all, |table, name| table.get(name));
    Ok(or(found.cloned(), fallback))
}

fn paths(cx: &Cx) -> Result<Payload> {
    let config = cx.agent.config();
    let dirs = &config.dirs;
    let known = json!({
        "script": shown(&cx.path), "home": shown(&dirs.home), "agent": shown(&dirs.agent),
        "repository": config.repository().map(shown),
        "state": shown(&dirs.state), "cache": shown(&dirs.cache), "data": shown(&dirs.data),
        "store": shown(&store_folder(&config)),
        "layers": config.layers.iter().map(|layer| shown(&layer.dir)).collect::<Json>(),
    });
    // This one takes a search of the disk, and few callers read it.
    Ok(Payload::from(known).with_lazy("config", move || deciding(&config).iter().map(|it| shown(it)).collect()))
}

/// All that decides what runs, as it is reached and where its links lead. None lies within another.
fn deciding(config: &Config) -> Vec<PathBuf> {
    let (dirs, scripts) = (&config.dirs, config.resources(Kind::Extensions));
    let top = config.repository().unwrap_or(&dirs.cwd);
    let projects = dirs.cwd.ancestors().take_while(|folder| folder.starts_with(top)).map(|folder| folder.join(".pi"));
    let mut paths: BTreeSet<_> = projects.chain([dirs.agent.clone(), dirs.data.clone()]).collect();
    // In a dotfiles folder, each of these may be a link of its own.
    let inside = |layer: &Path| ["lua", "mcp.json", "agents"].map(|name| layer.join(name));
    paths.extend(config.layers.iter().flat_map(|layer| inside(&layer.dir)));
    paths.extend(config.watched().into_iter().filter(|path| !path.ends_with(".agents/skills")));
    paths.extend(config.packages().iter().filter_map(|package| package.root.clone()));
    paths.extend(scripts.found.into_iter().map(|script| script.path).chain(scripts.watched));
    paths.retain(|path| path.is_absolute());
    paths.extend(paths.iter().flat_map(|path| follow_links(path)).collect::<Vec<_>>());
    let mut paths = Vec::from_iter(paths);
    paths.dedup_by(|path, above| path.starts_with(above));
    paths
}
