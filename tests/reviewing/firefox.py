"""Drives headless Firefox by its Marionette protocol: JSON messages, each after its length and a colon."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

_PATIENCE_S = 120


def wait_for(condition):
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextlib.contextmanager
def start_firefox(program, profile):
    """It saves files in `profile`, too."""
    preferences = {
        "marionette.port": 0,  # any that is free, which it then writes down
        "browser.download.folderList": 2,
        "browser.download.dir": str(profile),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    port = profile / "MarionetteActivePort"
    with subprocess.Popen(
        [
            program,
            "--headless",
            "--marionette",
            "--offline",
            "--remote-allow-system-access",
            "--profile",
            profile,
        ]
    ) as process:
        try:
            wait_for(lambda: port.exists() and port.read_text())
            with socket.create_connection(("127.0.0.1", int(port.read_text())), _PATIENCE_S) as connection:
                yield Firefox(connection, profile)
        finally:
            process.terminate()


class Firefox:
    def __init__(self, connection, downloads):
        self._connection, self._replies, self._downloads = connection, connection.makefile("rb"), downloads
        self._receive()
        self.send("NewSession")
        # Marionette lets all local pages share one storage, which a user's Firefox does not.
        self.send("SetContext", "Marionette", value="chrome")
        self.evaluate("Services.prefs.setBoolPref('security.fileuri.strict_origin_policy', true)")
        self.send("SetContext", "Marionette", value="content")

    def send(self, command, family="WebDriver", /, **parameters):
        message = json.dumps([0, 0, f"{family}:{command}", parameters]).encode()
        self._connection.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def _receive(self):
        length = b"".join(iter(lambda: self._replies.read(1) or b":", b":"))
        return json.loads(self._replies.read(int(length)))

    def open(self, page):
        self.send("Navigate", url=Path(page).resolve().as_uri())

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def listed(self, attribute):
        return self.evaluate(
            f"[...document.querySelectorAll('#list .row')].map(r => r.getAttribute({attribute!r}))"
        )

    def press(self, keys):
        """Each character is a key."""
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def click(self, selector, times=1):
        move = {"type": "pointerMove", "origin": self._find(selector), "x": 0, "y": 0}
        clicks = [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp")] * times
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [move, *clicks]}])

    def choose_file(self, selector, path):
        (element,) = self._find(selector).values()
        self.send("ElementSendKeys", id=element, text=str(Path(path).resolve()))

    def save(self, key, name):
        """Moves the file that the key saves to the working directory."""
        saved = self._downloads / name
        self.press(key)
        wait_for(lambda: saved.exists() and saved.stat().st_size and not list(self._downloads.glob("*.part")))
        return saved.replace(name)

    def _find(self, selector):
        return self.send("FindElement", using="css selector", value=selector)
