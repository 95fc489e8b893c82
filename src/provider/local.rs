//! Ollama, llama.cpp and LM Studio, which are asked what they serve.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use reqwest::Client;
use serde_json::{Value, json};

use super::{Json, Model, Models, http, models::Provider, vendor::Vendor};
use crate::chat::Object;

/// The window that Ollama and LM Studio give a model unless they are told otherwise.
const USUAL_WINDOW: u64 = 4096;

/// The variable that says where a local server is.
pub(super) fn address_variable(vendor: Vendor) -> Option<&'static str> {
    let variables = [("ollama", "OLLAMA_HOST"), ("llama.cpp", "LLAMA_BASE_URL"), ("lmstudio", "LMSTUDIO_BASE_URL")];
    variables.into_iter().find(|(id, _)| *id == vendor.id).map(|(_, name)| name)
}

pub(super) fn root_of(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches("/v1")
}

impl Models {
    /// The address that the user gave a local server, in the environment or, as Pi keeps it, in auth.json.
    fn given_address(&self, vendor: Vendor, stored: &Value) -> Option<String> {
        let name = address_variable(vendor)?;
        let given = root_of(stored[vendor.id]["env"][name].filled().or(self.config.env.get(name))?);
        let port = vendor.base_url.rsplit(':').next().unwrap_or_default();
        Some(match (given.contains("://"), given.contains(':')) {
            (true, _) => format!("{given}/v1"),
            (_, true) => format!("http://{given}/v1"),
            _ => format!("http://{given}:{port}"),
        })
    }

    pub(super) fn address(&self, vendor: Vendor, stored: &Value) -> String {
        self.given_address(vendor, stored).unwrap_or_else(|| vendor.base_url.into())
    }

    /// Asks the local servers for their models. Offline, it asks only those whose address the user gave.
    pub async fn discover(&self) {
        let stored = self.stored().unwrap_or_default();
        let wanted = |provider: &&Provider| {
            let given = provider.setting("baseUrl").is_some()
                || provider.vendor.and_then(|it| self.given_address(it, &stored)).is_some();
            provider.is_local() && (given || !self.config.env.is_on("PI_OFFLINE"))
        };
        join_all(self.providers.iter().filter(wanted).map(|provider| self.ask(provider))).await;
    }

    /// The names of the local servers that listed models when they were last asked.
    pub fn running(&self) -> Vec<&str> {
        self.providers.iter().filter(|provider| self.has_answered(provider)).map(Provider::name).collect()
    }

    fn has_answered(&self, provider: &Provider) -> bool {
        self.memory.listed.lock().get(&provider.id).is_some_and(|rows| !rows.is_empty())
    }

    /// Asks a local server about a model that was so far only assumed. Whether it answered just now.
    pub async fn verify(&self, model: &Model) -> bool {
        let Some(provider) = self.provider(&model.provider).filter(|it| it.is_local()) else { return false };
        let assumed = !self.has_answered(provider) && self.get(&model.provider, &model.id).is_none();
        assumed && self.ask(provider).await.is_ok() && self.has_answered(provider)
    }

    /// Renews the list of a provider that is a local server.
    pub(super) async fn ask(&self, provider: &Provider) -> Result<()> {
        let Some(vendor) = provider.vendor.filter(|vendor| vendor.is_local()) else { return Ok(()) };
        let usual = || self.address(vendor, &self.stored().unwrap_or_default());
        let address = provider.setting("baseUrl").map_or_else(usual, String::from);
        let url = http::parse_url(&address)?;
        let server = Server {
            client: self.memory.http.private(&self.config, &url)?,
            root: root_of(&address),
            key: self.key(&provider.id).await?.1,
        };
        let listed = match vendor.id {
            "ollama" => {
                server.ollama(self.config.env.get("OLLAMA_CONTEXT_LENGTH").and_then(|it| it.parse().ok())).await
            }
            "lmstudio" => server.lm_studio().await,
            _ => server.llama_cpp().await,
        };
        self.memory.listed.lock().insert(provider.id.clone(), listed.as_deref().unwrap_or_default().into());
        listed
            .map(drop)
            .with_context(|| format!("{} does not answer at {}", vendor.name, url.origin().ascii_serialization()))
    }
}

