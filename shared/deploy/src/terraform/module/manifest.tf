resource "aws_lambda_layer_version" "configuration" {
  layer_name       = "${local.plan.manifest.layer_prefix}${local.name}"
  description      = "The deployed landfall.toml, for commands with --stack"
  filename         = "${local.build}/configuration.zip"
  source_code_hash = lookup(local.built.outputs, "configuration.zip", "")

  depends_on = [terraform_data.build]

  lifecycle {
    create_before_destroy = true
    # The hash says when it has changed. The path also changes when the module is moved.
    ignore_changes = [filename]
  }
}

locals {
  deployed_names = { for id, name in local.function_names : "${id}FunctionName" => name }

  manifest = merge(local.settings, local.deployed_names, { for id, route in local.routes : route.key => local.urls[id] }, {
    StackId          = "arn:${local.partition}:landfall:${local.region}:${local.account}:stack/${local.name}/${aws_apigatewayv2_api.this.id}"
    Tool             = local.plan.manifest.tool
    ConfigurationArn = aws_lambda_layer_version.configuration.arn
    ApiEndpoint      = aws_apigatewayv2_api.this.api_endpoint
    DomainUrl        = local.domain_url
    AlarmTopicArn    = aws_sns_topic.alarms.arn
  })
}

# Commands with --stack find everything through these.
resource "aws_ssm_parameter" "manifest" {
  for_each = local.stack.manifest

  name           = "${local.plan.manifest.prefix}${local.name}/${each.key}"
  type           = "String"
  insecure_value = jsonencode({ for key in each.value : key => local.manifest[key] })
  tags           = local.tags

  depends_on = [aws_lambda_function.this, aws_cloudwatch_event_target.this]
}
