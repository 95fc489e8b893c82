//! The providers and their models, merged from the catalogue, local servers, scripts and the user's files.

use std::{
    cell::LazyCell,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::{Http, Json, Model, catalog, declared::Declared, select::newest_first, vendor::Vendor, wire};
use crate::{
    chat::{Object, did_you_mean},
    config::{Config, Problem, overlay, read_pair},
    registry::{Execute, Registry},
};

/// A view of the configuration and the registry at one moment. Only auth.json is read anew each time.
pub struct Models {
    pub(super) config: Arc<Config>,
    pub(super) providers: Vec<Provider>,
    pub(super) api_key: Option<String>,
    pub(super) memory: Memory,
    problems: Vec<Problem>,
}

/// What one [`Models`] hands on to the next.
#[derive(Clone, Default)]
pub struct Memory {
    /// The provider that `--api-key` is for.
    pub(super) key_owner: Arc<OnceLock<String>>,
    /// What the commands of auth.json printed.
    pub(super) printed: Arc<Mutex<HashMap<String, String>>>,
    /// What each local server last listed.
    pub(super) listed: Arc<Mutex<HashMap<String, Vec<Object>>>>,
    pub(super) http: Http,
}

impl Memory {
    pub fn http(&self) -> &Http {
        &self.http
    }
}

#[derive(Default)]
pub(super) struct Provider {
    pub id: String,
    pub vendor: Option<Vendor>,
    pub declared: Option<Declared>,
    /// A script's own wire API.
    pub stream: Option<Arc<dyn Execute>>,
    /// Made on first use. A local server's are made each time, since they come and go.
    models: OnceLock<Vec<Arc<Model>>>,
}

impl Provider {
    pub fn name(&self) -> &str {
        let declared = self.declared.as_ref().and_then(|declared| declared.name.as_deref());
        declared.or(self.vendor.map(|vendor| vendor.name)).unwrap_or(&self.id)
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.declared.as_ref()?.get(key)
    }

    pub fn is_local(&self) -> bool {
        self.vendor.is_some_and(Vendor::is_local)
    }

    /// The name of its script's wire API, by which other providers can use it too.
    fn own_api(&self) -> Option<&str> {
        self.stream.as_ref().map(|_| self.setting("api").unwrap_or(&self.id))
    }
}

impl Models {
    /// `api_key` is used once [`Self::bind_key`] has said whose it is.
    pub fn new(config: Arc<Config>, registry: &Registry, api_key: Option<String>) -> Self {
        let built_in = |vendor: Vendor| Provider { id: vendor.id.into(), vendor: Some(vendor), ..Provider::default() };
        let (files, problems) = read_pair(&config.dirs.agent, "models");
        let providers = Vendor::all().map(built_in).collect();
        let mut models = Self { config, providers, api_key, memory: Memory::default(), problems };
        for (owner, provider) in registry.each(|from| &from.providers) {
            models.declare(&provider.id, &provider.config, Path::new(owner.as_str()), provider.stream.clone());
        }
        models.declare_files(&files);
        models.problems.extend(models.stored().err());
        models
    }

    pub fn remembering(self, memory: Memory) -> Self {
        Self { memory, ..self }
    }

    /// The files whose change calls for a new `Models`.
    pub fn watched(config: &Config) -> [PathBuf; 2] {
        ["models.json", "models.toml"].map(|name| config.dirs.agent.join(name))
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    fn declare_files(&mut self, files: &Value) {
        let [json, toml] = Self::watched(&self.config);
        let file_of =
            |word: &str| if std::fs::read_to_string(&toml).is_ok_and(|it| it.contains(word)) { &toml } else { &json };
        for (key, value) in files.as_object().into_iter().flatten().filter(|(key, _)| *key != "$schema") {
            match (key.as_str(), value) {
                ("providers", Value::Object(providers)) => {
                    providers.iter().for_each(|(id, provider)| self.declare(id, provider, file_of(id), None));
                }
                ("providers", _) => self.problems.push(Problem::new(file_of(key), "providers: expected a map")),
                _ => {
                    let message = format!("unknown key \"{key}\"{}", did_you_mean(key, ["providers"]));
                    self.problems.push(Problem::new(file_of(key), message));
                }
            }
        }
    }

    fn declare(&mut self, id: &str, value: &Value, file: &Path, stream: Option<Arc<dyn Execute>>) {
        let declared = Declared::read(id, value, file, &mut self.problems);
        let at = self.providers.iter().position(|provider| provider.id == id);
        let Some(declared) = declared else {
            // It may have named a proxy, so its requests must not go to the vendor's own address in the meantime.
            self.providers.retain(|provider| provider.id != id);
            return;
        };
        if at.is_none() {
            self.providers.push(Provider { id: id.into(), ..Provider::default() });
        }
        let at = at.unwrap_or(self.providers.len() - 1);
        let provider = &mut self.providers[at];
        provider.declared.get_or_insert_default().extend(declared);
        provider.stream = stream.or(provider.stream.take());
        let provider = &self.providers[at];
        // An empty entry stands for a built-in provider's own models.
        let built_in = provider.vendor.map(|_| Object::new());
        let entries = provider.declared.iter().flat_map(|declared| &declared.models).chain(&built_in);
        let mut flaws: Vec<_> =
            entries.filter_map(|entry| flaw(&self.build(provider, &Value::Null, entry, true))).collect();
        flaws.dedup();
        self.problems.extend(flaws.into_iter().map(|flaw| Problem::new(file, format!("providers.{id}: {flaw}"))));
    }

    pub(super) fn provider(&self, id: &str) -> Option<&Provider> {
        self.providers.iter().find(|provider| provider.id.eq_ignore_ascii_case(id))
    }

    /// The script that carries a model's requests: its provider's, or that of the provider whose API it names.
    pub(super) fn script_for(&self, provider: &str, api: &str) -> Option<&Arc<dyn Execute>> {
        let lends = |other: &&Provider| other.id == provider || !wire::is_built_in(api);
        self.providers.iter().filter(|other| other.own_api() == Some(api)).find(lends)?.stream.as_ref()
    }

    pub(super) fn models_of(&self, provider: &Provider) -> Vec<Arc<Model>> {
        let all = || self.gather(provider, None);
        match provider.vendor {
            None => provider.models.get_or_init(all),
            Some(vendor) if vendor.is_local() => return all(),
            Some(_) => provider.models.get_or_init(|| newest_first(all())),
        }
        .clone()
    }

    /// A provider's models, or `only` that of one id.
    fn gather(&self, provider: &Provider, only: Option<&str>) -> Vec<Arc<Model>> {
        let known = match provider.vendor {
            Some(_) if provider.is_local() => self.memory.listed.lock().get(&provider.id).cloned(),
            vendor => vendor.map(|vendor| catalog::rows(&self.config, vendor, only)),
        };
        let declared = provider.declared.iter().flat_map(|it| &it.models).map(|entry| (entry, true));
        let entries = known.iter().flatten().map(|row| (row, false)).chain(declared);
        let entries = entries.filter(|(entry, _)| only.is_none_or(|id| entry.get("id").is_some_and(|it| it == id)));
        let stored = LazyCell::new(|| self.stored().unwrap_or_default());
        let (mut models, mut places) = (Vec::<Arc<Model>>::new(), HashMap::new());
        for model in entries.map(|(entry, is_declared)| self.build(provider, &stored, entry, is_declared)) {
            if flaw(&model).is_none() {
                match *places.entry(model.id.clone()).or_insert(models.len()) {
                    at if at < models.len() => models[at] = Arc::new(model),
                    _ => models.push(Arc::new(model)),
                }
            }
        }
        models
    }

    /// A model from its layers, lowest first: the vendor, the catalogue, the provider's declaration, the model's own
    /// declaration, and `modelOverrides`.
    fn build(&self, provider: &Provider, stored: &Value, entry: &Object, is_declared: bool) -> Model {
        let text = |key| entry.get(key).and_then(Json::filled);
        let (id, declared) = (text("id").unwrap_or_default(), provider.declared.as_ref());
        let mut shared = declared.map(|declared| declared.shared.clone()).unwrap_or_default();
        // A provider's `api` is for the models that it declares, unless a script takes over all of them.
        if !is_declared && !provider.is_local() && provider.stream.is_none() {
            shared.shift_remove("api");
        }
        let mut fields = Object::from_iter([("name".into(), id.into())]);
        if let Some(vendor) = provider.vendor {
            fields.extend([("api".into(), vendor.api.into()), ("baseUrl".into(), self.address(vendor, stored).into())]);
        }
        fields.extend(provider.own_api().map(|api| ("api".into(), api.into())));
        let host = provider.vendor.or_else(|| Vendor::at(text("baseUrl").or(provider.setting("baseUrl"))?));
        fields.extend(host.map(|vendor| ("compat".into(), vendor.compat().into())));
        let (below, above) = if is_declared { (shared, entry.clone()) } else { (entry.clone(), shared) };
        for layer in [below, above].into_iter().chain(declared.and_then(|it| it.model_overrides.get(id)).cloned()) {
            overlay(&mut fields, layer);
        }
        // Each layer was checked by itself, and valid layers merge into a valid whole.
        let model = Model::deserialize(Value::Object(fields)).unwrap_or_default();
        let deployment =
            (provider.id == "azure" || model.api == wire::AZURE).then(|| self.deployment(provider, stored, id));
        let scripted = self.script_for(&provider.id, &model.api).is_some();
        Model { id: id.into(), provider: provider.id.clone(), deployment: deployment.flatten(), scripted, ..model }
    }

    fn deployment(&self, provider: &Provider, stored: &Value, id: &str) -> Option<String> {
        let pairs = self.variables(provider, stored).get("AZURE_OPENAI_DEPLOYMENT_NAME_MAP")?.split(',');
        pairs
            .filter_map(|pair| pair.split_once('='))
            .find(|(from, _)| from.trim() == id)
            .map(|(_, to)| to.trim().into())
    }

    /// A model that is listed.
    pub fn get(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.gather(self.provider(provider)?, Some(id)).pop()
    }

    /// As [`Self::get`], but an id that is not listed is taken to be a plain model of that provider.
    pub fn assume(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.get(provider, id).or_else(|| {
            let entry = Object::from_iter([("id".into(), id.into())]);
            let model = self.build(self.provider(provider)?, &self.stored().unwrap_or_default(), &entry, true);
            flaw(&model).is_none().then(|| Arc::new(model))
        })
    }

    /// As [`Self::assume`], after asking the provider for its models if it is a local server.
    pub async fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        if self.get(provider, id).is_none() {
            // A server that is down is reported by the first request to it.
            let _ = self.ask(self.provider(provider)?).await;
        }
        self.assume(provider, id)
    }

    /// The model that a session was using, if it has credentials. A built-in provider may have more than it lists;
    /// of such a model, only the session knows whether it `thinks`.
    pub fn recall(&self, provider: &str, id: &str, thinks: bool) -> Option<Arc<Model>> {
        let unlisted = || {
            let model = self.provider(provider)?.vendor.and(self.assume(provider, id))?;
            Some(Arc::new(Model { reasoning: model.reasoning || thinks, ..Model::clone(&model) }))
        };
        self.get(provider, id).or_else(unlisted).filter(|model| self.has_credentials(model))
    }

    /// The models whose providers have credentials, or need none.
    pub fn available(&self) -> Vec<Arc<Model>> {
        self.ready().into_iter().flat_map(|provider| self.models_of(provider)).collect()
    }
}

/// Why a model cannot be used.
fn flaw(model: &Model) -> Option<String> {
    match wire::of(model) {
        Err(_) if model.api.is_empty() => Some("\"api\" is missing".into()),
        Err(error) => Some(error.to_string()),
        Ok(_) if model.scripted => None,
        Ok(_) if model.base_url.is_empty() => Some("\"baseUrl\" is missing".into()),
        Ok(_) if ["http://", "https://", "$", "{"].iter().any(|start| model.base_url.starts_with(start)) => None,
        Ok(_) => Some("\"baseUrl\" must start with http:// or https://".into()),
    }
}
