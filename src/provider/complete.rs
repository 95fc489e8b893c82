//! One request outside an agent's loop: repaired, encoded, sent, and sent again after a passing failure.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Call, Encoder, Http, Models, Outcome, Progress, Repair, Request};
use crate::{
    chat::{Delta, Message},
    registry::Scope,
};

pub enum Step {
    Delta(Delta),
    /// The attempt failed, and what it streamed is void. The next follows after `delay`.
    Retry {
        attempt: u32,
        delay: Duration,
        error: String,
    },
    /// That wait is over.
    Resumed,
}

impl Models {
    /// The last attempt's outcome. The request's messages need not have been repaired.
    pub async fn complete(
        &self,
        http: &Http,
        mut request: Request,
        cancel: &CancellationToken,
        scope: &Scope,
        on: &mut (dyn FnMut(Step) + Send),
    ) -> Result<Outcome> {
        let (settings, mut history) = (&self.config.settings, std::mem::take(&mut request.messages));
        let (mut repair, mut encoder, mut attempt) = (Repair::default(), Encoder::default(), 0);
        loop {
            request.model = request.model.as_allowed(&history);
            let repaired = repair.run(&request.model, settings.images.block_images, &history);
            request.messages = repaired.into_iter().map(|it| it.message).collect();
            let (body, scope) = (encoder.encode(&request, &self.config)?, scope.nested()?);
            let call =
                Call { request: &request, body, headers: vec![], cancel: cancel.clone(), scope, raw_events: false };
            let mut relay = |progress| {
                if let Progress::Delta(delta, _) = progress {
                    on(Step::Delta(delta));
                }
            };
            let outcome = self.send(http, call, &mut relay).await;
            attempt += 1;
            let Some(delay) = outcome.failure.as_ref().and_then(|it| it.retry_delay(attempt, settings)) else {
                return Ok(outcome);
            };
            on(Step::Retry { attempt, delay, error: outcome.message.error_message.clone().unwrap_or_default() });
            // The next attempt reads in it what the vendor objected to.
            history.push(Arc::new(Message::Assistant(outcome.message)));
            if cancel.run_until_cancelled(tokio::time::sleep(delay)).await.is_some() {
                on(Step::Resumed);
            }
        }
    }
}
