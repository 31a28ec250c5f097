"""What is particular to S3 and DynamoDB."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.backend import state_bytes
from harness.machine import APPLY, BACKEND_FILE
from harness.proxy import Reply
from harness.stores import on

S3_BACKEND = """
terraform {
  backend "s3" {
    key                         = "old.tfstate"
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
  }
}"""


@on("dynamodb")
def test_a_stack_on_the_s3_backend_migrates_with_an_empty_plan(engine, store, stack):
    stack.write("backend.tf", S3_BACKEND)
    stack.bare("init", f"-backend-config=bucket={store.name}")
    stack.bare(*APPLY)
    old = stack.bare("state", "pull").json()
    stack.run("migrate", "--backend-config", f"bucket={store.name}")
    store.server.s3.delete_object(Bucket=store.name, Key="old.tfstate")
    stack.assert_no_changes()
    assert stack.state()["lineage"] == old["lineage"]
    assert len(store.bodies()) == 1


@on("dynamodb")
def test_a_policy_that_leaves_out_the_removed_keys_stops_nothing(store, proxy, machine, stack):
    refusal = Reply(400, b'{"__type": "AccessDeniedException"}')
    proxy.hook = lambda request: refusal if b"removed-keys/" in request.body else request.forward()
    stack.seed(state_bytes(1))
    _, other = machine.new_age_key("other.txt")
    assert "Allow writing to" in stack.run("keys", "add", other, "--all").err
    assert "a new state can still be given" in stack.run("keys", "remove", other, "--all").err


@on("dynamodb")
def test_a_write_of_ten_megabytes_with_its_view_takes_at_most_five_requests(store, proxy, stack):
    stack.seed(state_bytes(1))
    state = state_bytes(2, value=random.Random(0).randbytes(5_000_000).hex())
    with stack.backend() as backend:
        assert backend.lock("mine") == 200
        proxy.requests.clear()
        assert backend.post(state, "mine") == 200
        write = list(proxy.requests)
        assert backend.unlock("mine") == 200
    views = [request for request in proxy.requests[len(write) :] if "view.json" in request.path]
    print(f"{len(write)} requests, and {len(views)} for the view")
    assert len(write) + len(views) <= 5
    assert max(len(request.body) for request in write) > 5_000_000
    assert stack.state()["serial"] == 2


@on("s3")
def test_a_wrong_secret_is_an_error_and_not_an_empty_store(store, stack):
    stack.seed(state_bytes())
    for command in ("plan", "locks", "export"):
        said = stack.refuses(command, saying=["SignatureDoesNotMatch"], AWS_SECRET_ACCESS_KEY="wrong-5e1d").err
        assert "wrong-5e1d" not in said


@on("s3")
def test_the_address_can_give_the_endpoint_region_and_profile(store, proxy, machine, stack):
    credentials = machine.root / "credentials"
    pair = [f"{name.lower()} = {machine.env.pop(name)}\n" for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    credentials.write_text("[team]\n" + "".join(pair))
    machine.env |= {
        "AWS_SHARED_CREDENTIALS_FILE": str(credentials),
        "AWS_ENDPOINT_URL": store.server.url,
        "TFKEEP_STORE": f"s3://{store.name}?endpoint={proxy.url}&path_style=true&region=eu-west-1&profile=team",
    }
    stack.seed(state_bytes())
    assert stack.export() == state_bytes()
    assert {request.headers["authorization"].split("/")[2] for request in proxy.requests} == {"eu-west-1"}


@on("dynamodb")
def test_every_object_is_written_with_the_kms_key(store, proxy, stack):
    key = "arn:aws:kms:us-east-1:123456789012:alias/state"
    stack.seed(state_bytes(1), state_bytes(2), TFKEEP_STORE=f"s3://{store.name}/prefix?kms_key_id={key}")
    names = store.server.keys(store.name)
    assert {name.split("/")[0] for name in names} >= {"heads", "versions", "states"}
    for name in names:
        stored = store.server.s3.head_object(Bucket=store.name, Key=f"prefix/{name}")
        assert (stored["ServerSideEncryption"], stored["SSEKMSKeyId"]) == ("aws:kms", key)
    reads = [request for request in proxy.requests if request.method == "GET"]
    assert not any("x-amz-server-side-encryption" in request.headers for request in reads)  # S3 refuses such a read.


@on("dynamodb")
def test_a_bucket_that_demands_the_aes256_header_gets_it_when_asked(store, proxy, stack):
    denied = Reply(403, b"<Error><Code>AccessDenied</Code></Error>")

    def policy(request):
        is_allowed = request.headers.get("x-amz-server-side-encryption") == {"PUT": "AES256"}.get(request.method)
        return request.forward() if is_allowed else denied

    proxy.hook = policy
    stack.refuses("trust", "--new", saying=["?encrypt=true"], TFKEEP_STORE=f"s3://{store.name}/prefix")
    stack.seed(state_bytes(), TFKEEP_STORE=f"s3://{store.name}/prefix?encrypt=true")
    assert stack.export(TFKEEP_STORE=f"s3://{store.name}/prefix") == state_bytes()


@on("s3")
def test_a_listing_of_more_than_one_page_is_read_to_its_end(store, proxy, stack):
    stack.seed(state_bytes())
    # These sort before the real body, and are passed over: only the orphan on the second page is tfkeep's.
    names = [f"0-filler-{number}" for number in range(1000)] + [stack.body_name(9, 1)]
    s3 = store.server.s3
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: s3.put_object(Bucket=store.name, Key=f"prefix/states/app/{name}"), names))
    assert "1 blob" in stack.run("prune").err
    assert any("continuation-token" in request.path for request in proxy.requests)
    assert len(store.bodies()) == 1


@on("s3", "dynamodb")
def test_a_missing_bucket_is_an_error_and_not_an_empty_store(store, machine, stack):
    wrong = store.address().replace(store.name, "no-such-bucket", 1)
    stack.refuses("init", saying=["NoSuchBucket"], TFKEEP_STORE=wrong)
    assert not (stack / BACKEND_FILE).exists()
    stack.seed(state_bytes())
    for command in ("plan", "locks", "export"):
        stack.refuses(command, saying=["NoSuchBucket"], TFKEEP_STORE=wrong)


@on("dynamodb")
@pytest.mark.parametrize("is_lock_table", [False, True], ids=["missing", "old-lock-table"])
def test_an_unsuitable_table_is_an_error_and_not_an_empty_store(store, stack, is_lock_table):
    table = f"{store.name}-other"
    if is_lock_table:
        store.server.new_table(table, "LockID")
    for command in ("init", "locks"):
        stack.refuses(command, saying=[table, "pk"], TFKEEP_STORE=f"s3://{store.name}?dynamodb_table={table}")
    assert not (stack / BACKEND_FILE).exists()


@on("s3")
def test_a_conflict_between_concurrent_requests_is_retried(store, proxy, stack):
    stack.seed(state_bytes(1))
    refusals = [Reply(409, b"<Error><Code>ConditionalRequestConflict</Code></Error>")] * 2
    proxy.hook = lambda request: (
        refusals.pop() if refusals and "/heads/" in store.server.written_key(request) else request.forward()
    )
    with stack.backend() as backend:
        assert backend.post(state_bytes(2)) == 200
    assert refusals == []
    assert "cannot save" not in backend.job.output
    assert stack.export() == state_bytes(2)
