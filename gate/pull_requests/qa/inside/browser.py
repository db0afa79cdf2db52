"""One Chromium tab on the server under test."""

from __future__ import annotations

import base64
import time
from contextlib import suppress
from typing import Any

from playwright.sync_api import Browser as Chromium
from playwright.sync_api import ConsoleMessage, Error, Request, sync_playwright

_SETTLE_SECONDS = 2
_MAX_ERRORS = 20
_MAX_TEXT = 1_000_000


class Browser:
    def __init__(self, programs: list[str], origin: str) -> None:
        self._origin = origin
        self._errors: list[str] = []
        self._loading: set[Request] = set()
        self._page = page = _launch(programs).new_page(viewport={"width": 1280, "height": 720})
        page.on("console", self._note_console)
        page.on("pageerror", lambda error: self._errors.append(f"Uncaught {error.name}: {error.message}"))
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("request", lambda request: self._loading.add(request))
        page.on("requestfinished", lambda request: self._loading.discard(request))
        page.on("requestfailed", lambda request: self._loading.discard(request))

    def act(self, kind: str, target: str, value: str, timeout: float) -> dict[str, Any]:
        page, status = self._page, None
        page.set_default_timeout(max(timeout * 1000, 1))
        try:
            if kind == "visit":
                response = page.goto(self._origin + target)
                status = response.status if response else None
            elif kind == "click":
                page.click(target)
            elif kind == "press":
                page.keyboard.press(target)
            elif page.locator(target).first.evaluate("element => element.tagName") == "SELECT":
                page.select_option(target, value)
            else:
                page.fill(target, value)
            self._settle()
        except Error as error:
            return {"problem": _first_line(error)}
        return {"status": status}

    def read(self, within: str | None) -> dict[str, Any]:
        """The text that a person would see."""
        try:
            parts = self._page.locator(within or "body")
            texts = parts.locator("visible=true").all_inner_texts()
            if within and not texts and not parts.count():
                return {"problem": f"nothing on the page matches `{within}`"}
        except Error as error:
            return {"problem": _first_line(error)}
        text = "\n".join(texts)
        return {"output": text[:_MAX_TEXT], "was_cut": len(text) > _MAX_TEXT}

    def capture(self, with_outline: bool) -> dict[str, Any]:
        found: dict[str, Any] = {}
        with suppress(Error):
            found["whole_text"] = self._page.inner_text("body", timeout=1000)[:_MAX_TEXT]
            found["screenshot"] = base64.b64encode(self._page.screenshot(timeout=10_000)).decode()
        with suppress(Error, AttributeError):  # Playwright has outlines from 1.49.
            if with_outline:
                found["outline"] = self._page.locator("body").aria_snapshot(timeout=2000)
        errors, self._errors = self._errors, []
        return {**found, "console_errors": [error[:2000] for error in dict.fromkeys(errors)][:_MAX_ERRORS]}

    def _settle(self) -> None:
        """Until the requests that the action set off are answered, or look like a stream."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        self._page.wait_for_timeout(20)
        while self._loading and time.monotonic() < deadline:
            self._page.wait_for_timeout(20)
        self._loading.clear()

    def _note_console(self, message: ConsoleMessage) -> None:
        address = message.location.get("url", "")
        # Chromium asks for the icon by itself.
        if message.type == "error" and not address.endswith("/favicon.ico"):
            is_resource = message.text.startswith("Failed to load")
            self._errors.append(f"{message.text} ({address})" if is_resource else message.text)


def _launch(programs: list[str]) -> Chromium:
    """Playwright's own build where it is installed, since that is the one it is tested with."""
    chromium, problem = sync_playwright().start().chromium, "none is installed"
    for program in (None, *programs):
        try:
            return chromium.launch(executable_path=program, args=["--disable-gpu"])
        except Error as error:
            problem = _first_line(error) if program else problem
    raise RuntimeError(f"Chromium could not start: {problem} (`playwright install chromium` fetches one)")


def _first_line(error: Error) -> str:
    return error.message.strip().partition("\n")[0]
