"""The permissions that AWS would want for a signed request. A request that is not listed here raises `Unknown`."""

import base64
import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.iam_policies import Call, Unknown


def signer_of(request):
    """The id of the access key, the region and the service."""
    scope = re.search(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/", request.headers.get("authorization", ""))
    if not scope:
        raise Unknown(f"the unsigned request {request.method} {request.path}")
    return scope.groups()


def call_in(region, action, resource, *keys):
    """Takes the call to have come over TLS, as it does at AWS's own endpoints."""
    return Call(action, resource, (*keys, ("aws:RequestedRegion", region), ("aws:SecureTransport", "true")))


def key_call(region, action, key_arn, context, via=None):
    """`via` is the service that uses the key on the caller's behalf."""
    keys = [(f"kms:EncryptionContext:{name}", value) for name, value in context.items()]
    keys += [("kms:ViaService", f"{via}.{region}.amazonaws.com")] if via else []
    return call_in(region, f"kms:{action}", key_arn, *keys)


def _place_of(request):
    """The bucket, the object's key and the query. With a custom endpoint, tfkeep puts the bucket in the path."""
    url = urlsplit(request.path)
    bucket, _, key = unquote(url.path).removeprefix("/").partition("/")
    return bucket, key, dict(parse_qsl(url.query, keep_blank_values=True))


_KEY_HEADER = "x-amz-server-side-encryption-aws-kms-key-id"
# Others, such as those for an ACL, tags or a copy, need permissions of their own.
_S3_HEADERS = {
    "x-amz-content-sha256",
    "x-amz-date",
    "x-amz-security-token",
    "x-amz-server-side-encryption",
    _KEY_HEADER,
}


def _s3(request, region, account):
    bucket, key, query = _place_of(request)
    arn = f"arn:aws:s3:::{bucket}"
    if unknown := {name for name in request.headers if name.startswith("x-amz-")} - _S3_HEADERS:
        raise Unknown(f"the S3 headers {sorted(unknown)}")
    is_listing = query.keys() - {"continuation-token", "delimiter", "prefix"} == {"list-type"}
    if request.method == "GET" and not key and is_listing:
        keys = [(f"s3:{name}", query[name]) for name in ("prefix", "delimiter") if name in query]
        return [call_in(region, "s3:ListBucket", arn, *keys)]
    if request.method not in ("GET", "PUT", "DELETE") or not key or query:
        raise Unknown(f"the S3 request {request.method} {request.path}")
    arn += f"/{key}"
    calls = [call_in(region, f"s3:{request.method.title()}Object", arn)]
    if request.method == "PUT" and "if-match" in request.headers:
        calls.append(call_in(region, "s3:GetObject", arn))
    if request.method == "PUT" and (kms_key := request.headers.get(_KEY_HEADER) or account.bucket_key(bucket)):
        calls.append(key_call(region, "GenerateDataKey", account.key_arn(kms_key, region), {"aws:s3:arn": arn}, "s3"))
    return calls


def _dynamodb(request, region, account):
    action, body = request.headers["x-amz-target"].partition(".")[2], json.loads(request.body)
    if action in ("GetItem", "PutItem", "DeleteItem"):
        partition = body["Item" if action == "PutItem" else "Key"]["pk"]
    elif action == "Query" and "IndexName" not in body and re.fullmatch(r"pk = :\w+", body["KeyConditionExpression"]):
        partition = body["ExpressionAttributeValues"][body["KeyConditionExpression"].split()[2]]
    else:
        raise Unknown(f"this dynamodb:{action}")
    table = account.table_arn(body["TableName"], region)
    return [call_in(region, f"dynamodb:{action}", table, ("dynamodb:LeadingKeys", partition["S"]))]


def _kms(request, region, account):
    action, body = request.headers["x-amz-target"].partition(".")[2], json.loads(request.body)
    if action not in ("Encrypt", "Decrypt", "DescribeKey"):
        raise Unknown(f"kms:{action}")
    # moto's ciphertext starts with the id of its key.
    key = base64.b64decode(body["CiphertextBlob"])[:36].decode() if action == "Decrypt" else body["KeyId"]
    return [key_call(region, action, account.key_arn(key, region), body.get("EncryptionContext", {}))]


def calls_of(request, account):
    _, region, service = signer_of(request)
    if translate := {"s3": _s3, "dynamodb": _dynamodb, "kms": _kms}.get(service):
        return translate(request, region, account)
    action = f"{service}:{dict(parse_qsl(request.body.decode())).get('Action')}"
    if action not in ("ec2:DescribeInstances", "sts:GetCallerIdentity"):
        raise Unknown(action)
    return [call_in(region, action, "*")]


def calls_shown_by(reply, request, account):
    """What a read of an object needs besides, which depends on the object."""
    _, region, service = signer_of(request)
    bucket, key, _ = _place_of(request)
    if service != "s3" or request.method != "GET" or not key:
        return []
    if reply.status == 404:  # S3 tells only a caller who may list that an object is missing.
        return [call_in(region, "s3:ListBucket", f"arn:aws:s3:::{bucket}")]
    if kms_key := reply.headers.get(_KEY_HEADER):
        context = {"aws:s3:arn": f"arn:aws:s3:::{bucket}/{key}"}
        return [key_call(region, "Decrypt", account.key_arn(kms_key, region), context, "s3")]
    return []