struct Server<'a> {
    client: Client,
    root: &'a str,
    key: String,
}

fn row(id: &str, window: u64, sees: bool, thinks: bool) -> Object {
    let input = if sees { json!(["text", "image"]) } else { json!(["text"]) };
    let fields = [("id", json!(id)), ("contextWindow", json!(window)), ("input", input), ("reasoning", json!(thinks))];
    let limit = ("maxTokens", json!(window.min(Model::default().max_tokens)));
    fields.into_iter().chain([limit]).map(|(name, value)| (name.into(), value)).collect()
}

impl Server<'_> {
    async fn fetch(&self, path: &str, body: Option<Value>) -> Result<Value> {
        let url = format!("{}{path}", self.root);
        let request = match body {
            Some(body) => self.client.post(url).header("content-type", "application/json").body(body.to_string()),
            None => self.client.get(url),
        };
        http::json(if self.key.is_empty() { request } else { request.bearer_auth(&self.key) }, Duration::from_secs(2))
            .await
    }

    /// Ollama cuts a long prompt without a word, so the window is the one that it will really use.
    async fn ollama(&self, configured: Option<u64>) -> Result<Vec<Object>> {
        let listing = self.fetch("/v1/models", None).await?;
        let running = self.fetch("/api/ps", None).await.unwrap_or_default();
        let ids: Vec<_> = listing["data"].items().iter().filter_map(|model| model["id"].filled()).collect();
        let details = join_all(ids.iter().map(|id| self.fetch("/api/show", Some(json!({ "model": id }))))).await;
        let describe = |(id, details): (&str, Result<Value>)| {
            let details = details.unwrap_or_default();
            let can = |what: &str| details["capabilities"].items().iter().any(|ability| ability == what);
            let loaded = running["models"].items().iter().find(|model| model["name"] == id);
            let set =
                details["parameters"].text().lines().find_map(|it| it.strip_prefix("num_ctx")?.trim().parse().ok());
            let info = &details["model_info"];
            let trained = info[format!("{}.context_length", info["general.architecture"].text())].as_u64();
            let local = set.or(configured).unwrap_or(USUAL_WINDOW).min(trained.unwrap_or(u64::MAX));
            let window =
                loaded.and_then(|model| model["context_length"].as_u64()).or(trained.filter(|_| id.ends_with("cloud")));
            let mut row = row(id, window.unwrap_or(local), can("vision"), can("thinking"));
            row.insert("thinkingLevelMap".into(), json!({ "off": "none", "minimal": null }));
            (!can("embedding")).then_some(row)
        };
        Ok(ids.into_iter().zip(details).filter_map(describe).collect())
    }

    async fn lm_studio(&self) -> Result<Vec<Object>> {
        let listing = self.fetch("/api/v0/models", None).await?;
        let chats = listing["data"].items().iter().filter(|model| model["type"] != "embeddings");
        let window = |model: &Value| model["loaded_context_length"].as_u64().unwrap_or(USUAL_WINDOW);
        Ok(chats.filter_map(|it| Some(row(it["id"].filled()?, window(it), it["type"] == "vlm", false))).collect())
    }

    /// One model, which `/props` describes, or a router's several.
    async fn llama_cpp(&self) -> Result<Vec<Object>> {
        let listing = self.fetch("/v1/models", None).await?;
        let props = self.fetch("/props", None).await.unwrap_or_default();
        let describe = |model: &Value| {
            let arguments = model["status"]["args"].items();
            let flag = arguments.windows(2).find(|pair| pair[0] == "--ctx-size" || pair[0] == "-c");
            let windows = [
                model["meta"]["n_ctx"].as_u64(),
                props["default_generation_settings"]["n_ctx"].as_u64(),
                flag.and_then(|pair| pair[1].text().parse().ok()),
                model["meta"]["n_ctx_train"].as_u64(),
            ];
            let window = windows.into_iter().flatten().find(|window| *window > 0).unwrap_or(32_768);
            let takes = model["architecture"]["input_modalities"].items();
            let sees = props["modalities"]["vision"] == true || takes.iter().any(|kind| kind == "image");
            Some(row(model["id"].filled()?, window, sees, props["chat_template"].text().contains("enable_thinking")))
        };
        Ok(listing["data"].items().iter().filter_map(describe).collect())
    }
}
