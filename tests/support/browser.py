"""Real browsers, driven with real key presses and clicks."""

import os
import shutil
import time

from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.support.repo import need

_RECORD_ERRORS = """() => {
  window.errors = [];
  for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(kind, (event) => errors.push(`${kind}: ${event.message ?? event.reason ?? event.blockedURI}`));
  }
}"""


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium", shutil.which("chromium"))
    for flag in ("headless", "disable-gpu", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.enable_bidi = True
    # With the driver's path given, Selenium downloads nothing.
    return webdriver.Chrome(options, webdriver.ChromeService(need("chromedriver", shutil.which("chromedriver"))))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = need("firefox", shutil.which("firefox-esr") or shutil.which("firefox"))
    options.add_argument("--headless")
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(need("geckodriver", shutil.which("geckodriver"))))


def eventually(read, expected):
    """Waits until `read()` gives the expected value. The page may replace an element while it is being read."""
    deadline, seen = time.monotonic() + 30, None
    while time.monotonic() < deadline:
        try:
            seen = read()
        except (NoSuchElementException, StaleElementReferenceException) as error:
            seen = error
        if seen == expected:
            return
        time.sleep(0.03)
    assert seen == expected, f"{seen!r} is not {expected!r}"


class Browser:
    def __init__(self, driver):
        self.driver = driver
        driver.script.pin(_RECORD_ERRORS)
        self._first_tab = driver.current_window_handle

    def new_tab(self, address=None, width=1280):
        self.driver.switch_to.new_window("tab")
        tab = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=tab, viewport={"width": width, "height": 800})
        if address:
            self.driver.get(address)
        return tab

    def close_tabs(self):
        """Returns the errors that their scripts met."""
        errors = []
        for tab in set(self.driver.window_handles) - {self._first_tab}:
            self.driver.switch_to.window(tab)
            errors += self.script("window.errors ?? []")
            self.driver.browsing_context.close(context=tab, prompt_unload=False)
        self.driver.switch_to.window(self._first_tab)
        return errors

    def script(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        """Of the elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((node) => node.checkVisibility())"
        return self.script(f"{shown}.map((node) => node.innerText ?? node.textContent)", selector)

    def value(self, name):
        return self.driver.find_element(By.NAME, name).get_property("value")

    def sees(self, selector, *parts):
        """Waits until the shown elements have each of these texts."""
        eventually(lambda: [part for part in parts if part not in "\n".join(self.texts(selector))], [])

    def is_in_view(self, selector):
        """On the screen, and covered by nothing."""
        test = """[...document.querySelectorAll(arguments[0])].some((node) => {
          const box = node.getBoundingClientRect();
          return node.contains(document.elementFromPoint(box.x + 5, box.y + 8));
        })"""
        return self.script(test, selector)

    def click(self, selector, text=""):
        def click_first():
            matches = "[...document.querySelectorAll(arguments[0])]"
            node = self.script(f"{matches}.find((node) => node.innerText.includes(arguments[1]))", selector, text)
            if node:
                self.script("arguments[0].scrollIntoView({block: 'center'})", node)
                node.click()
            return bool(node)

        eventually(click_first, True)

    def choose(self, name, text):
        eventually(lambda: Select(self.driver.find_element(By.NAME, name)).select_by_visible_text(text), None)

    def type(self, *keys):
        """To whatever has the focus, with no pause between them."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def delay_requests(self, milliseconds):
        slow = "(...call) => new Promise((go) => setTimeout(go, arguments[0])).then(() => quick(...call))"
        self.script(f"((quick) => void (window.fetch = {slow}))(window.fetch)", milliseconds)
