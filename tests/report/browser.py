"""Open a report in Chromium, and say what is wrong with it."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

OPTIONS = ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking")
OPTIONS += ("disable-component-update", "disable-sync", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost")
INSPECT = """
const colours = image => {
    const pen = Object.assign(document.createElement("canvas"), {width: 200, height: 200}).getContext("2d");
    pen.drawImage(image, 0, 0, 200, 200);
    return new Set(new Uint32Array(pen.getImageData(0, 0, 200, 200).data.buffer)).size;
};
document.querySelectorAll("details").forEach(folded => folded.open = true);
return {
    figures: document.images.length,
    blank: [...document.images].filter(image => !image.naturalWidth || !image.clientHeight || colours(image) < 20)
        .map(image => image.alt),
    overflow: document.documentElement.scrollWidth > document.documentElement.clientWidth,
    elements: [...new Set([...document.body.querySelectorAll("*")].map(element => element.localName))],
    broken_links: [...document.links].map(link => link.hash).filter(hash => !document.getElementById(hash.slice(1))),
};
"""


@contextmanager
def chromium():
    program, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not both on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for option in OPTIONS + ("no-sandbox",) * (os.geteuid() == 0):
        options.add_argument(f"--{option}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def visit(browser, page, width):
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get_log("performance")
    browser.get(page.as_uri())
    found = browser.execute_script(INSPECT)
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    requests = [url for url in urls - {browser.current_url} if not url.startswith("data:")]
    return found | {"requests": requests, "console": browser.get_log("browser")}
