# Written by `landfall template` from landfall.toml. Edit that file, not this one.
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: "Landfall, a webhook inbox"
Parameters:
  Architecture:
    Type: String
    Description: "Give sam build and sam deploy the same value"
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  Environment:
    Type: String
    Description: "The environment of landfall.toml to run"
    AllowedValues: [default, emulator]
    Default: default
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653]
    Default: 30
Conditions:
  HasFunctionUrls:
    Fn::Not:
      - Fn::Or:
          - Fn::Or:
              - Fn::Equals: [{Ref: "AWS::Region"}, ap-east-2]
              - Fn::Equals: [{Ref: "AWS::Region"}, ap-south-2]
              - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-4]
              - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-5]
              - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-6]
              - Fn::Equals: [{Ref: "AWS::Region"}, ap-southeast-7]
              - Fn::Equals: [{Ref: "AWS::Region"}, ca-west-1]
              - Fn::Equals: [{Ref: "AWS::Region"}, cn-northwest-1]
              - Fn::Equals: [{Ref: "AWS::Region"}, eu-central-2]
              - Fn::Equals: [{Ref: "AWS::Region"}, il-central-1]
          - Fn::Or:
              - Fn::Equals: [{Ref: "AWS::Region"}, me-central-1]
              - Fn::Equals: [{Ref: "AWS::Region"}, mx-central-1]
              - Fn::Equals: [{Ref: "AWS::Region"}, us-gov-east-1]
              - Fn::Equals: [{Ref: "AWS::Region"}, us-gov-west-1]
  InDefault:
    Fn::Equals: [{Ref: "Environment"}, default]
  InEmulator:
    Fn::Equals: [{Ref: "Environment"}, emulator]
