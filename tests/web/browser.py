"""Headless browsers that talk to loopback only, and the page as a person uses it."""

import contextlib
import os

import pytest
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
# Firefox calls nobody. Every name also resolves to this machine, in case something was missed.
_QUIET_FIREFOX = {
    "network.dns.forceResolve": "127.0.0.1",
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    # The panel would take the keyboard from every page.
    "browser.download.alwaysOpenPanel": False,
    # A process for each new window would cost more than most tests do.
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.keepProcessesAlive.web": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    **dict.fromkeys(
        [
            "app.normandy.enabled",
            "app.update.auto",
            "browser.safebrowsing.downloads.enabled",
            "browser.safebrowsing.malware.enabled",
            "browser.safebrowsing.phishing.enabled",
            "browser.search.update",
            "datareporting.healthreport.uploadEnabled",
            "datareporting.policy.dataSubmissionEnabled",
            "dom.push.connection.enabled",
            "extensions.getAddons.cache.enabled",
            "extensions.systemAddon.update.enabled",
            "extensions.update.enabled",
            "media.gmp-manager.updateEnabled",
            "network.captive-portal-service.enabled",
            "network.connectivity-service.enabled",
            "toolkit.telemetry.enabled",
            "toolkit.telemetry.unified",
        ],
        False,
    ),
}
# For a test of what the server does, which a second browser would only repeat.
in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
TOKEN = """() => [...Object.keys(localStorage), ...Object.keys(sessionStorage)]
    .map((key) => key.split(".seat.")[1]).find(Boolean)"""
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


@contextlib.contextmanager
def launched(name="chromium"):
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        if name == "firefox":
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program("firefox-esr"),
                firefox_user_prefs=_QUIET_FIREFOX,
                # Without this, a release ignores the setting for its settings server.
                env=os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
            )
        else:
            browser = playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)
        with contextlib.closing(browser):
            yield browser


class Tab:
    """A fresh profile with one page. It accepts the relay's certificate only for an https link."""

    def __init__(self, browser, link, notes_requests=False, **options):
        self.context = browser.new_context(ignore_https_errors=link.startswith("https"), **options)
        self.context.set_default_timeout(_PATIENCE)
        self.page = self.context.new_page()
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_violation)
        if notes_requests:
            self.requests = []
            self.page.on("request", lambda request: self.requests.append(request.url))
        self.box = self.page.get_by_role("textbox", name="Message")
        self.rows = self.page.locator(".message")
        self.dialog = self.page.get_by_role("dialog")
        self.alert = self.page.locator("#problem")
        self.page.on("dialog", lambda question: question.accept())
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

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def listed(self, label):
        return self.page.locator("#rooms a", has=self.page.get_by_text(label, exact=True))

    def reply_to(self, text):
        self.row(text).press("r")

    def texts(self):
        return self.page.locator(".message .body").all_text_contents()

    def member(self, name):
        return self.page.locator("#members li", has_text=name)

    def search(self, query):
        self.page.keyboard.press("Control+k")
        self.page.keyboard.type(f"{query}\n")
        return self.page.locator(".hit")
