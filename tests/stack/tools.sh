# Sourced from the project's folder: puts SAM, the emulator and OpenTofu in reach, and every AWS account out of it.

# SAM and the emulator need different versions of the same packages.
tools=${LANDFALL_TOOLS:-$HOME/.cache/landfall}
for set in sam emulator; do
  python3 -m venv "$tools/$set"
  "$tools/$set/bin/pip" install --quiet --disable-pip-version-check --requirement "tests/stack/$set.txt"
done
if [[ ! -x $tools/tofu/bin/tofu ]] && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$tools/tofu" --channel conda-forge \
    opentofu=1.11 terraform-provider-aws=6.46 actionlint
fi
# conda-forge files the provider under Terraform's registry, and OpenTofu looks under its own.
if [[ -d $tools/tofu/plugins ]]; then
  cp --archive --link --no-clobber --no-target-directory "$tools"/tofu/plugins/registry.{terraform.io,opentofu.org}
fi
export PATH=$tools/sam/bin:$tools/tofu/bin:$PATH TOFU_PLUGINS=$tools/tofu/plugins

unset "${!AWS_@}"
export AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_DEFAULT_REGION=us-east-1
export SAM_CLI_TELEMETRY=0 CHECKPOINT_DISABLE=1

# A function is always built with the release profile, so that profile is given the debug settings.
build_functions_quickly() {
  export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true
  export CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16
}
