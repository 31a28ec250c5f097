"""What `./dev test aws` promises to the owner of an account. moto stands in for the account."""

import os
from pathlib import Path

import pytest
from harness.mock_aws import variables_for
from harness.stores import on

ROOT = Path(__file__).resolve().parents[2]


def test_the_command_refuses_unless_a_bucket_a_table_and_a_key_are_named(stack):
    refusal = stack.call(ROOT / "dev", "test", "aws", code=2, TFKEEP_AWS_TABLE="named").err
    assert "Set TFKEEP_AWS_BUCKET TFKEEP_AWS_KEY." in refusal


@pytest.fixture
def suite(store, machine, stack):
    """Runs it on a versioned bucket and a table that hold a state of their owner's."""
    moto = store.server
    moto.s3.put_bucket_versioning(Bucket=store.name, VersioningConfiguration={"Status": "Enabled"})
    stack.seed(b"{}")
    key = moto.client("kms").create_key()["KeyMetadata"]["KeyId"]
    env = {name: value for name, value in os.environ.items() if name.startswith(("TFKEEP_TEST_", "PYTHON"))}
    env |= variables_for(moto.url) | {
        "TFKEEP_AWS_BUCKET": store.name,
        "TFKEEP_AWS_TABLE": store.name,
        "TFKEEP_AWS_KEY": key,
    }

    def contents():
        listing = moto.s3.list_object_versions(Bucket=store.name)
        return listing["Versions"], listing.get("DeleteMarkers"), moto.dynamodb.scan(TableName=store.name)["Items"]

    def run(*arguments, **options):
        before = contents()
        result = stack.call("pytest", "-n0", ROOT / "tests/aws/in_account.py", *arguments, **env | options)
        assert contents() == before
        return result.out + result.err

    return run


@on("dynamodb")
def test_the_suite_leaves_the_account_as_it_was(suite):
    assert "3 passed" in suite("-k", "any_letters or key_contract")


@on("dynamodb")
@pytest.mark.soak
def test_the_whole_suite_passes(suite):
    suite()


@on("dynamodb")
def test_the_suite_writes_nothing_to_an_account_that_it_could_not_clear(suite):
    said = suite(code=2, TFKEEP_AWS_TABLE="absent")
    assert "nothing was written" in said
    assert "ResourceNotFoundException" in said
