output "stack" {
  description = "What to give --stack."
  value       = local.name
}

output "urls" {
  description = "The URL to register with each source's provider."
  value       = { for id, route in local.routes : route.source => lookup(local.domain_urls, id, route.prefers_api ? local.api_urls[id] : local.urls[id]) }
}

output "domain_target" {
  description = "What the DNS record of the domain must point at, if the stack has one."
  value       = one([for domain in aws_apigatewayv2_domain_name.this : domain.domain_name_configuration[0].target_domain_name])
}

output "api_urls" {
  description = "Each source's route on the HTTP API."
  value       = { for id, route in local.routes : route.source => local.api_urls[id] }
}

output "console_url" {
  description = "The team console, if the stack has one. Its redirect URI is this and /auth/callback."
  value       = local.console_url
}

output "alarm_topic_arn" {
  description = "Subscribe your pager to this topic."
  value       = aws_sns_topic.alarms.arn
}

output "dashboard_url" {
  description = "The alarms and metrics, if the stack has a dashboard."
  value       = one([for dashboard in local.stack.dashboard[*] : templatestring(dashboard.url, local.names)])
}

output "table_name" {
  description = "The events and their deliveries."
  value       = local.table
}

output "bucket_name" {
  description = "Bodies too large for the table."
  value       = local.bucket
}

output "secret_arns" {
  description = "Each secret, such as DestinationAppSecret, with which the destination app verifies requests."
  value       = { for id, secret in aws_secretsmanager_secret.this : id => secret.arn }
}

output "role_arns" {
  description = "Each function's role. Processor is the one that reaches your destinations."
  value       = { for id, role in aws_iam_role.this : id => role.arn }
}
