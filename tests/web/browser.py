"""Headless Chromium that talks to loopback only, and the page as a person uses it."""

import contextlib

from playwright.sync_api import expect, sync_playwright

from tests.support.peers import program

# It only ends a failing test.
_PATIENCE = 60_000
# This takes the place of Playwright's list, so it also has those that call out or stall a test.
_UNWANTED = (
    # The address bar's popups, which cost most of a second for each new window.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess,"
    "AimEnabled,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding"
)
_OFFLINE = [
    f"--disable-features={_UNWANTED}",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    # The first rule plays a site that has pointed its own name at this machine.
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium():
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)
        with contextlib.closing(browser):
            yield browser


class Tab:
    """A fresh profile with one page. It accepts the relay's certificate only for an https link."""

    def __init__(self, browser, link, **options):
        self.context = browser.new_context(ignore_https_errors=link.startswith("https"), **options)
        self.context.set_default_timeout(_PATIENCE)
        self.page = self.context.new_page()
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_violation)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.box = self.page.get_by_role("textbox", name="Message")
        self.rows = self.page.locator(".message")
        self.link = link

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def open(self):
        self.page.goto(self.link)
        return self

    def row(self, text):
        return self.rows.filter(has=self.page.locator(".body", has_text=text))

    def sees(self, text):
        expect(self.row(text)).to_be_in_viewport()

    def say(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def texts(self):
        return self.page.locator(".message .body").all_text_contents()

    def member(self, name):
        return self.page.locator("#members li", has_text=name)

    def search(self, query):
        self.page.keyboard.press("Control+k")
        self.page.keyboard.type(f"{query}\n")
        return self.page.locator(".hit")
