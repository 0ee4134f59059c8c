data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  plan        = jsondecode(file("${path.module}/landfall.json"))
  environment = coalesce(var.environment, local.plan.default_environment)
  stack       = try(local.plan.environments[local.environment], local.plan.environments[local.plan.default_environment])
  name        = coalesce(var.name, local.stack.name)
  tags        = merge(local.stack.tags, var.tags)
  kms_key     = var.kms_key != null ? var.kms_key : local.stack.kms_key

  # `landfall build` records each file that it has read, and each that it has written.
  build         = "${path.module}/build"
  built         = try(jsondecode(file("${local.build}/build.json")), { inputs = { "landfall.toml" = "" }, outputs = {} })
  changed_files = [for name, hash in local.built.inputs : name if try(filesha256(can(regex("^(/|[A-Za-z]:)", name)) ? name : "${path.module}/../${name}"), "gone") != hash]
}

# Everything that holds code or configuration depends on this, so that a stale build changes none of it.
resource "terraform_data" "build" {
  lifecycle {
    precondition {
      condition     = length(local.changed_files) == 0
      error_message = "The functions were not built from ${join(" and ", local.changed_files)} as it is now. In the folder of landfall.toml, run: landfall template && landfall build"
    }
  }
}
