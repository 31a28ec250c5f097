"""The manual's links lead somewhere, and its reference says what the program does."""

import os
import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import pytest
from harness.pages import CHECKOUT, DOCS, broken_links, links, prose

PAGES = [
    *CHECKOUT.glob("*.md"),
    *(page for top in ("docs", "modules", "examples", "src") for page in CHECKOUT.glob(f"{top}/**/*.md")),
]
SOURCES = [file for file in CHECKOUT.glob("src/**/*") if re.fullmatch(r"(?!.*_(test|fuzz)).*\.(cc|h)", file.name)]


@pytest.fixture(scope="module")
def commands():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(CHECKOUT / "packaging/package")
        import command_help

        yield command_help.read(Path(shutil.which("tfkeep")))[1]


def literals(file):
    """Its strings, with those that the compiler would join joined."""
    code = re.sub(r'"\s*\n\s*"', "", re.sub(r"^\s*//.*", "", file.read_text(), flags=re.M))
    return [text.replace('\\"', '"') for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)]


def test_every_link_leads_somewhere():
    assert broken_links(PAGES) == []


def test_every_page_is_in_the_table_of_contents():
    assert set(DOCS.rglob("*.md")) - {file for file, _ in links(DOCS / "README.md")} == {DOCS / "README.md"}


def test_comments_name_only_pages_that_exist():
    named = {page for file in SOURCES for page in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [page for page in named if not (CHECKOUT / page).exists()] == []


def test_the_readme_is_short():
    assert len((CHECKOUT / "README.md").read_text().split()) <= 800


def test_the_page_of_commands_is_what_the_program_says(commands):
    import reference

    page = DOCS / "reference/commands.md"
    if os.environ.get("TFKEEP_REWRITE_DOCS"):
        page.write_text(reference.page(commands))
    assert page.read_text() == reference.page(commands), "`./dev docs` rewrites it"


def test_each_command_has_an_example_that_it_would_take(commands):
    for command in commands:
        assert command.example.startswith(f"tfkeep {command.name}"), "give it a line in src/cli/help.cc"
        words = shlex.split(command.example)[len(command.name.split()) + 1 :]
        words = iter(takewhile(lambda word: word not in ("<", ">"), words))
        options = {parameter.name: parameter.value for parameter in command.parameters}
        operands = []
        for word in words:
            if word.startswith("--") and word != "--":
                assert word in options, command.example
                assert not options[word] or next(words)
            elif word != "--":
                operands.append(word)
        wanted = command.usage.partition("[OPTIONS]")[2].split()
        assert sum(not one.startswith("[") for one in wanted) <= len(operands) <= len(wanted), command.example


def test_help_starts_with_the_everyday_commands(stack):
    assert re.findall(r"^  (\S+)", stack.run("--help").out, re.M)[:4] == ["view", "history", "diff", "review"]


def test_no_message_points_to_a_page_that_an_installed_copy_may_lack():
    named = [text for file in SOURCES for text in literals(file) if re.search(r"\w\.md\b", text)]
    assert named == ["readme.md"]  # That is a file of a published module.


def test_a_new_state_is_offered_only_with_its_cost():
    offers = [text for file in SOURCES for text in literals(file) if "trust --new" in text]
    assert offers
    assert [offer for offer in offers if "create every resource again" not in offer] == []


def test_each_error_in_troubleshooting_is_in_the_programs_own_words():
    said = "\n".join(text for file in SOURCES for text in literals(file))
    errors = re.findall(r"^### `+ ?(.*?) ?`+$", prose(DOCS / "guide/troubleshooting.md"), re.M)
    assert len(errors) > 40
    pieces = {piece.strip(' ":,;') for error in errors for piece in error.split("…")}
    assert [piece for piece in pieces if piece not in said] == []


def test_the_table_of_the_api_has_exactly_the_servers_routes_and_a_workspaces_attributes(shared_server, name):
    page = (DOCS / "reference/hcp-api.md").read_text()
    listed = {
        f"{method} /api/v2{re.sub(r':[a-z-]+', '*', path)}"
        for methods, path in re.findall(r"^\| ([A-Z, ]+) \| `(/\S+)` \|", page, re.M)
        for method in methods.split(", ")
    }
    routes = shared_server.request("GET", "/api/tfkeep/v1/routes").json()
    assert listed == {re.sub(r"[a-z]*-?\{\w+\}", "*", route) for route in routes if " /api/v2/" in route}

    shared_server.create_workspace(name)
    attributes = shared_server.request("GET", f"/api/v2/organizations/default/workspaces/{name}").data["attributes"]
    assert [attribute for attribute in attributes if f"`{attribute}`" not in page] == []
