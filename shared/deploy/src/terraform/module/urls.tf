locals {
  routes            = { for id, function in local.stack.functions : id => function.route if function.route != null }
  has_function_urls = coalesce(local.stack.function_urls, !contains(local.plan.regions_without_urls, local.region))

  api_urls = { for id, route in local.routes : id => "${aws_apigatewayv2_api.this.api_endpoint}${route.path}" }
  urls     = merge(local.api_urls, { for id, url in aws_lambda_function_url.this : id => url.function_url })
}

resource "aws_apigatewayv2_api" "this" {
  name          = local.name
  protocol_type = "HTTP"
  tags          = local.tags
}

resource "aws_apigatewayv2_stage" "this" {
  api_id      = aws_apigatewayv2_api.this.id
  name        = "$default"
  auto_deploy = true
  tags        = local.tags
}

resource "aws_apigatewayv2_integration" "this" {
  for_each = local.routes

  api_id                 = aws_apigatewayv2_api.this.id
  integration_type       = "AWS_PROXY"
  integration_uri        = aws_lambda_function.this[each.key].arn
  payload_format_version = "2.0"
}

resource "aws_apigatewayv2_route" "this" {
  for_each = local.routes

  api_id    = aws_apigatewayv2_api.this.id
  route_key = "ANY ${each.value.path}"
  target    = "integrations/${aws_apigatewayv2_integration.this[each.key].id}"
}

resource "aws_lambda_permission" "api" {
  for_each = local.routes

  action        = "lambda:InvokeFunction"
  function_name = aws_lambda_function.this[each.key].function_name
  principal     = "apigateway.amazonaws.com"
  source_arn    = "${aws_apigatewayv2_api.this.execution_arn}/*/*${each.value.path}"
}

# The provider adds both permissions that a public URL needs.
resource "aws_lambda_function_url" "this" {
  for_each = { for id, route in local.routes : id => route if local.has_function_urls }

  function_name      = aws_lambda_function.this[each.key].function_name
  authorization_type = "NONE"

  # Lambda can answer 409 to two changes of a function at once.
  depends_on = [aws_lambda_permission.api]
}
