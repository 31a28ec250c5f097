"""Finds each TRY that follows another element of a braced list. If it returns, GCC leaks the elements before it."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

LITERAL_OR_COMMENT = re.compile(r"""R"(\w*)\(.*?\)\1"|"(\\.|[^"\\\n])*"|'(\\.|[^'\\])'|//[^\n]*""", re.DOTALL)
# clang-format puts a space before a block's brace, and before a list's only where an operator or `return` precedes it.
BEFORE_LIST = re.compile(r"(\S|([=,({?]|\s:|return)\s+)\Z")


@dataclass
class Bracket:
    is_list: bool = False
    is_block: bool = False
    has_comma: bool = False


def late_tries(source: str) -> Iterator[int]:
    code = LITERAL_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), source)
    brackets = [Bracket(is_block=True)]
    for token in re.finditer(r"[{}(),]|\bTRY\b", code):
        match token[0]:
            case "TRY":
                if any(
                    one.is_list and one.has_comma for one in takewhile(lambda one: not one.is_block, brackets[::-1])
                ):
                    yield code.count("\n", 0, token.start()) + 1
            case "(":
                brackets.append(Bracket())
            case "{":
                is_list = BEFORE_LIST.search(code[max(0, token.start() - 120) : token.start()]) is not None
                brackets.append(Bracket(is_list=is_list, is_block=not is_list))
            case ",":
                brackets[-1].has_comma = True
            case _:
                brackets.pop()


if __name__ == "__main__":
    files = sorted([*Path("src").rglob("*.h"), *Path("src").rglob("*.cc")])
    places = [f"{file}:{line}" for file in files for line in late_tries(file.read_text())]
    sys.exit("\n".join(f"{place}: move this TRY out of the braced list" for place in places) or None)
