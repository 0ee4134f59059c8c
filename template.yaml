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
  InEmulator:
    Fn::Equals: [{Ref: "Environment"}, emulator]
Resources:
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
    DeletionPolicy: Retain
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
  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true
  DestinationReceiverSecret:
    Type: AWS::SecretsManager::Secret
    Condition: InEmulator
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Show with: landfall destinations secret receiver"
      GenerateSecretString:
        ExcludeCharacters: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
        ExcludePunctuation: true
        PasswordLength: 48
  ProcessorFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: landfall-processor
      Handlers:
        cleff-payouts: cleff-payouts
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: functions
      Environment:
        Variables:
          LANDFALL_ARN_SIGNING_SECRET_RECEIVER:
            Fn::If: [InEmulator, {Ref: "DestinationReceiverSecret"}, {Ref: "AWS::NoValue"}]
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_TABLE: {Ref: "Table"}
      Handler: bootstrap
      LoggingConfig:
        LogGroup: {Ref: "ProcessorLogs"}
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
                Action: ["s3:GetObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*"}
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
              - Fn::If:
                  - InEmulator
                  - Effect: Allow
                    Action: ["secretsmanager:GetSecretValue"]
                    Resource: {Ref: "DestinationReceiverSecret"}
                  - {Ref: "AWS::NoValue"}
              - Fn::If:
                  - InEmulator
                  - Effect: Allow
                    Action: ["events:PutEvents"]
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
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: landfall-ingest
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: functions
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
          LANDFALL_TABLE: {Ref: "Table"}
      FunctionUrlConfig:
        AuthType: NONE
      Handler: bootstrap
      LoggingConfig:
        LogGroup: {Ref: "SourceCleanedwebLogs"}
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceCleanedwebRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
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
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/cleanedweb/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Ref: "SourceCleanedwebSecret"}
          PolicyName: landfall-ingest
  SourceCleanedwebRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/cleanedweb"
      Target: {Fn::Sub: "integrations/${SourceCleanedwebIntegration}"}
  SourceCleanedwebSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Retain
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
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: landfall-ingest
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: functions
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
          LANDFALL_TABLE: {Ref: "Table"}
      FunctionUrlConfig:
        AuthType: NONE
      Handler: bootstrap
      LoggingConfig:
        LogGroup: {Ref: "SourceCleffLogs"}
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceCleffRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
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
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/cleff/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Ref: "SourceCleffSecret"}
          PolicyName: landfall-ingest
  SourceCleffRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/cleff"
      Target: {Fn::Sub: "integrations/${SourceCleffIntegration}"}
  SourceCleffSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Retain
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
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: landfall-ingest
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: functions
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
          LANDFALL_TABLE: {Ref: "Table"}
      FunctionUrlConfig:
        AuthType: NONE
      Handler: bootstrap
      LoggingConfig:
        LogGroup: {Ref: "SourceCleversearchLogs"}
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceCleversearchRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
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
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/cleversearch/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Ref: "SourceCleversearchSecret"}
          PolicyName: landfall-ingest
  SourceCleversearchRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/cleversearch"
      Target: {Fn::Sub: "integrations/${SourceCleversearchIntegration}"}
  SourceCleversearchSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Retain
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
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: landfall-ingest
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: functions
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
          LANDFALL_TABLE: {Ref: "Table"}
      FunctionUrlConfig:
        AuthType: NONE
      Handler: bootstrap
      LoggingConfig:
        LogGroup: {Ref: "SourceProperlyLogs"}
      MemorySize: 256
      Role: {Fn::GetAtt: ["SourceProperlyRole", "Arn"]}
      Runtime: provided.al2023
      Timeout: 15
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
                    dynamodb:LeadingKeys: ["event#properly#*"]
              - Effect: Allow
                Action: ["s3:PutObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*/*/properly/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: {Fn::GetAtt: ["Queue", "Arn"]}
              - Effect: Allow
                Action: ["secretsmanager:GetSecretValue"]
                Resource: {Ref: "SourceProperlySecret"}
          PolicyName: landfall-ingest
  SourceProperlyRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: {Ref: "Api"}
      RouteKey: "ANY /webhooks/properly"
      Target: {Fn::Sub: "integrations/${SourceProperlyIntegration}"}
  SourceProperlySecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: "Set with: landfall secret set properly"
  SweeperFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: landfall-sweeper
    Properties:
      Architectures: [{Ref: "Architecture"}]
      CodeUri: functions
      Environment:
        Variables:
          LANDFALL_BUCKET: {Ref: "Bucket"}
          LANDFALL_ENV: {Ref: "Environment"}
          LANDFALL_LOCAL_ENDPOINT: ""
          LANDFALL_QUEUE_URL: {Ref: "Queue"}
          LANDFALL_SLOW_QUEUE_URL: {Ref: "SlowQueue"}
          LANDFALL_TABLE: {Ref: "Table"}
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: "rate(1 minute)"
      Handler: bootstrap
      LoggingConfig:
        LogGroup: {Ref: "SweeperLogs"}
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
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                  - dynamodb:Query
                Resource: {Fn::GetAtt: ["Table", "Arn"]}
              - Effect: Allow
                Action: ["dynamodb:Query"]
                Resource: {Fn::Sub: "${Table.Arn}/index/by-due"}
              - Effect: Allow
                Action: ["s3:ListBucket"]
                Resource: {Fn::GetAtt: ["Bucket", "Arn"]}
              - Effect: Allow
                Action: ["s3:DeleteObject"]
                Resource: {Fn::Sub: "${Bucket.Arn}/bodies/*"}
              - Effect: Allow
                Action: ["sqs:SendMessage"]
                Resource: [{Fn::GetAtt: ["Queue", "Arn"]}, {Fn::GetAtt: ["SlowQueue", "Arn"]}]
          PolicyName: landfall-sweeper
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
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
  BucketName:
    Description: "Bodies too large for the table"
    Value: {Ref: "Bucket"}
  DeadLetterQueueUrl:
    Description: "Messages that the processor could not handle"
    Value: {Ref: "DeadLetterQueue"}
  DestinationReceiverSecretArn:
    Description: "Show with: landfall destinations secret receiver"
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
    Description: "Set with: landfall secret set cleanedweb"
    Value: {Ref: "SourceCleanedwebSecret"}
  SourceCleanedwebUrl:
    Description: "Register this URL with cleanedweb"
    Value: {Fn::GetAtt: ["SourceCleanedwebFunctionUrl", "FunctionUrl"]}
  SourceCleffApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleff"}
  SourceCleffSecretArn:
    Description: "Set with: landfall secret set cleff"
    Value: {Ref: "SourceCleffSecret"}
  SourceCleffUrl:
    Description: "Register this URL with cleff"
    Value: {Fn::GetAtt: ["SourceCleffFunctionUrl", "FunctionUrl"]}
  SourceCleversearchApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/cleversearch"}
  SourceCleversearchSecretArn:
    Description: "Set with: landfall secret set cleversearch"
    Value: {Ref: "SourceCleversearchSecret"}
  SourceCleversearchUrl:
    Description: "Register this URL with cleversearch"
    Value: {Fn::GetAtt: ["SourceCleversearchFunctionUrl", "FunctionUrl"]}
  SourceProperlyApiUrl:
    Description: "The same source, through the HTTP API"
    Value: {Fn::Sub: "${Api.ApiEndpoint}/webhooks/properly"}
  SourceProperlySecretArn:
    Description: "Set with: landfall secret set properly"
    Value: {Ref: "SourceProperlySecret"}
  SourceProperlyUrl:
    Description: "Register this URL with properly"
    Value: {Fn::GetAtt: ["SourceProperlyFunctionUrl", "FunctionUrl"]}
  TableName:
    Description: "The events and their deliveries"
    Value: {Ref: "Table"}
