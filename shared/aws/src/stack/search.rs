//! Finds a stack in the region that `sam deploy` uses, or in the one that `AWS_REGION` names.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use aws_config::identity::IdentityCache;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::{Region, SdkConfig};
use aws_sdk_cloudformation::types::Stack;
use landfall_config::DEFAULT_ENVIRONMENT;
use landfall_deploy::plan::Setting;
use landfall_deploy::sam::{SamTarget, sam_target};

use super::{credentials, sam};
use crate::calls::Refusal;
use crate::manifest::Manifest;
use crate::variable;

pub struct Found {
    pub manifest: Manifest,
    /// For the stack's region.
    pub sdk: SdkConfig,
    /// That region, unless `sam` goes there without `--region`.
    pub sam_region: Option<String>,
}

/// `name` may be an ARN, which has its region.
pub async fn find(name: &str, samconfig: &Path, environment: Option<&str>, prepare: &str) -> Result<Found> {
    let (named_region, short_name) = match name.split([':', '/']).collect::<Vec<_>>()[..] {
        ["arn", _, _, region, _, _, short_name, ..] => (Some(region.to_owned()), short_name),
        _ => (None, name),
    };
    let is_name = !short_name.is_empty() && short_name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    ensure!(is_name, "{name:?} is no stack's name, which has only letters, digits and hyphens");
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
        let sam_region = sams.as_ref().is_none_or(|(sams, _)| sams != region).then(|| region.clone());
        match Manifest::read(&sdk, short_name).await {
            Ok(Some(manifest)) => found.push(Found { manifest, sdk, sam_region }),
            Ok(None) => refuse_unpublished(&sdk, name, short_name, sam_region.as_deref(), prepare).await?,
            Err(error) => {
                let denied = error.downcast_ref().is_some_and(|it: &Refusal| it.code.contains("AccessDenied"));
                let error = error.context(format!("cannot look for the stack {name:?} in {region}"));
                // A policy may close a region. After any other failure, a stack found elsewhere may be the wrong one.
                if !denied {
                    return Err(error);
                }
                failure = Some(error);
            }
        }
    }
    let id = |found: &Found| found.manifest.get(&Setting::StackId).unwrap_or_default().to_owned();
    // An ARN of another account's stack, or of a deleted one, must not lead to this one.
    found.retain(|found| name == short_name || id(found) == name);
    found.dedup_by_key(|found| id(found));
    let places: Vec<_> = regions.iter().map(|(region, origin)| format!("{region} (from {origin})")).collect();
    if let [one, other] = &found[..] {
        let [one, other] = [one, other].map(id);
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

/// Fails if CloudFormation has the stack, which then is from before manifests, or is not deployed whole.
async fn refuse_unpublished(
    sdk: &SdkConfig,
    name: &str,
    short_name: &str,
    sam_region: Option<&str>,
    prepare: &str,
) -> Result<()> {
    // Somebody who deploys with Terraform may have no right to ask.
    let Ok(Some(stack)) = describe(sdk, name).await else { return Ok(()) };
    let mut outputs = stack.outputs().iter().filter(|output| output.output_key() == Some(&Setting::Environment.key()));
    let Some(environment) = outputs.next().and_then(|output| output.output_value()) else {
        let status = stack.stack_status().map(ToString::to_string).unwrap_or_default();
        bail!(
            "the stack {name:?} is not Landfall's, or its first deploy has not succeeded. It is in the state {status}"
        );
    };
    bail!(
        "the stack {name:?} has no manifest, by which this release finds its parts. It goes on working. Deploy it \
         again, from its project: {prepare} && {}",
        sam::deploy(short_name, environment, sam_region)
    )
}

/// What CloudFormation knows of the stack with this name or ARN.
pub async fn describe(sdk: &SdkConfig, name: &str) -> Result<Option<Stack>> {
    let described = aws_sdk_cloudformation::Client::new(sdk).describe_stacks().stack_name(name).send().await?;
    Ok(described.stacks.into_iter().flatten().next())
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
