//! AWS: the region, credentials from variables or a profile, and Signature Version 4.

use std::{collections::HashMap, time::SystemTime};

use anyhow::{Context, Result};
use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use serde_json::Value;

use super::{
    Body, Json, Model,
    secret::{Secrets, Variables},
};
use crate::config::{Dirs, read_text};

/// A default profile alone does not count: having used the AWS CLI is no wish to be billed for Bedrock.
pub(super) fn is_configured(variables: Variables) -> bool {
    variables.get("AWS_PROFILE").or(variables.get("AWS_ACCESS_KEY_ID")).is_some()
}

fn profile_name(variables: Variables<'_>) -> &str {
    variables.get("AWS_PROFILE").unwrap_or("default")
}

/// The settings of the chosen profile; those of the credentials file lie over those of the config file.
fn profile(variables: Variables, dirs: &Dirs) -> HashMap<String, String> {
    let mut settings = HashMap::new();
    for (variable, usual) in
        [("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")]
    {
        let text = read_text(&dirs.expand(variables.get(variable).unwrap_or(usual), &dirs.cwd)).unwrap_or_default();
        let mut inside = false;
        for line in text.lines().map(str::trim) {
            if let Some((section, _)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                inside = section.trim().trim_start_matches("profile ").trim() == profile_name(variables);
            } else if let Some((name, value)) = line.split_once('=').filter(|_| inside) {
                settings.insert(name.trim().to_lowercase(), value.trim().into());
            }
        }
    }
    settings
}

/// That of the model's ARN, of its address, of the variables or of the profile; else one that serves its prefix.
pub(super) fn region(model: &Model, variables: Variables, dirs: &Dirs) -> String {
    let of_arn = model.id.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
    let of_host = model.base_url.split_once("bedrock-runtime.").and_then(|(_, rest)| rest.split('.').next());
    let named = [of_arn, of_host, variables.get("AWS_REGION"), variables.get("AWS_DEFAULT_REGION")];
    let named = named.into_iter().flatten().find(|region| super::wire::is_plain(region, 32)).map(String::from);
    let usual = if model.id.starts_with("eu.") { "eu-central-1" } else { "us-east-1" };
    named.or_else(|| profile(variables, dirs).remove("region")).unwrap_or_else(|| usual.into())
}

/// An access key, its secret and a session token, which may be empty.
async fn keys(variables: Variables<'_>, dirs: &Dirs) -> Result<[String; 3]> {
    const NAMES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    if variables.get(NAMES[0]).is_some() {
        variables.require(NAMES[1])?;
        return Ok(NAMES.map(|name| variables.get(name).unwrap_or_default().into()));
    }
    let (mut settings, name) = (profile(variables, dirs), profile_name(variables));
    if settings.contains_key("aws_secret_access_key") {
        return Ok(NAMES.map(|name| settings.remove(&name.to_lowercase()).unwrap_or_default()));
    }
    let process = settings.remove("credential_process").with_context(|| {
        let advice = "`aws configure export-credentials` gives keys for SSO and roles";
        format!("The AWS profile \"{name}\" has no keys and no credential_process; {advice}")
    })?;
    let printed = variables.resolve(&format!("!{process}")).await.with_context(|| format!("AWS profile \"{name}\""))?;
    let given: Value = serde_json::from_str(&printed).context("credential_process did not print JSON")?;
    Ok(["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| given[name].text().into()))
}

/// The headers that sign a POST of `body` to `url`.
pub(super) async fn signature(
    (url, body): (&str, &Body),
    region: &str,
    variables: Variables<'_>,
    dirs: &Dirs,
    secrets: &mut Secrets,
) -> Result<Vec<(String, String)>> {
    let [id, secret, token] = keys(variables, dirs).await?;
    [&id, &secret, &token].into_iter().for_each(|key| secrets.add(key));
    let identity = Credentials::new(id, secret, Some(token).filter(|token| !token.is_empty()), None, "pi").into();
    let params = SigningParams::builder().identity(&identity).region(region).name("bedrock").time(SystemTime::now());
    let params = params.settings(SigningSettings::default()).build()?.into();
    let bytes = body.to_vec();
    let request = SignableRequest::new("POST", url, std::iter::empty(), SignableBody::Bytes(&bytes))?;
    let (instructions, _) = sign(request, &params)?.into_parts();
    Ok(instructions.headers().map(|(name, value)| (name.into(), value.into())).collect())
}
