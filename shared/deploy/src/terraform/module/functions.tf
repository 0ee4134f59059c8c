locals {
  # Lambda allows 64 characters.
  function_names = {
    for id in keys(local.stack.functions) : id =>
    length("${local.name}-${id}") <= 64 ? "${local.name}-${id}" : "${substr("${local.name}-${id}", 0, 55)}-${substr(sha1(id), 0, 8)}"
  }

  statements = {
    for id, function in local.stack.functions : id => [
      for grant in concat(function.grants, [for grant in [local.plan.key_grant] : grant if local.kms_key != null]) : merge(
        {
          Effect = "Allow"
          Action = grant.actions
          Resource = [
            for pieces in grant.resources : join("", [
              for piece in pieces :
              piece == "@Logs" ? aws_cloudwatch_log_group.this[id].arn : startswith(piece, "@") ? local.arns[piece] : piece
            ])
          ]
        },
        {
          for condition in [merge(
            { for keys in [grant.partition_keys] : "ForAllValues:StringLike" => { "dynamodb:LeadingKeys" = keys } if length(keys) > 0 },
            { for names in [grant.via_services] : "StringEquals" => { "kms:ViaService" = formatlist("%s.${local.region}.amazonaws.com", names) } if length(names) > 0 },
            { for only in [grant.via_function_url] : "Bool" => { "lambda:InvokedViaFunctionUrl" = "true" } if only },
          )] : "Condition" => condition if length(condition) > 0
        },
      )
    ]
  }

  mappings = merge([
    for id, function in local.stack.functions : { for queue, most in function.queues : queue => { function = id, most = most } }
  ]...)
  schedules = { for id, function in local.stack.functions : id => function.schedule if function.schedule != null }
}

resource "aws_cloudwatch_log_group" "this" {
  for_each = local.stack.functions

  name              = "/aws/lambda/${local.function_names[each.key]}"
  retention_in_days = var.log_retention_days
  tags              = local.tags
}

resource "aws_iam_role" "this" {
  for_each = local.stack.functions

  # A role's name must be unique across regions.
  name_prefix          = "${substr(local.function_names[each.key], 0, 37)}-"
  permissions_boundary = var.permissions_boundary != null ? var.permissions_boundary : local.stack.permissions_boundary
  tags                 = local.tags
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy" "this" {
  for_each = local.stack.functions

  name   = each.value.binary
  role   = aws_iam_role.this[each.key].id
  policy = jsonencode({ Version = "2012-10-17", Statement = local.statements[each.key] })

  depends_on = [terraform_data.build]
}

resource "aws_lambda_function" "this" {
  for_each = local.stack.functions

  function_name                  = local.function_names[each.key]
  role                           = aws_iam_role.this[each.key].arn
  runtime                        = "provided.al2023"
  handler                        = "bootstrap"
  architectures                  = [local.stack.architecture]
  filename                       = "${local.build}/${each.value.binary}-${local.stack.architecture}.zip"
  source_code_hash               = lookup(local.built.outputs, "${each.value.binary}-${local.stack.architecture}.zip", "")
  memory_size                    = each.value.memory
  timeout                        = each.value.timeout
  reserved_concurrent_executions = coalesce(each.value.reserved_concurrency, -1)
  tags                           = local.tags

  environment {
    variables = merge(each.value.variables.texts, { for name, key in each.value.variables.settings : name => local.settings[key] })
  }

  # Lambda's own three lines for each invocation would be a third of the log. It still reports one that fails.
  logging_config {
    log_format            = "JSON"
    application_log_level = "INFO"
    system_log_level      = "WARN"
    log_group             = aws_cloudwatch_log_group.this[each.key].name
  }

  dynamic "vpc_config" {
    for_each = each.value.vpc[*]
    content {
      subnet_ids         = vpc_config.value.subnets
      security_group_ids = vpc_config.value.security_groups
    }
  }

  depends_on = [aws_iam_role_policy.this, aws_secretsmanager_secret_version.generated]
}

# The processor queues its own retries, and Lambda would cut that chain after about 16.
resource "aws_lambda_function_recursion_config" "this" {
  for_each = toset([for mapping in values(local.mappings) : mapping.function])

  function_name  = aws_lambda_function.this[each.key].function_name
  recursive_loop = "Allow"
}

resource "aws_lambda_event_source_mapping" "this" {
  for_each = local.mappings

  function_name           = aws_lambda_function.this[each.value.function].function_name
  event_source_arn        = aws_sqs_queue.lane[each.key].arn
  batch_size              = local.plan.batch_size
  function_response_types = ["ReportBatchItemFailures"]
  tags                    = local.tags

  scaling_config {
    maximum_concurrency = each.value.most
  }
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each = local.schedules

  name                = local.function_names[each.key]
  schedule_expression = each.value
  tags                = local.tags
}

resource "aws_lambda_permission" "schedule" {
  for_each = local.schedules

  action        = "lambda:InvokeFunction"
  function_name = aws_lambda_function.this[each.key].function_name
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.this[each.key].arn
}

resource "aws_cloudwatch_event_target" "this" {
  for_each = local.schedules

  rule = aws_cloudwatch_event_rule.this[each.key].name
  arn  = aws_lambda_function.this[each.key].arn

  depends_on = [aws_lambda_permission.schedule]
}
