"""Chromium and Firefox under Selenium. What the host lacks is unpacked into manycell's cache."""

import os
import shutil
import subprocess
from contextlib import suppress

import psutil
from harness import REPOSITORY, eventually, from_conda, provisioner
from selenium import webdriver
from selenium.webdriver.common.by import By

from manycell.host import machine
from manycell.provision.debian.bundles import create_host_bundle
from manycell.system.scripts import make_wrapper_script


def _from_debian(title, packages, programs):
    tools = provisioner()
    root = tools.fetch_bundle(create_host_bundle(title, "bookworm", *packages, "fonts-dejavu-core"))
    fonts = f"<fontconfig><dir>{root}/usr/share/fonts</dir></fontconfig>"
    libraries = root / "usr/lib" / machine.detect_host().multiarch
    env = {
        "FONTCONFIG_FILE": str(tools.ensure_scripts("fonts", {"fonts.conf": fonts}) / "fonts.conf"),
        "LD_LIBRARY_PATH": f"{libraries}:{libraries}/pulseaudio",
    }
    scripts = {os.path.basename(path): make_wrapper_script([root / path], env) for path in programs}
    folder = tools.ensure_scripts(title, scripts)
    return [folder / name for name in scripts]


def chromium():
    programs = [machine.find_host_tool("chromium"), machine.find_host_tool("chromedriver")]
    if not all(programs):
        paths = ["usr/lib/chromium/chromium", "usr/bin/chromedriver"]
        programs = _from_debian("Chromium", ["chromium", "chromium-driver"], paths)
    options = webdriver.ChromeOptions()
    options.binary_location = str(programs[0])
    options.enable_bidi = True
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(str(programs[1])))


def firefox():
    if not (program := machine.find_host_tool("firefox-esr")):
        (program,) = _from_debian("Firefox", ["firefox-esr"], ["usr/lib/firefox-esr/firefox-esr"])
    options = webdriver.FirefoxOptions()
    options.binary_location = str(program)
    options.enable_bidi = True
    options.add_argument("--headless")
    driver = from_conda("geckodriver") / "bin/geckodriver"
    return webdriver.Firefox(options, webdriver.FirefoxService(str(driver)))


def axe_script(folder):
    """axe-core, in the version that .ci/page locks."""
    shutil.copytree(REPOSITORY / ".ci/page", folder, dirs_exist_ok=True)
    tools = (machine.find_host_tool("npm") or from_conda("nodejs") / "bin/npm").parent
    env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([tools / "npm", "ci", "--omit=dev"], cwd=folder, env=env, check=True)
    return (folder / "node_modules/axe-core/axe.min.js").read_text("utf-8")


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.errors = []
        self.js = driver.execute_script
        driver.script.add_javascript_error_handler(self.errors.append)

    def open(self, url, width=1280, height=720):
        self.driver.get("about:blank")
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)
        self.driver.get(url)
        return self

    def measure_cpu_seconds(self):
        """The CPU time that all of the browser's processes have used, with those that have ended."""
        root = psutil.Process(self.driver.service.process.pid)
        seconds = 0
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds

    def go(self, view):
        self.js("location.hash = arguments[0]", view)
        return self

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return eventually(lambda: self.all(selector), 20)[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        return [" ".join(text.split()) for text in self.js(script, selector)]

    def shows(self, text, selector="main"):
        return eventually(lambda: any(text in each for each in self.texts(selector)), 20)

    def click(self, text):
        script = """return [...document.querySelectorAll("a, button, summary")]
            .find(e => e.offsetParent && (e.ariaLabel ?? e.textContent).includes(arguments[0]))"""
        self.js(script, text).click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def sees(self, element):
        """Whether its start is on the screen, with nothing over it."""
        script = """const {x, y} = arguments[0].getClientRects()[0];
            return arguments[0].contains(document.elementFromPoint(x + 4, y + 6))"""
        return self.js(script, element)
