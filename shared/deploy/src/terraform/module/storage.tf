resource "aws_dynamodb_table" "this" {
  count = local.stack.adopted == null ? 1 : 0

  name                        = local.name
  billing_mode                = "PAY_PER_REQUEST"
  hash_key                    = "pk"
  range_key                   = "sk"
  deletion_protection_enabled = true
  tags                        = local.tags

  dynamic "attribute" {
    for_each = merge({ pk = "S", sk = "S", shard = "N" }, { for index in values(local.plan.indexes) : index.sort_key => "N" })
    content {
      name = attribute.key
      type = attribute.value
    }
  }

  dynamic "global_secondary_index" {
    for_each = local.plan.indexes
    iterator = index
    content {
      name               = index.key
      projection_type    = length(index.value.includes) == 0 ? "KEYS_ONLY" : "INCLUDE"
      non_key_attributes = length(index.value.includes) == 0 ? null : index.value.includes

      key_schema {
        attribute_name = "shard"
        key_type       = "HASH"
      }
      key_schema {
        attribute_name = index.value.sort_key
        key_type       = "RANGE"
      }
    }
  }

  ttl {
    attribute_name = local.plan.expiry_attribute
    enabled        = true
  }

  point_in_time_recovery {
    enabled = true
  }

  server_side_encryption {
    enabled     = true
    kms_key_arn = local.kms_key
  }

  lifecycle {
    prevent_destroy = true
  }
}

# No lifecycle rule: only the sweeper knows when a body's record is gone.
resource "aws_s3_bucket" "this" {
  count = local.stack.adopted == null ? 1 : 0

  bucket_prefix = "${lower(substr(local.name, 0, 36))}-"
  tags          = local.tags

  lifecycle {
    prevent_destroy = true
  }
}

resource "aws_s3_bucket_server_side_encryption_configuration" "this" {
  count = length(aws_s3_bucket.this)

  bucket = local.bucket

  rule {
    bucket_key_enabled = local.kms_key != null

    apply_server_side_encryption_by_default {
      sse_algorithm     = local.kms_key == null ? "AES256" : "aws:kms"
      kms_master_key_id = local.kms_key
    }
  }
}

resource "aws_s3_bucket_public_access_block" "this" {
  count = length(aws_s3_bucket.this)

  bucket                  = local.bucket
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_policy" "this" {
  bucket = local.bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny"
      Principal = "*"
      Action    = "s3:*"
      Resource  = [local.bucket_arn, "${local.bucket_arn}/*"]
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })

  # S3 refuses two changes of a bucket at once.
  depends_on = [aws_s3_bucket_public_access_block.this, aws_s3_bucket_server_side_encryption_configuration.this]
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${local.name}-${local.plan.dead_letters.id}"
  message_retention_seconds = local.plan.dead_letters.retention
  sqs_managed_sse_enabled   = local.kms_key == null ? true : null
  kms_master_key_id         = local.kms_key
  tags                      = local.tags
}

resource "aws_sqs_queue" "lane" {
  for_each = local.stack.lanes

  name                       = "${local.name}-${each.key}"
  message_retention_seconds  = each.value.retention
  visibility_timeout_seconds = each.value.visibility
  sqs_managed_sse_enabled    = local.kms_key == null ? true : null
  kms_master_key_id          = local.kms_key
  tags                       = local.tags
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letters.arn
    maxReceiveCount     = local.plan.max_receives
  })
}

# A deleted secret keeps its name for the 30 days in which it can be restored, so each gets a new one.
resource "aws_secretsmanager_secret" "this" {
  for_each = local.stack.secrets

  name_prefix = "${local.name}/${each.key}-"
  description = each.value.description
  kms_key_id  = local.kms_key
  tags        = local.tags
}

ephemeral "aws_secretsmanager_random_password" "generated" {
  for_each = local.generated_secrets

  password_length     = local.plan.generated_secret.length
  exclude_punctuation = true
  exclude_characters  = local.plan.generated_secret.excluded
}

resource "aws_secretsmanager_secret_version" "generated" {
  for_each = local.generated_secrets

  secret_id                = aws_secretsmanager_secret.this[each.key].arn
  secret_string_wo         = ephemeral.aws_secretsmanager_random_password.generated[each.key].random_password
  secret_string_wo_version = 1

  # AWS deletes a version that rotations have left with no label. An apply would then put a new one over the current.
  version_stages = ["AWSCURRENT", "landfall-first"]

  lifecycle {
    ignore_changes = [version_stages]
  }
}

locals {
  table      = local.stack.adopted == null ? aws_dynamodb_table.this[0].id : local.stack.adopted.table
  bucket     = local.stack.adopted == null ? aws_s3_bucket.this[0].id : local.stack.adopted.bucket
  bucket_arn = "arn:${local.partition}:s3:::${local.bucket}"

  generated_secrets = toset([for id, secret in local.stack.secrets : id if secret.is_generated])
  queue_names       = merge({ for id, queue in aws_sqs_queue.lane : id => queue.name }, { (local.plan.dead_letters.id) = aws_sqs_queue.dead_letters.name })

  # What a grant can name.
  arns = merge(
    {
      "@Partition" = local.partition
      "@Region"    = local.region
      "@Account"   = local.account
      "@Table"     = "arn:${local.partition}:dynamodb:${local.region}:${local.account}:table/${local.table}"
      "@Bucket"    = local.bucket_arn
      "@Manifest"  = "arn:${local.partition}:ssm:${local.region}:${local.account}:parameter${local.plan.manifest.prefix}${local.name}"
      "@Key"       = local.kms_key
    },
    { for id, queue in aws_sqs_queue.lane : "@${id}" => queue.arn },
    { for id, secret in aws_secretsmanager_secret.this : "@${id}" => secret.arn },
  )

  # What a function's variable can hold.
  settings = merge(
    {
      StackName                          = local.name
      EnvironmentName                    = local.environment
      TableName                          = local.table
      BucketName                         = local.bucket
      "${local.plan.dead_letters.id}Url" = aws_sqs_queue.dead_letters.url
    },
    { for api in aws_apigatewayv2_api.console : "ConsoleUrl" => api.api_endpoint },
    { for id, queue in aws_sqs_queue.lane : "${id}Url" => queue.url },
    { for id, secret in aws_secretsmanager_secret.this : "${id}Arn" => secret.arn },
  )
}
