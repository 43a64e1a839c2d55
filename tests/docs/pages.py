"""What the manual's pages and the tutorials are both held to."""

import re


def anchors_of(page, in_jupyter=False):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    if in_jupyter:  # which keeps a heading's capitals
        return {each.replace(" ", "-") for each in headings}
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def check_links(page, markdown):
    in_jupyter = page.suffix == ".ipynb"
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", markdown):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target, in_jupyter), f"{path}#{anchor}"
