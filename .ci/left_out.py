"""Lists the tests that a folder's JUnit reports call skipped, by reason. With CI set, that is a failure."""

import os
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

# Other projects' files are not ours to ship, and our own fixtures cover the same behaviour.
OPTIONAL = "there is no ../shared/corpus beside this checkout"


def skipped_in(reports: Path) -> dict[str, list[str]]:
    tests = defaultdict(list)
    for report in reports.glob("*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            if (skip := case.find("skipped")) is not None:
                reason = skip.get("message", "").strip().rpartition("\n")[2]  # GoogleTest puts the place first.
                tests[reason].append(f"{case.get('classname')}.{case.get('name')}")
    return tests


def main(reports: Path) -> str | None:
    skipped = skipped_in(reports)
    for reason, tests in sorted(skipped.items()):
        print(f"\nLeft out {len(tests)}, because {reason}:", *sorted(tests), sep="\n  ")
    if os.environ.get("CI") and skipped.keys() - {OPTIONAL}:
        return "\nCI is set, so leaving out a test is a failure."
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
