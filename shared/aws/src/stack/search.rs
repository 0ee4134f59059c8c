//! Finds a stack in the region that `sam deploy` uses, or in the one that `AWS_REGION` names.

use std::path::Path;

use anyhow::{Context, Result, bail};
use aws_config::identity::IdentityCache;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::{Region, SdkConfig};
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::Stack;
use landfall_config::DEFAULT_ENVIRONMENT;
use landfall_deploy::sam::{SamTarget, sam_target};

use super::credentials;
use crate::variable;

pub struct Found {
    pub stack: Stack,
    /// For the stack's region.
    pub sdk: SdkConfig,
    /// Whether `sam` goes to that region without `--region`.
    pub is_sams_region: bool,
}

/// `name` may be an ARN, which has its region.
pub async fn find(name: &str, samconfig: &Path, environment: Option<&str>) -> Result<Found> {
    let (named_region, short_name) = match name.split([':', '/']).collect::<Vec<_>>()[..] {
        ["arn", _, _, region, _, _, short_name, ..] => (Some(region.to_owned()), short_name),
        _ => (None, name),
    };
    let target = read_target(samconfig, short_name, environment)?;
    // The file is shared, and a colleague's profile may have another name.
    let profile = target.profile.filter(|_| variable("AWS_PROFILE").is_none());
    let sams = sams_region(target.region, profile.as_deref()).await;
    let mut regions: Vec<_> = match named_region {
        Some(region) => vec![(region, "its ARN")],
        None => sams.clone().into_iter().chain(variable("AWS_REGION").map(|name| (name, "AWS_REGION"))).collect(),
    };
    regions.dedup_by(|a, b| a.0 == b.0);

    let Some((first, _)) = regions.first() else {
        bail!("no AWS region is set; put region in samconfig.toml, or set AWS_DEFAULT_REGION or AWS_PROFILE")
    };
    let sdk = crate::operator_config(first, profile.as_deref()).await;
    let source = sdk.credentials_provider().context("the SDK has no source of credentials")?;
    let credentials = credentials::load(source, profile.as_deref()).await?;
    let sdk = sdk.into_builder().credentials_provider(credentials).identity_cache(IdentityCache::no_cache()).build();

    let (mut found, mut failure) = (Vec::new(), None);
    for (region, _) in &regions {
        let sdk = sdk.to_builder().region(Region::new(region.clone())).build();
        let is_sams_region = sams.as_ref().is_some_and(|(sams, _)| sams == region);
        match aws_sdk_cloudformation::Client::new(&sdk).describe_stacks().stack_name(name).send().await {
            Ok(output) => found.extend(output.stacks.into_iter().flatten().next().map(|stack| Found {
                stack,
                sdk,
                is_sams_region,
            })),
            Err(error) if error.code() == Some("ValidationError") => {}
            Err(error) => {
                let denied = error.code() == Some("AccessDenied");
                let error =
                    anyhow::Error::new(error).context(format!("cannot look for the stack {name:?} in {region}"));
                // A policy may close a region. After any other failure, a stack found elsewhere may be the wrong one.
                if !denied {
                    return Err(error);
                }
                failure = Some(error);
            }
        }
    }
    found.dedup_by(|a, b| a.stack.stack_id == b.stack.stack_id);
    let places: Vec<_> = regions.iter().map(|(region, origin)| format!("{region} (from {origin})")).collect();
    if let [one, other] = &found[..] {
        let [one, other] = [one, other].map(|found| found.stack.stack_id().unwrap_or_default());
        bail!(
            "there is a stack {name:?} in both {}; choose with --stack {one} or --stack {other}",
            places.join(" and ")
        );
    }
    match (found.pop(), failure) {
        (Some(found), _) => Ok(found),
        (None, Some(error)) => Err(error),
        (None, None) => {
            bail!("there is no stack {name:?} in {}; check its name, the region and the account", places.join(" or "))
        }
    }
}

fn read_target(path: &Path, stack: &str, environment: Option<&str>) -> Result<SamTarget> {
    if !path.exists() {
        return Ok(SamTarget::default());
    }
    let read =
        || anyhow::Ok(sam_target(&std::fs::read_to_string(path)?, stack, environment.unwrap_or(DEFAULT_ENVIRONMENT))?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The region and where it came from. `sam` does not read `AWS_REGION`.
async fn sams_region(configured: Option<String>, profile: Option<&str>) -> Option<(String, &'static str)> {
    let named = [(configured, "samconfig.toml"), (variable("AWS_DEFAULT_REGION"), "AWS_DEFAULT_REGION")];
    if let Some(found) = named.into_iter().find_map(|(region, origin)| Some((region?, origin))) {
        return Some(found);
    }
    let mut provider = ProfileFileRegionProvider::builder();
    if let Some(profile) = profile {
        provider = provider.profile_name(profile);
    }
    Some((ProvideRegion::region(&provider.build()).await?.to_string(), "your AWS profile"))
}
