"""The example workflow's own script, with a stand-in for gh."""

import json
from pathlib import Path

import pytest
import yaml

WORKFLOW = yaml.safe_load((Path(__file__).parents[2] / "examples/review-pull-request.yml").read_text())
GH = """#!/bin/bash
if [ "$2" = --paginate ]; then jq -r "${@: -1}" comments.json; else echo "$@" >> sent; fi
"""
BOT, FIRST_LINE = "github-actions[bot]", "<!-- ours -->"


@pytest.mark.parametrize(
    ("earlier", "target"), [([], "7/comments"), ([(BOT, FIRST_LINE)], "comments/0")], ids=["first", "again"]
)
def test_the_workflow_edits_its_own_comment_and_no_other(stack, earlier, target):
    comments = [*earlier, ("someone", FIRST_LINE), (BOT, "of another workflow")]
    listed = [{"id": id, "user": {"login": who}, "body": body} for id, (who, body) in enumerate(comments)]
    stack.write("comments.json", json.dumps(listed))
    stack.write("review.md", "the review\n")
    stack.write("bin/gh", GH)
    (stack / "bin/gh").chmod(0o755)
    env = {"PATH": f"{stack / 'bin'}:{stack.machine.env['PATH']}", "GITHUB_REPOSITORY": "team/app", "PULL_REQUEST": 7}
    stack.call("bash", "-ec", WORKFLOW["jobs"]["review"]["steps"][-1]["run"], FIRST_LINE=FIRST_LINE, **env)
    [sent] = (stack / "sent").read_text().splitlines()
    assert f"repos/team/app/issues/{target} " in sent
    assert ("PATCH" in sent) == bool(earlier)
    assert (stack / "comment.md").read_text() == f"{FIRST_LINE}\nthe review\n"
