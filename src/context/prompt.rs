//! The system prompt and the tools: gathered, laid out by scripts, then edited by the user.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Edits, Ingredients, Kind, Section, estimate, sources::Source};
use crate::{
    chat::{Owner, ToolSpec},
    registry::{Dispatch, EventKind, Payload, Text, Tool, field},
};

/// What stays the same from one request to the next.
#[derive(Clone, Default)]
pub struct Prompt {
    /// Those of the system prompt in order, then the tools. Some are switched off.
    pub sections: Vec<Section>,
    pub tools: Vec<Arc<ToolSpec>>,
}

/// A `before_agent_start` handler's system prompt, which holds for one run.
#[derive(Clone)]
pub struct Override {
    pub owner: Owner,
    pub given: String,
    pub returned: String,
}

impl Prompt {
    pub async fn build(from: &Ingredients) -> Self {
        let declared: Vec<&Tool> = from.tools.iter().filter(|tool| from.edits.off(&tool_id(tool)).is_none()).collect();
        let mut sections = gather(from, &declared).await;
        let mut dropped = Vec::new();
        for handler in from.hooks.handlers(EventKind::Assemble) {
            let names: Vec<_> = declared.iter().map(|tool| &tool.spec.name).collect();
            let event = json!({ "sections": sections, "tools": names, "cwd": from.cwd });
            let read = |keys: &mut _| {
                let returned = field::<Vec<Value>>(keys, "sections")?;
                returned.map(|returned| lay_out(&sections, &returned, &handler.owner, &from.edits)).transpose()
            };
            if let Some(Some(laid_out)) = from.hooks.ask(handler, EventKind::Assemble, event.into(), read).await {
                let old = std::mem::replace(&mut sections, laid_out);
                for mut section in old.into_iter().filter(|old| sections.iter().all(|new| new.id != old.id)) {
                    section.switch_off(format!("left out by {}", handler.owner.name()));
                    dropped.push(section);
                }
            }
        }
        from.overrides.iter().for_each(|change| change.apply(&mut sections, &from.edits));
        from.edits.apply(&mut sections);
        dropped.retain(|old| sections.iter().all(|new| new.id != old.id));
        sections.append(&mut dropped);

        let mut tools = Vec::new();
        for tool in &from.tools {
            let (section, spec) = declare(tool, &from.edits);
            tools.extend(section.enabled.then_some(spec));
            sections.push(section);
        }
        Self { sections, tools }
    }

    /// The sections that the system prompt consists of.
    pub(super) fn system_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|it| it.enabled && it.kind.in_system_prompt() && !it.text.is_empty())
    }

    pub fn system(&self) -> String {
        self.system_sections().map(|section| section.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }

    pub fn tokens(&self) -> u64 {
        self.sections.iter().filter(|section| section.enabled).map(|section| section.tokens).sum()
    }
}

fn tool_id(tool: &Tool) -> String {
    format!("tool:{}", tool.spec.name)
}

fn declare(tool: &Tool, edits: &Edits) -> (Section, Arc<ToolSpec>) {
    let id = tool_id(tool);
    let edited = edits.text(&id).map(|text| Arc::new(ToolSpec { description: text.into(), ..(*tool.spec).clone() }));
    let spec = edited.clone().unwrap_or_else(|| tool.spec.clone());
    let mut section = Section::new(id, Kind::Tool, &tool.owner, serde_json::to_string(&spec).unwrap_or_default());
    section.tokens = estimate::tool(&spec);
    section.note = edited.map(|_| "edited".into());
    edits.switch(&mut section);
    (section, spec)
}

/// A file of instructions, as the model gets it.
pub fn instructions(file: &Source) -> String {
    format!("Instructions from {}:\n\n{}", file.owner, file.text.trim())
}

