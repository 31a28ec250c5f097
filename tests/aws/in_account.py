"""The store and key suites in the caller's own AWS account. `./dev test aws` runs this file.

Its name does not start with test_, so no other run collects it. It has the tests that need no proxy before the store.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import BotoCoreError, ClientError
from harness.aws_account import AccountStore, AwsAccount, Unusable
from harness.backend import state_bytes
from keys import test_key_services
from stores import test_store_moves, test_stores

STATES = [state_bytes(serial, value=f"value-{serial}") for serial in (1, 2, 3)]


@pytest.fixture(scope="module")
def account():
    try:
        account = AwsAccount()
        account.clear()  # There is nothing yet. It shows, before any write, that the caller may look for what to clear.
    except (Unusable, BotoCoreError, ClientError) as error:
        pytest.exit(f"nothing was written, because this account cannot be used: {error}", 2)
    yield account
    account.clear()


@pytest.fixture(params=["dynamodb", "s3"])
def store(request, account, machine, team_key):
    store = AccountStore(account, has_table=request.param == "dynamodb")
    machine.env |= account.variables() | {"TFKEEP_STORE": store.address()}
    return store


def test_the_store_keeps_the_store_contract(store, stack):
    test_stores.test_the_conformance_suite_passes(store, stack)


def test_large_states_round_trip(store, stack):
    test_stores.test_incompressible_states_round_trip_around_every_value_limit(store, stack)


def test_a_name_may_hold_any_letters(store, machine, stack):
    test_stores.test_a_name_may_hold_slashes_spaces_and_any_letters(store, machine, stack)


def test_states_move_in_and_out(store, machine, tmp_path):
    old = f"file://{tmp_path}/old"
    test_store_moves.test_every_state_moves_in_and_out_with_its_history(store, machine, old, tmp_path)


def test_one_of_several_writers_gets_the_lock(store, stack):
    stack.seed(STATES[0])
    with stack.backend() as one, stack.backend() as two, stack.backend() as three, ThreadPoolExecutor(3) as pool:
        writers = {"one": one, "two": two, "three": three}
        statuses = dict(zip(writers, pool.map(lambda name: writers[name].lock(name), writers), strict=True))
        [winner] = (name for name, status in statuses.items() if status == 200)
        assert stack.locks() == [winner]
        assert writers[winner].post(STATES[1], winner) == 200
        assert writers[winner].unlock(winner) == 200
    assert (stack.export(), stack.locks()) == (STATES[1], [])


def test_s3_encrypts_each_object_with_the_key_in_the_address(account, store, machine, stack):
    machine.env["TFKEEP_STORE"] = store.address(f"kms_key_id={account.key_arn}")
    stack.seed(*STATES)
    assert stack.export() == STATES[-1]
    assert {account.encryption_key_of(f"{store.name}/{key}") for key in store.keys(store.name)} == {account.key_arn}


def test_kms_keeps_the_key_contract(account, machine, stack):
    machine.env |= account.variables()
    test_key_services.assert_conforms(stack, f"awskms://{account.key}")


def test_a_state_is_rotated_to_kms_and_another_machine_plans_with_it(account, store, machine, stack, new_machine):
    stack.apply()
    machine.env["TFKEEP_KEYS"] = f"awskms://{account.key_arn}"
    stack.run("keys", "rotate")
    stack.run("doctor")

    colleague = new_machine().stack()
    colleague.machine.env |= account.variables() | {name: machine.env[name] for name in ("TFKEEP_STORE", "TFKEEP_KEYS")}
    colleague.run("trust")
    colleague.run("init")
    colleague.assert_no_changes()
