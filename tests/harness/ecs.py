"""What ECS would start from a task definition. moto stores definitions, but starts nothing."""

from harness.iam_calls import call_in, key_call


def definition_of(aws, task_arn):
    return aws.client("ecs").describe_task_definition(taskDefinition=task_arn)["taskDefinition"]


def container_of(aws, task_arn):
    [container] = definition_of(aws, task_arn)["containerDefinitions"]
    return container


def launch_of(aws, task_arn):
    """The arguments for the image's entry point, and the environment with each secret read from SSM.

    Fargate also sets the region. It serves credentials and task protection too, which a test must supply itself.
    """
    container = container_of(aws, task_arn)
    environment = {"AWS_REGION": aws.region, "AWS_DEFAULT_REGION": aws.region}
    environment |= {each["name"]: each["value"] for each in container["environment"]}
    for secret in container["secrets"]:
        name = secret["valueFrom"].partition(":parameter")[2]
        [parameter] = aws.client("ssm").get_parameters(Names=[name], WithDecryption=True)["Parameters"]
        assert parameter["ARN"] == secret["valueFrom"]
        environment[secret["name"]] = parameter["Value"]
    return container.get("command", []), environment


def calls_to_start(aws, task_arn):
    """What Fargate asks of AWS as the execution role, by AWS's documentation, for an image in any ECR repository.

    The sources are the ECS guide's page on that role and, for the rights to a log group's key, AWS's managed policy
    CloudWatchLogsAPIKeyAccess, which has those that go with PutLogEvents.
    """
    container, region, account = container_of(aws, task_arn), aws.region, task_arn.split(":")[4]
    repository = f"arn:aws:ecr:{region}:210987654321:repository/agent"
    calls = [call_in(region, "ecr:GetAuthorizationToken", "*")]
    for action in ("BatchCheckLayerAvailability", "BatchGetImage", "GetDownloadUrlForLayer"):
        calls.append(call_in(region, f"ecr:{action}", repository))

    keys = {each["Name"]: each["KeyId"] for each in aws.client("ssm").describe_parameters()["Parameters"]}
    for parameter in (secret["valueFrom"] for secret in container["secrets"]):
        calls.append(call_in(region, "ssm:GetParameters", parameter))
        key = keys[parameter.partition(":parameter")[2]]
        calls.append(key_call(region, "Decrypt", key, {"PARAMETER_ARN": parameter}, "ssm"))

    options = container["logConfiguration"]["options"]
    [group] = aws.client("logs").describe_log_groups(logGroupNamePrefix=options["awslogs-group"])["logGroups"]
    group_arn = f"arn:aws:logs:{region}:{account}:log-group:{group['logGroupName']}"
    stream = f"{group_arn}:log-stream:{options['awslogs-stream-prefix']}/{container['name']}/0123"
    calls += [call_in(region, f"logs:{action}", stream) for action in ("CreateLogStream", "PutLogEvents")]
    if key := group.get("kmsKeyId"):
        context = {"aws:logs:arn": group_arn}
        calls += [key_call(region, action, key, context, "logs") for action in ("GenerateDataKey", "Decrypt")]
        calls.append(key_call(region, "DescribeKey", key, {}, "logs"))
    return calls
