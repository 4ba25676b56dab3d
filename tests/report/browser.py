"""Headless Chromium, driven through its DevTools pipe."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager


class Browser:
    def __init__(self, process):
        self._process, self._sent, self._unread, self._session = process, 0, b"", {}
        self.events = []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        self.send("Page.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def send(self, method, browser_wide=False, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params}
        message |= {} if browser_wide else self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        answer = self.wait(lambda message: message.get("id") == self._sent)
        assert "error" not in answer, answer
        return answer["result"]

    def wait(self, wanted):
        """The first message, among those not yet taken, that is wanted."""
        while not (found := next(filter(wanted, self.events), None)):
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium ended"
            *whole, self._unread = (self._unread + chunk).split(b"\0")
            self.events += map(json.loads, whole)
        self.events.remove(found)
        return found

    def open(self, file, width=1180):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.send("Page.navigate", url=file.as_uri())
        self.wait(lambda message: message.get("method") == "Page.loadEventFired")

    def run(self, script):
        options = {"returnByValue": True, "userGesture": True, "awaitPromise": True}
        answer = self.send("Runtime.evaluate", expression=script, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def save(self, selector, folder):
        """Click on something, and wait for the download."""
        self.send("Browser.setDownloadBehavior", True, behavior="allow", downloadPath=str(folder))
        self.run(f"document.querySelector({json.dumps(selector)}).click()")
        self.wait(lambda message: message.get("params", {}).get("state") == "completed")

    def pdf(self):
        return base64.b64decode(self.send("Page.printToPDF")["data"])


@contextmanager
def chromium(profile):
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "hide-scrollbars"]
    flags += ["remote-debugging-pipe", f"user-data-dir={profile}"]
    flags += ["no-sandbox"] * (os.geteuid() == 0)
    # The pipe is on descriptors 3 and 4. The time limit turns a hang into a failure.
    shell = 'exec timeout 600 chromium "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null'
    command = ["sh", "-c", shell, "sh", *(f"--{flag}" for flag in flags)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
