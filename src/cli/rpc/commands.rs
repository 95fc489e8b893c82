//! Each RPC command, as a call on the agent.

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use strum::VariantNames;
use tokio::task::spawn_blocking;

use super::views;
use crate::{
    agent::{Agent, Deliver, Disposition, Input, Source},
    chat::{Image, Object, ThinkingLevel, did_you_mean},
    config::QueueMode,
    registry::Scope,
    session::export,
    tools,
};

/// The `data` of a response, if it has any.
pub type Data = Option<Box<RawValue>>;

#[derive(Deserialize, VariantNames)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
#[strum(serialize_all = "snake_case")]
pub enum Command {
    Prompt { message: String, images: Option<Vec<Image>>, streaming_behavior: Option<Deliver> },
    Steer { message: String, images: Option<Vec<Image>> },
    FollowUp { message: String, images: Option<Vec<Image>> },
    Abort {},
    ClearQueue {},
    SetSteeringMode { mode: QueueMode },
    SetFollowUpMode { mode: QueueMode },

    GetState {},
    GetMessages {},
    GetCommands {},

    SetModel { provider: String, model_id: String },
    CycleModel {},
    GetAvailableModels {},
    SetThinkingLevel { level: ThinkingLevel },
    CycleThinkingLevel {},
    GetAvailableThinkingLevels {},
    SetAutoRetry { enabled: bool },
    AbortRetry {},

    GetContext { message: Option<String> },
    EditContext(Object),
    Compact { custom_instructions: Option<String> },
    PreviewCompaction { custom_instructions: Option<String> },
    AcceptCompaction { compaction: Value },
    SetAutoCompaction { enabled: bool },

    Bash { command: String, exclude_from_context: Option<bool> },
    AbortBash {},

    NewSession { parent_session: Option<String> },
    SwitchSession { session_path: String },
    Fork { entry_id: String },
    Clone {},
    SetSessionName { name: String },
    GetSessionStats {},
    GetForkMessages {},
    GetEntries { since: Option<String> },
    GetTree {},
    GetLastAssistantText {},
    ExportHtml { output_path: Option<String> },
}

pub fn data(value: impl Serialize) -> Result<Data> {
    Ok(Some(serde_json::value::to_raw_value(&value)?))
}

