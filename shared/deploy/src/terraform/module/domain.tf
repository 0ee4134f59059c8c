locals {
  domain_url  = one([for domain in local.stack.domain[*] : domain.origin])
  domain_urls = { for id, route in local.routes : id => "${local.domain_url}${route.path}" if local.domain_url != null }
}

resource "aws_apigatewayv2_domain_name" "this" {
  for_each = { for domain in local.stack.domain[*] : domain.name => domain }

  domain_name = each.key
  tags        = local.tags

  domain_name_configuration {
    certificate_arn = each.value.certificate_arn
    endpoint_type   = "REGIONAL"
    security_policy = "TLS_1_2"
  }
}

resource "aws_apigatewayv2_api_mapping" "this" {
  for_each = aws_apigatewayv2_domain_name.this

  domain_name = each.value.domain_name
  api_id      = aws_apigatewayv2_api.this.id
  stage       = aws_apigatewayv2_stage.this.id
}

resource "aws_route53_record" "this" {
  for_each = { for domain in local.stack.domain[*] : domain.name => domain if domain.hosted_zone_id != null }

  zone_id = each.value.hosted_zone_id
  name    = each.key
  type    = "A"

  alias {
    name                   = aws_apigatewayv2_domain_name.this[each.key].domain_name_configuration[0].target_domain_name
    zone_id                = aws_apigatewayv2_domain_name.this[each.key].domain_name_configuration[0].hosted_zone_id
    evaluate_target_health = false
  }

  # So that no request comes before the name leads to the routes.
  depends_on = [aws_apigatewayv2_api_mapping.this]
}
