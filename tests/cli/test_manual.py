"""The manual is true: its `console` examples print what they say, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from protoloupe.ui.shell.action_registry import ACTIONS
from tests.cli import manual_inputs
from tests.support import PROJECT

PAGES = {page: page.read_text("utf-8") for page in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md")))}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", PAGES[page], flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Those within the project, each as a file and an anchor."""
    targets = re.findall(r"\]\(([^):]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    parts = (target.partition("#") for target in targets)
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


def expected_status(name, printed):
    return int({"diff": bool(printed), "find": not printed, "check": not printed.startswith("ok")}.get(name, False))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    manual_inputs.write_all(folder)
    return folder


@pytest.mark.parametrize("page", [each for each in PAGES if blocks(PAGES[each], "console")], ids=lambda page: page.name)
def test_the_examples(cli, tmp_path, inputs, page):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    sessions = "".join(blocks(PAGES[page], "console"))
    examples = re.findall(r"^\$ protoloupe (.*)\n((?:[^$].*\n)*)", sessions, re.MULTILINE)
    assert len(examples) == len(re.findall(r"^\$", sessions, re.MULTILINE))
    for line, printed in examples:
        command, head, target = re.fullmatch(r"(.*?)(?: \| head -(\d+)| > ([\w.]+))?", line).groups()
        words = shlex.split(command)
        status, out, err = cli(*words)
        if target:
            (tmp_path / target).write_bytes(out.encode("utf-8", "surrogateescape"))
        lines = (err if target else out + err).replace("\r\n", "\n").splitlines(keepends=True)
        shown = "".join(lines[: int(head) if head else None])
        assert (line, status, shown) == (line, expected_status(words[0], printed), printed)


@pytest.mark.skipif(not shutil.which("git") or os.name != "posix", reason="needs git and a shell")
def test_the_hook_refuses_a_typo_that_is_staged(tmp_path, inputs):
    def git(*arguments):
        settings = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)

    shutil.copy(inputs / "gateway.proto", tmp_path)
    shutil.copy(inputs / "typo.txtpb", tmp_path / "gateway.txtpb")
    git("init"), git("add", ".")
    hook = tmp_path / ".git" / "hooks" / "pre-commit"
    hook.write_text(*blocks(PAGES[PROJECT / "docs" / "recipes.md"], "sh"))
    hook.chmod(0o755)
    shutil.copy(inputs / "gateway.txtpb", tmp_path)
    refused = git("commit", "-m", "Only the copy that is not staged is right")
    assert refused.returncode and "no field retrys" in refused.stderr
    assert git("commit", "-am", "Both are").returncode == 0


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links(readme)}
    assert set(PROJECT.glob("docs/images/*")) <= {target for page in PAGES for target, _ in links(page)}


def test_every_menu_item_that_is_named_exists():
    items = {f"{action.menu.replace('/', ' > ')} > {action.title.replace('&', '').rstrip('…')}" for action in ACTIONS}
    known = (*items, *(action.menu.replace("/", " > ") for action in ACTIONS if "/" in action.menu))
    text = " ".join(" ".join(map(prose, PAGES)).split())
    named = re.findall(r"(?=\b((?:File|Edit|View|Go|Schema|Tools|Help) > .{60}))", text)
    assert named
    assert [each for each in named if not each.startswith(known)] == []
