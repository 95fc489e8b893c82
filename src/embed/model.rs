//! A model with no agent around it.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::{Event, Options};
use crate::{
    chat::{Assistant, Message, ThinkingLevel, ToolSpec, text_of},
    context::estimate,
    provider::{self, Http, Models, Step},
    registry::{Registry, Scope},
};

/// Any model of the catalogue, of `models.json` or of a local server, behind one interface. No script is loaded, no
/// tool is run and nothing is stored. Clones share their connections.
#[derive(Clone)]
pub struct Model {
    models: Arc<Models>,
    http: Http,
    model: Arc<provider::Model>,
    thinking: ThinkingLevel,
    /// Lets a vendor route this handle's requests to one cache.
    affinity: String,
}

/// What a [`Model`] is asked. The messages may come from any other model: they are made valid for this one.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The system prompt.
    pub system: String,
    /// The conversation so far, oldest first.
    pub messages: Vec<Message>,
    /// The tools that the answer may call. Running them, and adding their results, is the caller's part.
    pub tools: Vec<ToolSpec>,
    /// A limit on the answer, below the model's own.
    pub max_tokens: Option<u64>,
}

impl<T: Into<String>> From<T> for Request {
    /// One message from the user.
    fn from(text: T) -> Self {
        Self { messages: vec![Message::user(text)], ..Self::default() }
    }
}

impl Model {
    /// The model that the options name, or else the user's usual one. It thinks only if the options say so.
    pub async fn find(options: Options) -> Result<Self> {
        let choice = &options.setup.model;
        let models = Arc::new(Models::new(options.config()?, &Registry::default(), choice.api_key.clone()));
        let (model, suffix) = match &choice.model {
            Some(pattern) => models.resolve(None, Some(pattern)).await?,
            None => (models.initial().await?, None),
        };
        models.bind_key(&model);
        let thinking = model.clamp(choice.thinking.or(suffix).unwrap_or_default());
        Ok(Self { models, http: Http::default(), model, thinking, affinity: uuid::Uuid::now_v7().to_string() })
    }

    /// Its name, as `provider/id`.
    pub fn name(&self) -> String {
        self.model.key()
    }

    /// How many tokens a request and its answer may have together.
    pub fn context_window(&self) -> u64 {
        self.model.context_window
    }

    /// The text of the answer to one message.
    pub async fn ask(&self, text: impl Into<String>) -> Result<String> {
        Ok(text_of(&self.complete(&text.into().into(), |_| {}).await?.content).into())
    }

    /// Streams an answer to `on`, as [`Event::Delta`] and [`Event::Retry`], and gives the whole of it. One that the
    /// length limit cut off says so in its stop reason; any other failure is an error. Drop the future to abort.
    pub async fn complete(&self, request: &Request, mut on: impl FnMut(Event) + Send) -> Result<Assistant> {
        let request = provider::Request {
            model: self.model.clone(),
            thinking: self.thinking,
            system: request.system.clone(),
            tools: request.tools.iter().cloned().map(Arc::new).collect(),
            messages: request.messages.iter().cloned().map(Arc::new).collect(),
            session_id: self.affinity.clone(),
            max_tokens: request.max_tokens,
            input_tokens: estimate::text(&request.system) + request.messages.iter().map(estimate::message).sum::<u64>(),
        };
        let mut relay = |step| match step {
            Step::Delta(delta) => on(Event::Delta(delta)),
            Step::Retry { delay, error, .. } => on(Event::Retry { delay, error }),
            Step::Resumed => {}
        };
        let (never, scope) = (CancellationToken::new(), Scope::default());
        let outcome = self.models.complete(&self.http, request, &never, &scope, &mut relay).await?;
        match outcome.failure {
            None => Ok(outcome.message),
            Some(_) => bail!(outcome.message.error_message.unwrap_or("the request failed".into())),
        }
    }
}