async fn gather(from: &Ingredients, tools: &[&Tool]) -> Vec<Section> {
    let sources = &from.sources;
    let mut sections = Vec::new();
    sections.extend(sources.system.iter().map(|it| Section::new("preamble", Kind::System, &it.owner, it.text.trim())));
    for tool in tools.iter().filter(|tool| !tool.guidelines.is_empty()) {
        let name = &tool.spec.name;
        let rules: Vec<_> = tool.guidelines.iter().map(|rule| format!("{name}: {rule}")).collect();
        sections.push(Section::new(format!("guidelines:{name}"), Kind::Guidelines, &tool.owner, rules.join("\n")));
    }
    for source in sources.append.iter().chain(&from.brief) {
        sections.push(Section::new(
            format!("append:{}", source.owner),
            Kind::Append,
            &source.owner,
            source.text.trim(),
        ));
    }
    for file in &sources.files {
        sections.push(Section::new(format!("file:{}", file.owner), Kind::File, &file.owner, instructions(file)));
    }
    for skill in sources.skills.iter().filter(|skill| !skill.hidden) {
        let (path, name) = (&skill.path, &skill.name);
        let is_in_path = path.with_extension("").iter().any(|part| part == name.as_str());
        let name = if is_in_path { String::new() } else { format!(" ({name})") };
        let text = format!("{}{name}: {}", path.display(), skill.description);
        sections.push(Section::new(format!("skill:{}", skill.name), Kind::Skill, &Owner::file(&skill.path), text));
    }
    for (owner, section) in from.hooks.registry.each(|it| &it.sections) {
        let id = Section::script_id(owner, &section.id);
        if let Some(text) = script_text(&from.hooks, owner, &section.text).await {
            sections.push(Section::new(id, Kind::Script, owner, text));
        }
    }
    distinguish(&mut sections);
    sections
}

async fn script_text(hooks: &Dispatch, owner: &Owner, text: &Text) -> Option<String> {
    let compute = match text {
        Text::Fixed(text) => return Some(text.clone()),
        Text::Computed(compute) => compute,
    };
    let event = Payload::from(json!({ "preview": hooks.scope.preview.is_some() }));
    let value = hooks.invoke(compute.as_ref(), event).await;
    let text = value.and_then(|value| serde_json::from_value(value).context("a section's function returns text"));
    text.inspect_err(|error| hooks.failed(owner, "context.add", error)).ok()?
}

/// Numbers the ids that repeat, as those of two scripts with one name may.
fn distinguish(sections: &mut [Section]) {
    let mut seen = std::collections::HashMap::new();
    for section in sections {
        let count = *seen.entry(section.id.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            section.id += &format!("#{count}");
        }
    }
}

/// The sections that an `assemble` handler returned, with what it added or changed charged to it.
fn lay_out(given: &[Section], returned: &[Value], by: &Owner, edits: &Edits) -> Result<Vec<Section>> {
    let by_id: std::collections::HashMap<_, _> = given.iter().map(|section| (section.id.as_str(), section)).collect();
    let mut sections = Vec::new();
    for (index, value) in returned.iter().enumerate().filter(|(_, value)| value["enabled"] != false) {
        let (id, text) = (value["id"].as_str(), value["text"].as_str());
        let id = id.with_context(|| format!("section {} has no id", index + 1))?;
        ensure!(text.is_some() || by_id.contains_key(id), "the new section \"{id}\" has no text");
        sections.push(match by_id.get(id) {
            Some(&known) => {
                let mut section = known.clone();
                match text.filter(|text| *text != known.text) {
                    Some(text) if known.owner == *by => section.set_text(text.into()),
                    Some(text) => section.amend(by, text.into(), edits),
                    None => {}
                }
                section
            }
            // The layout's own sections, such as `preamble`, keep their plain ids.
            None if EventKind::Assemble.is_default_script(by) => {
                Section::new(id, Kind::Script, by, text.unwrap_or_default())
            }
            None => Section::new(Section::script_id(by, id), Kind::Script, by, text.unwrap_or_default()),
        });
    }
    distinguish(&mut sections);
    Ok(sections)
}

impl Override {
    /// Text put around the prompt becomes sections around the others, which stay live. Any other text replaces them.
    fn apply(&self, sections: &mut Vec<Section>, edits: &Edits) {
        let section = |id, text: &str| {
            Section::new(Section::script_id(&self.owner, id), Kind::Script, &self.owner, text.trim_matches('\n'))
        };
        match self.returned.split_once(&self.given).filter(|_| !self.given.is_empty()) {
            Some((before, after)) => {
                sections.splice(..0, (!before.trim().is_empty()).then(|| section("systemPrompt.before", before)));
                sections.extend((!after.trim().is_empty()).then(|| section("systemPrompt", after)));
            }
            None => {
                let whole = section("systemPrompt", &self.returned);
                if edits.off(&whole.id).is_none() {
                    sections.iter_mut().for_each(|it| it.switch_off(format!("replaced by {}", self.owner.name())));
                }
                sections.push(whole);
            }
        }
        distinguish(sections);
    }
}
