"""The model tests of src/state and src/server/backup, with far more sequences than the unit tests run."""

import pytest

SEQUENCES, SHARE = 100_000, 2_000


@pytest.mark.soak
@pytest.mark.parametrize("first", range(1, SEQUENCES, SHARE))
@pytest.mark.parametrize("model", ["WrapperModel", "ServerModel"])
def test_no_sequence_loses_or_buries_a_version(stack, model, first):
    seeds = f"{first}-{first + SHARE - 1}"
    result = stack.call("unit_tests", f"--gtest_filter={model}.No*", TFKEEP_MODEL_SEEDS=seeds, TMPDIR="/dev/shm")
    assert "[  PASSED  ] 1 test." in result.out
