"""The README's code, so that the tests run what a newcomer pastes."""

import re

from .servers import PACKAGE

README = (PACKAGE / "README.md").read_text()


def blocks(heading, url):
    """The section's Python blocks, aimed at a test's server."""
    section = README.split(f"# {heading}\n")[1].split("\n## ")[0]
    found = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    assert all(url == "redis://localhost" for url in re.findall(r'redis://[^"]*', "".join(found)))
    return [block.replace("redis://localhost", url) for block in found]


def lines_in(*blocks):
    return [line for block in blocks for line in block.splitlines() if line]
