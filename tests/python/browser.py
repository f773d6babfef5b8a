"""Headless Chromium, as an operator would use it."""

import os
import shutil

from rig import wait_until
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

# What a site can do with a name of its own. No other name is looked up.
OTHER_SITE = "other.test"


class Browser:
    def __init__(self, downloads):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        flags = "headless disable-gpu disable-quic disable-dev-shm-usage disable-component-update no-proxy-server"
        for flag in [
            *flags.split(),
            f"host-resolver-rules=MAP {OTHER_SITE} 127.0.0.1,MAP * ~NOTFOUND,EXCLUDE 127.0.0.1",
        ]:
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        options.ignore_local_proxy_environment_variables()
        self.downloads = downloads
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.resize(1280, 900)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText ?? '')", selector)

    def see(self, selector, text=""):
        """Waits for it, and returns all of its text."""
        try:
            found = wait_until(lambda: [shown for shown in self.texts(selector) if text in shown], f"{selector} {text}")
        except AssertionError as error:
            error.add_note(f"The page shows:\n{self.texts('body')[0]}")
            raise
        return found[0]

    def miss(self, selector):
        wait_until(lambda: not self.texts(selector), f"{selector} to go")

    def click(self, selector, text=""):
        def try_it():
            try:
                for element in self.driver.find_elements(By.CSS_SELECTOR, selector):
                    if text in element.text:
                        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
                        element.click()
                        return True
            except StaleElementReferenceException:
                return False

        wait_until(try_it, f"{selector} {text}")

    def type(self, name, text):
        self.see(f"[name={name}]")
        field = self.driver.find_element(By.NAME, name)
        field.clear()
        field.send_keys(text)

    def plot(self, title):
        """Waits until that plot has ink on it."""
        script = """
            const canvas = [...document.querySelectorAll('figure')]
              .find(f => f.querySelector('figcaption').innerText.includes(arguments[0]))?.querySelector('canvas');
            if (!canvas) return false;
            const { width, height } = canvas;
            const pixels = canvas.getContext('2d').getImageData(width / 5, 20, 0.7 * width, height - 70).data;
            return pixels.filter((value, i) => i % 4 == 3 && value > 128).length > 40;"""
        self.see("figcaption", title)
        wait_until(lambda: self.run(script, title), f"the plot {title}")

    def errors(self):
        """Since the last call, apart from requests that have failed."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]

    def is_too_wide(self):
        return self.run("return document.documentElement.scrollWidth > innerWidth")
