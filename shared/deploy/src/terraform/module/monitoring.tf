locals {
  # What the texts of the alarms and the dashboard can name.
  names = { stack = local.name, region = local.region, queues = local.queue_names, functions = local.function_names }
}

# CloudWatch cannot publish to a topic under AWS's own key, and an alarm holds no event data.
resource "aws_sns_topic" "alarms" {
  name         = "${local.name}-alarms"
  display_name = "Landfall"
  tags         = local.tags
}

resource "aws_sns_topic_subscription" "email" {
  count = local.stack.alarm_email == null ? 0 : 1

  topic_arn = aws_sns_topic.alarms.arn
  protocol  = "email"
  endpoint  = local.stack.alarm_email
}

# After the manifest, which fails where SAM has a stack of this name. An alarm would overwrite that stack's.
resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = local.stack.alarms

  alarm_name          = templatestring(each.value.name, local.names)
  alarm_description   = templatestring(each.value.description, local.names)
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = { for name, value in each.value.dimensions : name => templatestring(value, local.names) }
  statistic           = each.value.is_percentile ? null : each.value.statistic
  extended_statistic  = each.value.is_percentile ? each.value.statistic : null
  comparison_operator = each.value.comparison
  threshold           = each.value.threshold
  period              = each.value.period
  evaluation_periods  = each.value.periods
  treat_missing_data  = each.value.missing
  alarm_actions       = [aws_sns_topic.alarms.arn]
  ok_actions          = each.value.announces_recovery ? [aws_sns_topic.alarms.arn] : []
  tags                = local.tags

  depends_on = [aws_ssm_parameter.manifest]
}

resource "aws_cloudwatch_dashboard" "this" {
  count = local.stack.dashboard == null ? 0 : 1

  dashboard_name = templatestring(local.stack.dashboard.name, local.names)
  dashboard_body = templatestring(local.stack.dashboard.body, merge(local.names, {
    alarms = { for id, alarm in aws_cloudwatch_metric_alarm.this : id => alarm.arn }
  }))
}
