"""The reports of the monitoring model and of the application model, as one page."""

import re

# Where a tag gives an id, or points to one.
REFERENCE = re.compile(r'\sid="|href="#|url\(#')


def joined(monitoring: str, application: str) -> str:
    """The first page, with the links and the contents of the second after its own."""
    apart = re.sub(r"<[^>]*>", lambda tag: REFERENCE.sub(r"\g<0>application-", tag[0]), application)
    links, contents = (_inside(tag, apart) for tag in ("nav", "main"))
    page = monitoring.replace("<nav>", "<nav><b>Monitoring model</b>", 1)
    page = page.replace("</nav>", f"<b>Application model</b>{links}</nav>", 1)
    return page.replace("</main>", f"</main>\n<main>{contents}</main>", 1)


def _inside(tag: str, page: str) -> str:
    return page.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
