"""The system's Chromium, through Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from rig.toolchain import BROWSERS, required


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=required(*BROWSERS))
        yield browser
        browser.close()


def open_page(browser, path, anchor="", width=1440, height=900, **options):
    """The page gets `faults`: console errors, exceptions, dialogs, and requests for anything but a page."""
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.faults = []
    page.on("console", lambda message: message.type in ("error", "warning") and page.faults.append(message.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("dialog", lambda dialog: (page.faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or page.faults.append(request.url))
    page.goto(path.as_uri() + anchor)
    return page