pub fn starts_a_run(data: Option<&RawValue>) -> bool {
    data.is_some_and(|data| data.get() == r#"{"disposition":"started"}"#)
}

impl Command {
    /// Unknown fields are passed over, as a client may be written for a later Pi.
    pub fn read(record: Value) -> Result<Self> {
        let name = record["type"].as_str().context("a command needs a \"type\"")?.to_owned();
        let known = Self::VARIANTS.iter().copied();
        ensure!(Self::VARIANTS.contains(&name.as_str()), "Unknown command: {name}{}", did_you_mean(&name, known));
        // With the name on the outside, an error can say which field it is about.
        let tagged = Value::Object(Object::from_iter([(name, record)]));
        serde_path_to_error::deserialize(tagged).map_err(|error| anyhow!("{error}"))
    }

    /// Whether later commands are meant for what this one leads to.
    pub fn is_change(&self) -> bool {
        use Command::*;
        matches!(
            self,
            NewSession { .. } | SwitchSession { .. } | Fork { .. } | Clone {} | SetModel { .. } | EditContext(_)
        )
    }

    /// Whether it must not wait for such a change.
    pub fn is_urgent(&self) -> bool {
        matches!(self, Self::Abort {} | Self::AbortBash {} | Self::AbortRetry {})
    }

    pub async fn run(self, agent: &Agent, id: Option<Value>) -> Result<Data> {
        let scope = &Scope::default();
        let path = |typed: &str| {
            let dirs = &agent.config().dirs;
            dirs.expand(typed, &dirs.cwd)
        };
        match self {
            Self::Prompt { message, images, streaming_behavior: deliver } => {
                return taken(agent.prompt(Input { deliver, ..input(agent, message, images)? }).await?);
            }
            Self::Steer { message, images } => {
                return taken(agent.enqueue(input(agent, message, images)?, Deliver::Steer).await?);
            }
            Self::FollowUp { message, images } => {
                return taken(agent.enqueue(input(agent, message, images)?, Deliver::FollowUp).await?);
            }
            Self::Abort {} => {
                agent.abort();
                agent.idle().await;
            }
            Self::ClearQueue {} => return data(agent.clear_queue()),
            Self::SetSteeringMode { mode } => agent.set_setting("steeringMode", json!(mode), false)?,
            Self::SetFollowUpMode { mode } => agent.set_setting("followUpMode", json!(mode), false)?,

            Self::GetState {} => return data(agent.state()),
            Self::GetMessages {} => return views::messages(agent),
            Self::GetCommands {} => return views::commands(agent),

            Self::SetModel { provider, model_id } => {
                let models = agent.models();
                let model = models.find(&provider, &model_id).await.filter(|model| models.has_credentials(model));
                let model = model.with_context(|| format!("Model not found: {provider}/{model_id}"))?;
                agent.set_model(model.clone(), None);
                return data(model);
            }
            Self::CycleModel {} => {
                let show = |model| json!({ "model": model, "thinkingLevel": agent.thinking(), "isScoped": agent.favourites().1 });
                return data(agent.cycle_model(true).map(show));
            }
            Self::GetAvailableModels {} => return data(json!({ "models": agent.models().available() })),
            Self::SetThinkingLevel { level } => drop(agent.set_thinking(level)),
            Self::CycleThinkingLevel {} => return data(agent.cycle_thinking().map(|level| json!({ "level": level }))),
            Self::GetAvailableThinkingLevels {} => {
                let levels = agent.model().map_or_else(|| json!([ThinkingLevel::Off]), |model| json!(model.levels()));
                return data(json!({ "levels": levels }));
            }
            Self::SetAutoRetry { enabled } => agent.set_setting("retry.enabled", enabled.into(), false)?,
            Self::AbortRetry {} => agent.abort_retry(),

            Self::GetContext { message } => {
                let input = message.map(|text| Input { source: Source::Rpc, ..text.into() });
                return data(agent.inspect(input, scope).await?);
            }
            Self::EditContext(mut fields) => {
                // `id` names the command, so the section goes by another name here.
                match fields.remove("section") {
                    Some(section) => drop(fields.insert("id".into(), section)),
                    None => ensure!(fields.get("op").is_none_or(|op| op == "undo"), "missing field `section`"),
                }
                agent.edit_context(serde_json::from_value(fields.into())?, scope).await?;
            }
            Self::Compact { custom_instructions } => return data(agent.compact(custom_instructions, scope).await?),
            Self::PreviewCompaction { custom_instructions } => {
                return data(agent.preview_compaction(custom_instructions, scope).await?);
            }
            Self::AcceptCompaction { compaction } => {
                return data(agent.accept_compaction(serde_json::from_value(compaction)?, scope).await?);
            }
            Self::SetAutoCompaction { enabled } => agent.set_setting("compaction.enabled", enabled.into(), false)?,

            Self::Bash { command, exclude_from_context } => {
                let mut ran = json!(agent.bash(&command, exclude_from_context.unwrap_or(false), id).await?);
                if let Some(fields) = ran.as_object_mut() {
                    fields.retain(|name, _| !["command", "excludeFromContext", "timestamp"].contains(&name.as_str()));
                }
                return data(ran);
            }
            Self::AbortBash {} => agent.abort_bash(),

            Self::NewSession { parent_session } => {
                return data(agent.new_session(parent_session.as_deref().map(path), scope).await?);
            }
            Self::SwitchSession { session_path } => {
                return data(agent.switch_session(&path(&session_path), scope).await?);
            }
            Self::Fork { entry_id } => return data(agent.fork(Some(&entry_id), scope).await?),
            Self::Clone {} => return data(agent.fork(None, scope).await?),
            Self::SetSessionName { name } if name.trim().is_empty() => bail!("the name is empty"),
            Self::SetSessionName { name } => agent.set_name(&name),
            Self::GetSessionStats {} => return views::stats(agent).await,
            Self::GetForkMessages {} => return views::fork_messages(agent),
            Self::GetEntries { since } => return views::entries(agent, since.as_deref()),
            Self::GetTree {} => return views::tree(agent),
            Self::GetLastAssistantText {} => return views::last_answer(agent),
            Self::ExportHtml { output_path } => {
                let (snapshot, target) = (agent.session().snapshot(), path(output_path.as_deref().unwrap_or(".")));
                let written = spawn_blocking(move || export::write(&snapshot, Some(&target))).await??;
                return data(json!({ "path": written.to_string_lossy() }));
            }
        }
        Ok(None)
    }
}

fn input(agent: &Agent, text: String, images: Option<Vec<Image>>) -> Result<Input> {
    let resize = agent.config().settings.images.auto_resize;
    // An image that a vendor refuses would stay in the history and spoil every later request.
    let check = |(index, image): (usize, Image)| {
        let loaded =
            STANDARD.decode(image.data).map_err(Into::into).and_then(|bytes| tools::image::load(&bytes, resize));
        loaded
            .and_then(|image| image.context("it is no PNG, JPEG, GIF or WebP"))
            .with_context(|| format!("images[{index}]"))
    };
    let images = images.into_iter().flatten().enumerate().map(check).collect::<Result<_>>()?;
    Ok(Input { text, images, source: Source::Rpc, ..Input::default() })
}

fn taken(disposition: Disposition) -> Result<Data> {
    data(json!({ "disposition": disposition }))
}