Resources:
  AlarmAnswerSuccessRate:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Over 1% of requests are answered with a 5xx. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#answer-success-rate"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-answer-success-rate"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: Answered
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Average
      Threshold: 0.99
      TreatMissingData: notBreaching
  AlarmConflicts:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "A request came with a known id and other content, and has not been delivered. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#conflicts"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-conflicts"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: Conflicts
      Namespace: Landfall
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmDeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "The dead-letter queue is not empty. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#dead-letters"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-dead-letters"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: QueueName
          Value: {Fn::GetAtt: ["DeadLetterQueue", "QueueName"]}
      EvaluationPeriods: 1
      MetricName: ApproximateNumberOfMessagesVisible
      Namespace: AWS/SQS
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Maximum
      Threshold: 0.0
      TreatMissingData: ignore
  AlarmDeliveryLatency:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "The median time from receipt to delivery is over 60 seconds. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#delivery-latency"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-delivery-latency"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 2
      ExtendedStatistic: p50
      MetricName: DeliveryLatency
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Threshold: 60.0
      TreatMissingData: notBreaching
  AlarmDeliverySuccessRate:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Over 1% of delivery attempts fail. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#delivery-success-rate"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-delivery-success-rate"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 3
      MetricName: AttemptSucceeded
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Average
      Threshold: 0.99
      TreatMissingData: notBreaching
  AlarmDestinationNeedsAttention:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "A destination is no longer sent to, and its events are held. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#destination-needs-attention"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-destination-needs-attention"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: DestinationsNeedingAttention
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Maximum
      Threshold: 0.0
      TreatMissingData: ignore
  AlarmFailedDeliveries:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "A delivery has used up its retries. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#failed-deliveries"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-failed-deliveries"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: FailedDeliveries
      Namespace: Landfall
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaErrorsProcessor:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Processor has failed or timed out. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-errors"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-errors-Processor"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "ProcessorFunction"}
      EvaluationPeriods: 1
      MetricName: Errors
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaErrorsSourcecleanedweb:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceCleanedweb has failed or timed out. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-errors"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-errors-SourceCleanedweb"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceCleanedwebFunction"}
      EvaluationPeriods: 1
      MetricName: Errors
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaErrorsSourcecleff:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceCleff has failed or timed out. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-errors"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-errors-SourceCleff"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceCleffFunction"}
      EvaluationPeriods: 1
      MetricName: Errors
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaErrorsSourcecleversearch:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceCleversearch has failed or timed out. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-errors"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-errors-SourceCleversearch"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceCleversearchFunction"}
      EvaluationPeriods: 1
      MetricName: Errors
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaErrorsSourceproperly:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceProperly has failed or timed out. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-errors"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-errors-SourceProperly"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceProperlyFunction"}
      EvaluationPeriods: 1
      MetricName: Errors
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaThrottlesSourcecleanedweb:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceCleanedweb was throttled. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-throttles"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-throttles-SourceCleanedweb"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceCleanedwebFunction"}
      EvaluationPeriods: 1
      MetricName: Throttles
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaThrottlesSourcecleff:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceCleff was throttled. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-throttles"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-throttles-SourceCleff"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceCleffFunction"}
      EvaluationPeriods: 1
      MetricName: Throttles
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaThrottlesSourcecleversearch:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceCleversearch was throttled. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-throttles"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-throttles-SourceCleversearch"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceCleversearchFunction"}
      EvaluationPeriods: 1
      MetricName: Throttles
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmLambdaThrottlesSourceproperly:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "SourceProperly was throttled. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#lambda-throttles"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-lambda-throttles-SourceProperly"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: FunctionName
          Value: {Ref: "SourceProperlyFunction"}
      EvaluationPeriods: 1
      MetricName: Throttles
      Namespace: AWS/Lambda
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmOldestPending:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "A delivery has been pending for over 1h. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#oldest-pending"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-oldest-pending"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: OldestPendingAge
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Maximum
      Threshold: 3600.0
      TreatMissingData: ignore
  AlarmSignatureFailures:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Over 1% of requests fail their signature. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#signature-failures"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-signature-failures"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 2
      MetricName: SignatureFailuresOverBudget
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Sum
      Threshold: 20.0
      TreatMissingData: notBreaching
  AlarmSignaturesFailingCleanedweb:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Every well-formed signature sent to cleanedweb has failed for 15 minutes. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#signatures-failing"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-signatures-failing-cleanedweb"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
        - Name: Source
          Value: cleanedweb
      EvaluationPeriods: 3
      MetricName: Verified
      Namespace: Landfall
      Period: 300
      Statistic: Maximum
      Threshold: 1.0
      TreatMissingData: missing
  AlarmSignaturesFailingCleff:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Every well-formed signature sent to cleff has failed for 15 minutes. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#signatures-failing"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-signatures-failing-cleff"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
        - Name: Source
          Value: cleff
      EvaluationPeriods: 3
      MetricName: Verified
      Namespace: Landfall
      Period: 300
      Statistic: Maximum
      Threshold: 1.0
      TreatMissingData: missing
  AlarmSignaturesFailingCleversearch:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Every well-formed signature sent to cleversearch has failed for 15 minutes. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#signatures-failing"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-signatures-failing-cleversearch"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
        - Name: Source
          Value: cleversearch
      EvaluationPeriods: 3
      MetricName: Verified
      Namespace: Landfall
      Period: 300
      Statistic: Maximum
      Threshold: 1.0
      TreatMissingData: missing
  AlarmSignaturesFailingProperly:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "Every well-formed signature sent to properly has failed for 15 minutes. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#signatures-failing"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-signatures-failing-properly"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
        - Name: Source
          Value: properly
      EvaluationPeriods: 3
      MetricName: Verified
      Namespace: Landfall
      Period: 300
      Statistic: Maximum
      Threshold: 1.0
      TreatMissingData: missing
  AlarmSignedRequestRefused:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "A provider's request was refused, and its event may be lost. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#signed-request-refused"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-signed-request-refused"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: SignedRefused
      Namespace: Landfall
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmSpilled:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "The table did not take an event, which went to the bucket. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#spilled"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-spilled"}
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 1
      MetricName: Spilled
      Namespace: Landfall
      Period: 300
      Statistic: Sum
      Threshold: 0.0
      TreatMissingData: notBreaching
  AlarmSweeperNotRunning:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions: [{Ref: "AlarmTopic"}]
      AlarmDescription: {Fn::Sub: "The sweeper has not finished a run for 10 minutes. Start with: landfall doctor --stack ${AWS::StackName}. Runbook: docs/guides/runbooks.md#sweeper-not-running"}
      AlarmName: {Fn::Sub: "${AWS::StackName}-sweeper-not-running"}
      ComparisonOperator: LessThanThreshold
      Dimensions:
        - Name: Stack
          Value: {Ref: "AWS::StackName"}
      EvaluationPeriods: 2
      MetricName: Swept
      Namespace: Landfall
      OKActions: [{Ref: "AlarmTopic"}]
      Period: 300
      Statistic: Maximum
      Threshold: 1.0
      TreatMissingData: breaching
  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: Landfall
  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: {Ref: "AWS::StackName"}
      ProtocolType: HTTP
  ApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: {Ref: "Api"}
      AutoDeploy: true
      StageName: "$default"
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault:
              SSEAlgorithm: AES256
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: {Ref: "Bucket"}
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action: "s3:*"
            Resource: [{Fn::GetAtt: ["Bucket", "Arn"]}, {Fn::Sub: "${Bucket.Arn}/*"}]
            Condition:
              Bool:
                aws:SecureTransport: "false"
            Principal: "*"
  Configuration:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Description: "The deployed landfall.toml, for commands with --stack"
      ContentUri: sam
      LayerName: {Fn::Sub: "landfall-${AWS::StackName}"}
      RetentionPolicy: Delete
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: {Fn::Sub: "{\"widgets\":[{\"height\":4,\"properties\":{\"alarms\":[\"${AlarmAnswerSuccessRate.Arn}\",\"${AlarmConflicts.Arn}\",\"${AlarmDeadLetters.Arn}\",\"${AlarmDeliveryLatency.Arn}\",\"${AlarmDeliverySuccessRate.Arn}\",\"${AlarmDestinationNeedsAttention.Arn}\",\"${AlarmFailedDeliveries.Arn}\",\"${AlarmLambdaErrorsProcessor.Arn}\",\"${AlarmLambdaErrorsSourcecleanedweb.Arn}\",\"${AlarmLambdaErrorsSourcecleff.Arn}\",\"${AlarmLambdaErrorsSourcecleversearch.Arn}\",\"${AlarmLambdaErrorsSourceproperly.Arn}\",\"${AlarmLambdaThrottlesSourcecleanedweb.Arn}\",\"${AlarmLambdaThrottlesSourcecleff.Arn}\",\"${AlarmLambdaThrottlesSourcecleversearch.Arn}\",\"${AlarmLambdaThrottlesSourceproperly.Arn}\",\"${AlarmOldestPending.Arn}\",\"${AlarmSignatureFailures.Arn}\",\"${AlarmSignaturesFailingCleanedweb.Arn}\",\"${AlarmSignaturesFailingCleff.Arn}\",\"${AlarmSignaturesFailingCleversearch.Arn}\",\"${AlarmSignaturesFailingProperly.Arn}\",\"${AlarmSignedRequestRefused.Arn}\",\"${AlarmSpilled.Arn}\",\"${AlarmSweeperNotRunning.Arn}\"],\"sortBy\":\"stateUpdatedTimestamp\",\"title\":\"Alarms\"},\"type\":\"alarm\",\"width\":24},{\"height\":6,\"properties\":{\"metrics\":[[{\"expression\":\"SEARCH('{Landfall,Stack,Source} MetricName=\\\"Verified\\\" Stack=\\\"${AWS::StackName}\\\"', 'Sum', 300)\",\"id\":\"sources\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Verified requests\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"SignatureFailed\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"bad signature\",\"stat\":\"Sum\"}],[\"Landfall\",\"SignedRefused\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"signed\",\"stat\":\"Sum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Refused requests\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"Conflicts\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"a known id, other content\",\"stat\":\"Sum\"}],[\"Landfall\",\"Spilled\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"went to the bucket\",\"stat\":\"Sum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Conflicts and spills\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"Answered\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"answers\",\"stat\":\"Average\"}],[\"Landfall\",\"AttemptSucceeded\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"attempts\",\"stat\":\"Average\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Success rate\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"AttemptSucceeded\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"delivered\",\"stat\":\"Sum\"}],[\"Landfall\",\"FailedDeliveries\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"failed\",\"stat\":\"Sum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Deliveries\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"DeliveryLatency\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"median\",\"stat\":\"p50\"}],[\"Landfall\",\"DeliveryLatency\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"p99\",\"stat\":\"p99\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Seconds from receipt to delivery\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"OldestPendingAge\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"seconds\",\"stat\":\"Maximum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Age of the oldest pending delivery\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"AWS/SQS\",\"ApproximateNumberOfMessagesVisible\",\"QueueName\",\"${Queue.QueueName}\",{\"label\":\"Queue\",\"stat\":\"Maximum\"}],[\"AWS/SQS\",\"ApproximateNumberOfMessagesVisible\",\"QueueName\",\"${SlowQueue.QueueName}\",{\"label\":\"SlowQueue\",\"stat\":\"Maximum\"}],[\"AWS/SQS\",\"ApproximateNumberOfMessagesVisible\",\"QueueName\",\"${DeadLetterQueue.QueueName}\",{\"label\":\"DeadLetterQueue\",\"stat\":\"Maximum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Messages waiting\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"DestinationsNeedingAttention\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"count\",\"stat\":\"Maximum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Destinations needing attention\"},\"type\":\"metric\",\"width\":8},{\"height\":6,\"properties\":{\"metrics\":[[\"Landfall\",\"Swept\",\"Stack\",\"${AWS::StackName}\",{\"label\":\"in 5 minutes\",\"stat\":\"Sum\"}]],\"period\":300,\"region\":\"${AWS::Region}\",\"title\":\"Clean sweeps\"},\"type\":\"metric\",\"width\":8}]}"}
      DashboardName: {Fn::Sub: "${AWS::StackName}-${AWS::Region}"}
  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true
  DestinationReceiverSecret:
    Type: AWS::SecretsManager::Secret
    Condition: InEmulator
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Show with: landfall destinations secret receiver"
      GenerateSecretString:
        ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
        ExcludePunctuation: true
        PasswordLength: 48
  Manifest1:
    Type: AWS::SSM::Parameter
    Metadata:
      cfn-lint:
        config:
          ignore_checks: [W3005]
    DependsOn: [ProcessorFunction, SweeperFunction]
    Properties:
      Type: String
      Name: {Fn::Sub: "/landfall/${AWS::StackName}/1"}
      Value:
        Fn::Sub:
          - "{\"AlarmTopicArn\":\"${AlarmTopicArn}\",\"ApiEndpoint\":\"${ApiEndpoint}\",\"BucketName\":\"${BucketName}\",\"ConfigurationArn\":\"${ConfigurationArn}\",\"DeadLetterQueueUrl\":\"${DeadLetterQueueUrl}\",\"EnvironmentName\":\"${EnvironmentName}\",\"QueueUrl\":\"${QueueUrl}\",\"SlowQueueUrl\":\"${SlowQueueUrl}\",\"StackId\":\"${StackId}\",\"StackName\":\"${StackName}\",\"TableName\":\"${TableName}\",\"Tool\":\"${Tool}\"}"
          - AlarmTopicArn: {Ref: "AlarmTopic"}
            ApiEndpoint: {Fn::GetAtt: ["Api", "ApiEndpoint"]}
            BucketName: {Ref: "Bucket"}
            ConfigurationArn: {Ref: "Configuration"}
            DeadLetterQueueUrl: {Ref: "DeadLetterQueue"}
            EnvironmentName: {Ref: "Environment"}
            QueueUrl: {Ref: "Queue"}
            SlowQueueUrl: {Ref: "SlowQueue"}
            StackId: {Ref: "AWS::StackId"}
            StackName: {Ref: "AWS::StackName"}
            TableName: {Ref: "Table"}
            Tool: sam
  Manifest2:
    Type: AWS::SSM::Parameter
    Metadata:
      cfn-lint:
        config:
          ignore_checks: [W3005]
    DependsOn: [ProcessorFunction, SweeperFunction]
    Properties:
      Type: String
      Name: {Fn::Sub: "/landfall/${AWS::StackName}/2"}
      Value:
        Fn::If:
          - InDefault
          - Fn::Sub:
              - "{\"ProcessorFunctionName\":\"${ProcessorFunctionName}\",\"SourceCleanedwebFunctionName\":\"${SourceCleanedwebFunctionName}\",\"SourceCleanedwebSecretArn\":\"${SourceCleanedwebSecretArn}\",\"SourceCleanedwebUrl\":\"${SourceCleanedwebUrl}\",\"SourceCleffFunctionName\":\"${SourceCleffFunctionName}\",\"SourceCleffSecretArn\":\"${SourceCleffSecretArn}\",\"SourceCleffUrl\":\"${SourceCleffUrl}\",\"SourceCleversearchFunctionName\":\"${SourceCleversearchFunctionName}\",\"SourceCleversearchSecretArn\":\"${SourceCleversearchSecretArn}\",\"SourceCleversearchUrl\":\"${SourceCleversearchUrl}\",\"SourceProperlyFunctionName\":\"${SourceProperlyFunctionName}\",\"SourceProperlySecretArn\":\"${SourceProperlySecretArn}\",\"SourceProperlyUrl\":\"${SourceProperlyUrl}\"}"
              - ProcessorFunctionName: {Ref: "ProcessorFunction"}
                SourceCleanedwebFunctionName: {Ref: "SourceCleanedwebFunction"}
                SourceCleanedwebSecretArn: {Ref: "SourceCleanedwebSecret"}
                SourceCleanedwebUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceCleanedwebFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleanedweb"}
                SourceCleffFunctionName: {Ref: "SourceCleffFunction"}
                SourceCleffSecretArn: {Ref: "SourceCleffSecret"}
                SourceCleffUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceCleffFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleff"}
                SourceCleversearchFunctionName: {Ref: "SourceCleversearchFunction"}
                SourceCleversearchSecretArn: {Ref: "SourceCleversearchSecret"}
                SourceCleversearchUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceCleversearchFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleversearch"}
                SourceProperlyFunctionName: {Ref: "SourceProperlyFunction"}
                SourceProperlySecretArn: {Ref: "SourceProperlySecret"}
                SourceProperlyUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceProperlyFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/properly"}
          - Fn::Sub:
              - "{\"DestinationReceiverSecretArn\":\"${DestinationReceiverSecretArn}\",\"SourceCleanedwebFunctionName\":\"${SourceCleanedwebFunctionName}\",\"SourceCleanedwebSecretArn\":\"${SourceCleanedwebSecretArn}\",\"SourceCleanedwebUrl\":\"${SourceCleanedwebUrl}\",\"SourceCleffFunctionName\":\"${SourceCleffFunctionName}\",\"SourceCleffSecretArn\":\"${SourceCleffSecretArn}\",\"SourceCleffUrl\":\"${SourceCleffUrl}\",\"SourceCleversearchFunctionName\":\"${SourceCleversearchFunctionName}\",\"SourceCleversearchSecretArn\":\"${SourceCleversearchSecretArn}\",\"SourceCleversearchUrl\":\"${SourceCleversearchUrl}\",\"SourceProperlyFunctionName\":\"${SourceProperlyFunctionName}\",\"SourceProperlySecretArn\":\"${SourceProperlySecretArn}\",\"SourceProperlyUrl\":\"${SourceProperlyUrl}\"}"
              - DestinationReceiverSecretArn: {Ref: "DestinationReceiverSecret"}
                SourceCleanedwebFunctionName: {Ref: "SourceCleanedwebFunction"}
                SourceCleanedwebSecretArn: {Ref: "SourceCleanedwebSecret"}
                SourceCleanedwebUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceCleanedwebFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleanedweb"}
                SourceCleffFunctionName: {Ref: "SourceCleffFunction"}
                SourceCleffSecretArn: {Ref: "SourceCleffSecret"}
                SourceCleffUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceCleffFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleff"}
                SourceCleversearchFunctionName: {Ref: "SourceCleversearchFunction"}
                SourceCleversearchSecretArn: {Ref: "SourceCleversearchSecret"}
                SourceCleversearchUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceCleversearchFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleversearch"}
                SourceProperlyFunctionName: {Ref: "SourceProperlyFunction"}
                SourceProperlySecretArn: {Ref: "SourceProperlySecret"}
                SourceProperlyUrl:
                  Fn::If:
                    - HasFunctionUrls
                    - {Fn::GetAtt: ["SourceProperlyFunctionUrl", "FunctionUrl"]}
                    - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/properly"}
  Manifest3:
    Type: AWS::SSM::Parameter
    Metadata:
      cfn-lint:
        config:
          ignore_checks: [W3005]
    DependsOn: [ProcessorFunction, SweeperFunction]
    Properties:
      Type: String
      Name: {Fn::Sub: "/landfall/${AWS::StackName}/3"}
      Value:
        Fn::If:
          - InDefault
          - Fn::Sub:
              - "{\"SweeperFunctionName\":\"${SweeperFunctionName}\"}"
              - SweeperFunctionName: {Ref: "SweeperFunction"}
          - Fn::Sub:
              - "{\"ProcessorFunctionName\":\"${ProcessorFunctionName}\",\"SweeperFunctionName\":\"${SweeperFunctionName}\"}"
              - ProcessorFunctionName: {Ref: "ProcessorFunction"}
                SweeperFunctionName: {Ref: "SweeperFunction"}
  ProcessorFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: run-sam-build-first
      Environment:
        Variables:
          LANDFALL_ARN_SIGNING_SECRET_RECEIVER:
            Fn::If: [InEmulator, {Ref: "DestinationReceiverSecret"}, {Ref: "AWS::NoValue"}]
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_STACK: {Ref: "AWS::StackName"}
          LANDFALL_TABLE: {Ref: "Table"}
      Handler: bootstrap
      LoggingConfig:
        ApplicationLogLevel: INFO
        LogFormat: JSON
        LogGroup: {Ref: "ProcessorLogs"}
        SystemLogLevel: WARN
      MemorySize: 512
      RecursiveLoop: Allow
      Role: {Fn::GetAtt: ["ProcessorRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 120
  ProcessorLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: {Ref: "LogRetentionDays"}
  ProcessorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {Fn::GetAtt: ["ProcessorLogs", "Arn"]}
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                  - dynamodb:Query
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource:
                  - {Fn::Sub: "${Table.Arn}/index/by-due"}
                  - {Fn::Sub: "${Table.Arn}/index/by-open"}
                  - {Fn::Sub: "${Table.Arn}/index/by-received"}
              - Effect: Allow
                Action: ["s3:ListBucket"]
                Resource: {Fn::GetAtt: ["Bucket", "Arn"]}
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:SendMessage
                Resource: [{Fn::GetAtt: ["Queue", "Arn"]}, {Fn::GetAtt: ["SlowQueue", "Arn"]}]
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*"}
              - Effect: Allow
                Action: ["s3:GetObject", "s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/spill/*"}
              - Fn::If:
                  - InEmulator
                  - Effect: Allow
                    Action: ["secretsmanager:GetSecretValue"]
                    Resource: {Fn::GetAtt: ["DestinationReceiverSecret", "Id"]}
                  - {Ref: "AWS::NoValue"}
              - Fn::If:
                  - InEmulator
                  - Effect: Allow
                    Action: ["events:DescribeEventBus", "events:PutEvents"]
                    Resource: {Fn::Sub: "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/received"}
                  - {Ref: "AWS::NoValue"}
              - Fn::If:
                  - InEmulator
                  - Effect: Allow
                    Action: ["sqs:SendMessage"]
                    Resource: arn:aws:sqs:us-east-1:000000000000:received
                  - {Ref: "AWS::NoValue"}
          PolicyName: landfall-processor
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: {Fn::GetAtt: ["DeadLetterQueue", "Arn"]}
        maxReceiveCount: 5
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
  QueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      BatchSize: 10
      EventSourceArn: {Fn::GetAtt: ["Queue", "Arn"]}
      FunctionName: {Ref: "ProcessorFunction"}
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig:
        MaximumConcurrency: 4
  SlowQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: {Fn::GetAtt: ["DeadLetterQueue", "Arn"]}
        maxReceiveCount: 5
      SqsManagedSseEnabled: true
      VisibilityTimeout: 720
  SlowQueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      BatchSize: 10
      EventSourceArn: {Fn::GetAtt: ["SlowQueue", "Arn"]}
      FunctionName: {Ref: "ProcessorFunction"}
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig:
        MaximumConcurrency: 2
  SourceCleanedwebApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceCleanedwebFunction"}
      Principal: apigateway.amazonaws.com
      SourceArn: {Fn::Sub: "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*/*/webhooks/cleanedweb"}
  SourceCleanedwebFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: run-sam-build-first
      Environment:
        Variables:
          LANDFALL_ARN_SECRET_CLEANEDWEB: {Ref: "SourceCleanedwebSecret"}
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SECRET_CLEANEDWEB: ""
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_SOURCE: cleanedweb
          LANDFALL_STACK: {Ref: "AWS::StackName"}
          LANDFALL_TABLE: {Ref: "Table"}
      Handler: bootstrap
      LoggingConfig:
        ApplicationLogLevel: INFO
        LogFormat: JSON
        LogGroup: {Ref: "SourceCleanedwebLogs"}
        SystemLogLevel: WARN
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceCleanedwebRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
  SourceCleanedwebFunctionURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceCleanedwebFunctionUrlPublicPermissions
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceCleanedwebFunction"}
      InvokedViaFunctionUrl: true
      Principal: "*"
  SourceCleanedwebFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasFunctionUrls
    DependsOn: SourceCleanedwebApiPermission
    Properties:
      AuthType: NONE
      TargetFunctionArn: {Ref: "SourceCleanedwebFunction"}
  SourceCleanedwebFunctionUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceCleanedwebFunctionUrl
    Properties:
      Action: lambda:InvokeFunctionUrl
      FunctionName: {Ref: "SourceCleanedwebFunction"}
      FunctionUrlAuthType: NONE
      Principal: "*"
  SourceCleanedwebIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: {Ref: "Api"}
      IntegrationType: AWS_PROXY
      IntegrationUri: {Fn::GetAtt: ["SourceCleanedwebFunction", "Arn"]}
      PayloadFormatVersion: "2.0"
  SourceCleanedwebLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: {Ref: "LogRetentionDays"}
  SourceCleanedwebRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {Fn::GetAtt: ["SourceCleanedwebLogs", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:PutItem"]
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["event#cleanedweb#*"]
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/cleanedweb/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/spill/cleanedweb/*"}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Fn::GetAtt: ["SourceCleanedwebSecret", "Id"]}
          PolicyName: landfall-ingest
  SourceCleanedwebRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/cleanedweb"
      Target: {Fn::Sub: "integrations/${SourceCleanedwebIntegration}"}
  SourceCleanedwebSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Set with: landfall secret set cleanedweb"
  SourceCleffApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceCleffFunction"}
      Principal: apigateway.amazonaws.com
      SourceArn: {Fn::Sub: "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*/*/webhooks/cleff"}
  SourceCleffFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: run-sam-build-first
      Environment:
        Variables:
          LANDFALL_ARN_SECRET_CLEFF: {Ref: "SourceCleffSecret"}
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SECRET_CLEFF: ""
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_SOURCE: cleff
          LANDFALL_STACK: {Ref: "AWS::StackName"}
          LANDFALL_TABLE: {Ref: "Table"}
      Handler: bootstrap
      LoggingConfig:
        ApplicationLogLevel: INFO
        LogFormat: JSON
        LogGroup: {Ref: "SourceCleffLogs"}
        SystemLogLevel: WARN
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceCleffRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
  SourceCleffFunctionURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceCleffFunctionUrlPublicPermissions
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceCleffFunction"}
      InvokedViaFunctionUrl: true
      Principal: "*"
  SourceCleffFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasFunctionUrls
    DependsOn: SourceCleffApiPermission
    Properties:
      AuthType: NONE
      TargetFunctionArn: {Ref: "SourceCleffFunction"}
  SourceCleffFunctionUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceCleffFunctionUrl
    Properties:
      Action: lambda:InvokeFunctionUrl
      FunctionName: {Ref: "SourceCleffFunction"}
      FunctionUrlAuthType: NONE
      Principal: "*"
  SourceCleffIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: {Ref: "Api"}
      IntegrationType: AWS_PROXY
      IntegrationUri: {Fn::GetAtt: ["SourceCleffFunction", "Arn"]}
      PayloadFormatVersion: "2.0"
  SourceCleffLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: {Ref: "LogRetentionDays"}
  SourceCleffRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {Fn::GetAtt: ["SourceCleffLogs", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:PutItem"]
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["event#cleff#*"]
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/cleff/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/spill/cleff/*"}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Fn::GetAtt: ["SourceCleffSecret", "Id"]}
          PolicyName: landfall-ingest
  SourceCleffRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/cleff"
      Target: {Fn::Sub: "integrations/${SourceCleffIntegration}"}
  SourceCleffSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Set with: landfall secret set cleff"
  SourceCleversearchApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceCleversearchFunction"}
      Principal: apigateway.amazonaws.com
      SourceArn: {Fn::Sub: "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*/*/webhooks/cleversearch"}
  SourceCleversearchFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: run-sam-build-first
      Environment:
        Variables:
          LANDFALL_ARN_SECRET_CLEVERSEARCH: {Ref: "SourceCleversearchSecret"}
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SECRET_CLEVERSEARCH: ""
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_SOURCE: cleversearch
          LANDFALL_STACK: {Ref: "AWS::StackName"}
          LANDFALL_TABLE: {Ref: "Table"}
      Handler: bootstrap
      LoggingConfig:
        ApplicationLogLevel: INFO
        LogFormat: JSON
        LogGroup: {Ref: "SourceCleversearchLogs"}
        SystemLogLevel: WARN
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceCleversearchRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
  SourceCleversearchFunctionURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceCleversearchFunctionUrlPublicPermissions
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceCleversearchFunction"}
      InvokedViaFunctionUrl: true
      Principal: "*"
  SourceCleversearchFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasFunctionUrls
    DependsOn: SourceCleversearchApiPermission
    Properties:
      AuthType: NONE
      TargetFunctionArn: {Ref: "SourceCleversearchFunction"}
  SourceCleversearchFunctionUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceCleversearchFunctionUrl
    Properties:
      Action: lambda:InvokeFunctionUrl
      FunctionName: {Ref: "SourceCleversearchFunction"}
      FunctionUrlAuthType: NONE
      Principal: "*"
  SourceCleversearchIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: {Ref: "Api"}
      IntegrationType: AWS_PROXY
      IntegrationUri: {Fn::GetAtt: ["SourceCleversearchFunction", "Arn"]}
      PayloadFormatVersion: "2.0"
  SourceCleversearchLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: {Ref: "LogRetentionDays"}
  SourceCleversearchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {Fn::GetAtt: ["SourceCleversearchLogs", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:PutItem"]
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["event#cleversearch#*"]
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/cleversearch/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/spill/cleversearch/*"}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Fn::GetAtt: ["SourceCleversearchSecret", "Id"]}
          PolicyName: landfall-ingest
  SourceCleversearchRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/cleversearch"
      Target: {Fn::Sub: "integrations/${SourceCleversearchIntegration}"}
  SourceCleversearchSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Set with: landfall secret set cleversearch"
  SourceProperlyApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceProperlyFunction"}
      Principal: apigateway.amazonaws.com
      SourceArn: {Fn::Sub: "arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*/*/webhooks/properly"}
  SourceProperlyFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: run-sam-build-first
      Environment:
        Variables:
          LANDFALL_ARN_SECRET_PROPERLY: {Ref: "SourceProperlySecret"}
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SECRET_PROPERLY: ""
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_SOURCE: properly
          LANDFALL_STACK: {Ref: "AWS::StackName"}
          LANDFALL_TABLE: {Ref: "Table"}
      Handler: bootstrap
      LoggingConfig:
        ApplicationLogLevel: INFO
        LogFormat: JSON
        LogGroup: {Ref: "SourceProperlyLogs"}
        SystemLogLevel: WARN
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceProperlyRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
  SourceProperlyFunctionURLInvokeAllowPublicAccess:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceProperlyFunctionUrlPublicPermissions
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: {Ref: "SourceProperlyFunction"}
      InvokedViaFunctionUrl: true
      Principal: "*"
  SourceProperlyFunctionUrl:
    Type: AWS::Lambda::Url
    Condition: HasFunctionUrls
    DependsOn: SourceProperlyApiPermission
    Properties:
      AuthType: NONE
      TargetFunctionArn: {Ref: "SourceProperlyFunction"}
  SourceProperlyFunctionUrlPublicPermissions:
    Type: AWS::Lambda::Permission
    Condition: HasFunctionUrls
    DependsOn: SourceProperlyFunctionUrl
    Properties:
      Action: lambda:InvokeFunctionUrl
      FunctionName: {Ref: "SourceProperlyFunction"}
      FunctionUrlAuthType: NONE
      Principal: "*"
  SourceProperlyIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: {Ref: "Api"}
      IntegrationType: AWS_PROXY
      IntegrationUri: {Fn::GetAtt: ["SourceProperlyFunction", "Arn"]}
      PayloadFormatVersion: "2.0"
  SourceProperlyLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: {Ref: "LogRetentionDays"}
  SourceProperlyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {Fn::GetAtt: ["SourceProperlyLogs", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:PutItem"]
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["event#properly#*", "twin#properly#*"]
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/properly/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/spill/properly/*"}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Fn::GetAtt: ["SourceProperlySecret", "Id"]}
          PolicyName: landfall-ingest
  SourceProperlyRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/properly"
      Target: {Fn::Sub: "integrations/${SourceProperlyIntegration}"}
  SourceProperlySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Set with: landfall secret set properly"
  SweeperFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ProjectRootDirectory: {Fn::Sub: "sam/${Architecture}"}
      WorkingDirectory: "."
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: run-sam-build-first
      Environment:
        Variables:
          LANDFALL_ARN_SIGNING_SECRET_RECEIVER:
            Fn::If: [InEmulator, {Ref: "DestinationReceiverSecret"}, {Ref: "AWS::NoValue"}]
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_STACK: {Ref: "AWS::StackName"}
          LANDFALL_TABLE: {Ref: "Table"}
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: "rate(1 minute)"
      Handler: bootstrap
      LoggingConfig:
        ApplicationLogLevel: INFO
        LogFormat: JSON
        LogGroup: {Ref: "SweeperLogs"}
        SystemLogLevel: WARN
      MemorySize: 256
      Role: {Fn::GetAtt: ["SweeperRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 55
  SweeperLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: {Ref: "LogRetentionDays"}
  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: lambda.amazonaws.com
      Policies:
        - PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: {Fn::GetAtt: ["SweeperLogs", "Arn"]}
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                  - dynamodb:Query
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource:
                  - {Fn::Sub: "${Table.Arn}/index/by-due"}
                  - {Fn::Sub: "${Table.Arn}/index/by-open"}
                  - {Fn::Sub: "${Table.Arn}/index/by-received"}
              - Effect: Allow
                Action: ["s3:ListBucket"]
                Resource: {Fn::GetAtt: ["Bucket", "Arn"]}
              - Effect: Allow
                Action: ["s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: [{Fn::GetAtt: ["Queue", "Arn"]}, {Fn::GetAtt: ["SlowQueue", "Arn"]}]
              - Effect: Allow
                Action: ["s3:GetObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*"}
          PolicyName: landfall-sweeper
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      AttributeDefinitions:
        - AttributeName: pk
          AttributeType: S
        - AttributeName: sk
          AttributeType: S
        - AttributeName: shard
          AttributeType: "N"
        - AttributeName: due
          AttributeType: "N"
        - AttributeName: received
          AttributeType: "N"
        - AttributeName: open
          AttributeType: "N"
      BillingMode: PAY_PER_REQUEST
      GlobalSecondaryIndexes:
        - IndexName: by-due
          KeySchema:
            - AttributeName: shard
              KeyType: HASH
            - AttributeName: due
              KeyType: RANGE
          Projection:
            ProjectionType: KEYS_ONLY
        - IndexName: by-received
          KeySchema:
            - AttributeName: shard
              KeyType: HASH
            - AttributeName: received
              KeyType: RANGE
          Projection:
            NonKeyAttributes: [type]
            ProjectionType: INCLUDE
        - IndexName: by-open
          KeySchema:
            - AttributeName: shard
              KeyType: HASH
            - AttributeName: open
              KeyType: RANGE
          Projection:
            ProjectionType: KEYS_ONLY
      KeySchema:
        - AttributeName: pk
          KeyType: HASH
        - AttributeName: sk
          KeyType: RANGE
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      SSESpecification:
        SSEEnabled: true
      TimeToLiveSpecification:
        AttributeName: expires
        Enabled: true
Outputs:
  AlarmTopicArn:
    Description: "Subscribe your pager to this topic"
    Value: {Ref: "AlarmTopic"}
  BucketName:
    Description: "Bodies too large for the table"
    Value: {Ref: "Bucket"}
  DashboardUrl:
    Description: "The alarms and metrics"
    Value: {Fn::Sub: "https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=${AWS::StackName}-${AWS::Region}"}
  DeadLetterQueueUrl:
    Description: "Messages that the processor could not handle"
    Value: {Ref: "DeadLetterQueue"}
  DestinationReceiverSecretArn:
    Description: "Show with: landfall destinations secret receiver --stack <stack>"
    Condition: InEmulator
    Value: {Ref: "DestinationReceiverSecret"}
  EnvironmentName:
    Description: "The environment of landfall.toml that runs here"
    Value: {Ref: "Environment"}
  QueueUrl:
    Description: "Wakes the processor"
    Value: {Ref: "Queue"}
  SlowQueueUrl:
    Description: "Wakes the processor for slow destinations"
    Value: {Ref: "SlowQueue"}
  SourceCleanedwebApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleanedweb"}
  SourceCleanedwebSecretArn:
    Description: "Set with: landfall secret set cleanedweb --stack <stack>"
    Value: {Ref: "SourceCleanedwebSecret"}
  SourceCleanedwebUrl:
    Description: "Register this URL with cleanedweb"
    Value:
      Fn::If:
        - HasFunctionUrls
        - {Fn::GetAtt: ["SourceCleanedwebFunctionUrl", "FunctionUrl"]}
        - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleanedweb"}
  SourceCleffApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleff"}
  SourceCleffSecretArn:
    Description: "Set with: landfall secret set cleff --stack <stack>"
    Value: {Ref: "SourceCleffSecret"}
  SourceCleffUrl:
    Description: "Register this URL with cleff"
    Value:
      Fn::If:
        - HasFunctionUrls
        - {Fn::GetAtt: ["SourceCleffFunctionUrl", "FunctionUrl"]}
        - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleff"}
  SourceCleversearchApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleversearch"}
  SourceCleversearchSecretArn:
    Description: "Set with: landfall secret set cleversearch --stack <stack>"
    Value: {Ref: "SourceCleversearchSecret"}
  SourceCleversearchUrl:
    Description: "Register this URL with cleversearch"
    Value:
      Fn::If:
        - HasFunctionUrls
        - {Fn::GetAtt: ["SourceCleversearchFunctionUrl", "FunctionUrl"]}
        - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleversearch"}
  SourceProperlyApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/properly"}
  SourceProperlySecretArn:
    Description: "Set with: landfall secret set properly --stack <stack>"
    Value: {Ref: "SourceProperlySecret"}
  SourceProperlyUrl:
    Description: "Register this URL with properly"
    Value:
      Fn::If:
        - HasFunctionUrls
        - {Fn::GetAtt: ["SourceProperlyFunctionUrl", "FunctionUrl"]}
        - {Fn::Sub: "${Api.ApiEndpoint}/webhooks/properly"}
  TableName:
    Description: "The events and their deliveries"
    Value: {Ref: "Table"}
