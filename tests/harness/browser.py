"""Headless Chromium or Firefox, at one server's console."""

import base64
import hashlib
import os
import ssl

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from selenium import webdriver
from selenium.webdriver.common.by import By

from harness import needs
from harness.processes import bare_environment, free_port, wait_until

AXE = needs.FETCHED / "node_modules/axe-core/axe.min.js"
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# geckodriver itself turns off updates, telemetry and the like.
FIREFOX_PREFERENCES = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,  # No DNS over HTTPS.
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,",
    "security.sandbox.content.read_path_whitelist": f"{needs.FETCHED}/firefox-esr/",  # Its fonts are unpacked there.
}


def _key_digest(server):
    certificate = x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", server.port)).encode())
    key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(hashlib.sha256(key).digest()).decode()


class Browser:
    """Runs for the length of a block, with a new profile in `folder`. It trusts the server's certificate."""

    def __init__(self, server, folder):
        self.server = server
        service = webdriver.ChromeService(needs.program("chromedriver"), env=bare_environment(folder))
        options = webdriver.ChromeOptions()
        options.binary_location = needs.program("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        flags = [*FLAGS, f"--user-data-dir={folder}/profile"]
        flags.append(f"--ignore-certificate-errors-spki-list={_key_digest(server)}")
        if os.geteuid() == 0:  # Chromium refuses to start its sandbox as root.
            flags.append("--no-sandbox")
        else:
            needs.namespaces()  # The sandbox is made of them.
        for flag in flags:
            options.add_argument(flag)
        self.driver = webdriver.Chrome(options, service)
        self.emulate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def emulate(self, width=1280, scheme="light"):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def go(self, path):
        self.driver.get(self.server.url + path)

    def evaluate(self, expression, *arguments):
        """Awaits it if it is a promise. The page's content security policy does not bind it."""
        return self.driver.execute_script(f"return {expression}", *arguments)

    def text(self, selector="main"):
        return self.evaluate("document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def wait_for(self, text, selector="main"):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def leave_by(self, action):
        """Does `action`, and waits for the page that it leads to."""
        self.evaluate("window.isOld = true")
        action()
        wait_until(lambda: self.evaluate("!window.isOld && document.readyState == 'complete'"), "the next page")

    def click(self, label):
        """On the link or button of that label, which leads to another page."""
        named = f"[normalize-space() = '{label}' or @aria-label = '{label}']"
        self.leave_by(self.driver.find_element(By.XPATH, f"//*[self::a or self::button]{named}").click)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def sign_in(self, token):
        """From the page that asks for it."""
        self.find("[name=token]").send_keys(token)
        self.click("Sign in")

    def complaints(self):
        """Errors and warnings since the last call, among them each breach of the content security policy."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]

    def serious_violations(self):
        """What axe-core finds in the page as it now is."""
        if not AXE.exists():
            needs.leave_out_for_want_of("axe-core")
        if not self.evaluate("'axe' in window"):
            self.driver.execute_script(AXE.read_text())
        violations = self.evaluate(
            "axe.run({resultTypes: ['violations'], preload: false}).then((all) => all.violations)"
        )
        return [
            f"{violation['id']} at {node['target']}: {node['failureSummary']}"
            for violation in violations
            for node in violation["nodes"]
            if node["impact"] in ("serious", "critical")
        ]

    def overflow(self):
        """How far the page can be scrolled sideways, in pixels."""
        return self.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")


class Firefox(Browser):
    """For the soak. It accepts any certificate, and has only the light scheme. Its complaints are uncaught errors."""

    def __init__(self, server, folder):
        self.server = server
        options = webdriver.FirefoxOptions()
        options.binary_location = needs.indispensable_program("firefox-esr")
        options.accept_insecure_certs = options.enable_bidi = True
        options.add_argument("--headless")
        nobody = f"127.0.0.1:{free_port()}"  # Firefox never uses a proxy for loopback.
        options.proxy = webdriver.Proxy({"proxyType": "manual", "httpProxy": nobody, "sslProxy": nobody})
        for name, value in FIREFOX_PREFERENCES.items():
            options.set_preference(name, value)
        # With this variable, Firefox aborts rather than connect to the internet.
        env = bare_environment(folder) | {"TMPDIR": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
        service = webdriver.FirefoxService(needs.indispensable_program("geckodriver"), env=env)
        self.driver = webdriver.Firefox(options, service)
        self._errors = []
        self.driver.script.add_javascript_error_handler(lambda error: self._errors.append(error.text))
        self.emulate()

    def emulate(self, width=1280, scheme="light"):
        assert scheme == "light"
        screen = {"width": width, "height": 800}  # A window cannot be made as narrow as a phone.
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, screen)

    def complaints(self):
        errors, self._errors = self._errors, []
        return errors
