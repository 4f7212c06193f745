"""Looking at our pages, and at Neo4j Browser, in a real web browser."""

from contextlib import contextmanager

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# In CSS pixels: a phone, and A4 within the pages' margins.
PHONE, A4 = 390, 703
# The widest font that a reader is likely to have. Every folded part is opened.
PREPARE = """() => {
  document.body.style.fontFamily = '"DejaVu Sans"';
  document.querySelectorAll('details').forEach(part => { part.open = true; });
}"""
FAULTS = r"""() => {
  const faults = [], start = element => element.textContent.trim().slice(0, 40);
  for (const box of document.querySelectorAll('html, .table, .tiles div, .row'))
    if (box.scrollWidth > box.clientWidth + 1) faults.push('overflows: ' + start(box));
  for (const text of document.querySelectorAll('svg text')) {
    const own = text.getBoundingClientRect(), all = text.closest('svg').getBoundingClientRect();
    if (own.left < all.left - 1 || own.right > all.right + 1) faults.push('cut: ' + start(text));
  }
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = texts.nextNode();)
    for (const word of node.data.matchAll(/(?<!\S)(\d[\d,.]*%?|[A-Za-z]{2,10})(?!\S)/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (range.getClientRects().length > 1) faults.push('broken: ' + word[0]);
    }
  return faults;
}"""


@contextmanager
def opened(chromium, address, width=1400, height=900):
    """A new visitor's page. It may ask for nothing but its own file or server."""
    own, outside = address.partition("/browser/")[0], []

    def gate(route):
        if route.request.url.startswith(own):
            return route.continue_()
        outside.append(route.request.url)
        route.abort()

    with chromium.new_context(viewport={"width": width, "height": height}) as context:
        context.set_default_timeout(120_000)
        context.route("**/*", gate)
        page = context.new_page()
        page.goto(address)
        yield page
    assert outside == []


def layout_faults(chromium, path):
    """What overflows, is cut off or breaks in mid-word, on a phone and on paper."""
    faults = []
    with opened(chromium, path.as_uri()) as page:
        page.evaluate(PREPARE)
        for media, width in (("screen", PHONE), ("print", A4)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            faults += [f"{media}: {fault}" for fault in page.evaluate(FAULTS)]
    return faults


def sign_in(page, password):
    """Sign in to Neo4j Browser, and wait until it has taken the server's defaults."""
    page.get_by_test_id("password").fill(password)
    page.get_by_test_id("connect").click()
    page.wait_for_function("() => localStorage['neo4j.grass']?.includes('RiskgraphAsked')")
