"""Opening a page in a real browser."""

import re

MARKUP = "<img src=x onerror=window.hacked=1></script><b>{{metrics}}"
DESKTOP, PHONE = 1440, 390


def open_page(browser, path, width=DESKTOP):
    """Open a page, and check that it is offline, harmless and no wider than the screen."""
    page, faults = browser.new_page(viewport={"width": width, "height": 900}, has_touch=width == PHONE), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route(re.compile("^https?:"), lambda route: (faults.append(route.request.url), route.abort()))
    page.goto(path.as_uri())
    page.evaluate("async () => { if (document.querySelector('.chart')) await charts }")

    assert faults == []
    assert page.evaluate("window.hacked") is None
    assert page.locator("img[src=x], td b, p b, h1 b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def visit(browser, path, charts, width=DESKTOP):
    """The text of a page on the synthetic market, and the open page, which must have all of its `charts`."""
    page = open_page(browser, path, width)
    assert page.locator(".chart").count() == page.locator(".chart .ytitle").count() == charts
    assert page.locator(".chart .trace, .chart .hm").count() >= charts
    assert path.stat().st_size < 15e6
    text = page.locator("body").inner_text()
    assert "synthetic" in text[:400]
    assert not re.search(r"\bnan\b", text)
    return text, page
