locals {
  consoles    = { for id, function in local.stack.functions : id => function.console if function.console != null }
  console_url = one([for api in aws_apigatewayv2_api.console : api.api_endpoint])
}

# An API of its own, so that the console shares no origin with what a source answers.
resource "aws_apigatewayv2_api" "console" {
  for_each = local.consoles

  name          = "${local.name}-console"
  protocol_type = "HTTP"
  tags          = local.tags
}

resource "aws_apigatewayv2_stage" "console" {
  for_each = local.consoles

  api_id      = aws_apigatewayv2_api.console[each.key].id
  name        = "$default"
  auto_deploy = true
  tags        = local.tags

  default_route_settings {
    throttling_rate_limit  = each.value.rate
    throttling_burst_limit = each.value.burst
  }
}

resource "aws_apigatewayv2_integration" "console" {
  for_each = local.consoles

  api_id                 = aws_apigatewayv2_api.console[each.key].id
  integration_type       = "AWS_PROXY"
  integration_uri        = aws_lambda_function.this[each.key].arn
  payload_format_version = "2.0"
}

resource "aws_apigatewayv2_route" "console" {
  for_each = local.consoles

  api_id    = aws_apigatewayv2_api.console[each.key].id
  route_key = "$default"
  target    = "integrations/${aws_apigatewayv2_integration.console[each.key].id}"
}

resource "aws_lambda_permission" "console" {
  for_each = local.consoles

  action        = "lambda:InvokeFunction"
  function_name = aws_lambda_function.this[each.key].function_name
  principal     = "apigateway.amazonaws.com"
  source_arn    = "${aws_apigatewayv2_api.console[each.key].execution_arn}/*"
}
