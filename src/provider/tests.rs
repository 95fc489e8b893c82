//! What cannot be seen from outside: that the caches of repair and encoding change no byte.

use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use futures_util::{FutureExt, stream};
use serde_json::json;

use super::{Encoder, Model, Repair, Request, answer::Answer, frames, send::apply, wire};
use crate::{
    chat::{Assistant, Message, ThinkingLevel},
    config::{Config, Env, Flags},
};

pub const APIS: [&str; 6] = [
    "openai-completions",
    "mistral-conversations",
    "openai-responses",
    "anthropic-messages",
    "google-generative-ai",
    wire::BEDROCK,
];

pub fn model(api: &str) -> Arc<Model> {
    serde_json::from_value(json!({ "id": "claude-4", "api": api, "input": ["text", "image"] })).unwrap()
}

pub fn request(model: &Arc<Model>, repair: &mut Repair, history: &[Arc<Message>]) -> Request {
    Request {
        messages: repair.run(model, false, history).into_iter().map(|it| it.message).collect(),
        model: model.clone(),
        thinking: ThinkingLevel::Off,
        system: "Be brief.".into(),
        tools: Vec::new(),
        session_id: String::new(),
        max_tokens: None,
        input_tokens: 0,
    }
}

/// The answer that a response's body makes when it arrives in these chunks, with nothing in it left to chance.
pub fn answer<'a>(api: &str, chunks: impl Iterator<Item = &'a [u8]> + Send) -> Assistant {
    fastrand::seed(1);
    let (request, mut on) = (request(&model(api), &mut Repair::default(), &[]), drop);
    let (wire, mut answer) = (wire::of(&request.model).unwrap(), Answer::new(&request, &mut on));
    let body = stream::iter(chunks.map(|chunk| Ok(Bytes::copy_from_slice(chunk))));
    let mut sink = |name: &str, data| apply(wire, name, data, None, &mut answer);
    let result = match api {
        wire::BEDROCK => frames::read_aws(body, &mut sink).now_or_never(),
        _ => frames::read_sse(body, &mut sink).now_or_never(),
    };
    Assistant { timestamp: 0, ..answer.finish(result.unwrap()).message }
}

fn message(rng: &mut Rng, model: &Model) -> Arc<Message> {
    let id = |rng: &mut Rng| rng.choice(["a", "b", "", "c|fc_d", "é"]);
    let text = json!({ "type": "text", "text": rng.choice(["", "so", "and so"]) });
    let image = json!({ "type": "image", "data": "", "mimeType": "image/png" });
    let thought = json!({ "type": "thinking", "thinking": "hm", "thinkingSignature": "signed" });
    let calls = [(); 2].map(|()| json!({ "type": "toolCall", "id": id(rng), "name": "read", "arguments": {} }));
    let answer = [vec![thought, text.clone()], calls[..rng.usize(..=2)].to_vec()].concat();
    let errors = ["no", "invalid_encrypted_content", "Could not process image"];
    let mut message = match rng.u8(..8) {
        0..2 => json!({ "role": "user", "content": [text, image] }),
        2..5 => json!({ "role": "toolResult", "toolCallId": id(rng), "content": [image], "isError": rng.bool() }),
        5..7 => json!({ "role": "assistant", "content": answer }),
        _ => {
            json!({ "role": "assistant", "stopReason": "error", "errorMessage": rng.choice(errors) })
        }
    };
    (message["api"], message["model"]) = (json!(model.api), json!(model.id));
    serde_json::from_value(message).unwrap()
}

#[test]
fn a_history_that_grows_shrinks_and_changes_models_is_encoded_as_it_would_be_from_nothing() {
    let home = tempfile::tempdir().unwrap();
    let env = Env::from_iter([("HOME".to_owned(), home.path().display().to_string())]);
    let config = Config::load(env, Flags { cwd: Some(home.path().into()), ..Flags::default() }).unwrap();
    let models = APIS.map(model);

    let (mut rng, mut caches, mut history, mut model) = (Rng::with_seed(8), Default::default(), Vec::new(), &models[0]);
    for step in 0..2000 {
        match rng.u8(..20) {
            0 => model = rng.choice(&models).unwrap(),
            1 => history.truncate(rng.usize(..=history.len())),
            2 => drop(history.drain(..rng.usize(..=history.len()))),
            3 => history.insert(rng.usize(..=history.len()), message(&mut rng, model)),
            _ => history.push(message(&mut rng, model)),
        }
        let encode = |(repair, encoder): &mut (Repair, Encoder)| {
            let request = request(model, repair, &history);
            String::from_utf8(encoder.encode(&request, &config).unwrap().to_vec()).unwrap()
        };
        let body = encode(&mut caches);
        assert_eq!(body, encode(&mut Default::default()), "step {step}");
        assert!(body.parse::<serde_json::Value>().is_ok(), "step {step}: {body}");
    }
}
