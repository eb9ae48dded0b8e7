"""Starting the command with --serve, and talking to it as its page does."""

import http.client
import json
import os
import re
import signal
import struct
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import numpy as np
from support import PROGRAM, command

FRAME = {"source": 0, "rows": 0, "glow": 0, "columns": 1024, "low": 0, "high": 1}
VIEWPORT = {"source": 0, "viewer": 0, "first": 0, "samples": 8192, "low": -5e5, "high": 5e5}
VIEWPORT |= {"rows": 16, "columns": 1024, "mean": 0, "points": 2**25}


class Served:
    def __init__(self, process):
        self.process = process
        lines = iter(process.stderr.readline, b"")
        found = next(filter(None, (re.search(rb"http://(.+):(\d+)/", line) for line in lines)))
        self.url, self.address = found[0].decode(), (found[1].decode(), int(found[2]))

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, named)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response.status, content

    def ask(self, path, method="GET", **query):
        """The JSON, and the bytes of the arrays."""
        status, content = self.request(f"{path}?{urlencode(query)}", method)
        assert status == 200, content
        end = 4 + struct.unpack_from("<I", content)[0]
        return json.loads(content[4:end]), content[end:]

    def frame(self, until=lambda frame: "traces" in frame, **query):
        """The first frame that passes a test, with its traces as rows of now, max, mean and min."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            frame, arrays = self.ask("/frame", **(FRAME | query))
            if until(frame):
                count = 4 * frame["traces"]["columns"]
                return frame, np.frombuffer(arrays, "<f4", count).reshape(4, -1)
            time.sleep(0.02)
        raise AssertionError(f"no such frame came; the last was {frame}")

    def viewport(self, **query):
        """The reply with its traces, and the waterfall in decibels."""
        picture, arrays = self.ask("/viewport", **(VIEWPORT | query))
        columns = picture["columns"]
        picture["max"], picture["mean"] = np.frombuffer(arrays, "<f4", 2 * columns).reshape(2, -1)
        steps = np.frombuffer(arrays, "<i2", offset=8 * columns).reshape(picture["rows"], columns)
        return picture, np.where(steps == -32768, np.nan, steps / 64)

    def stop(self):
        """What it printed."""
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(timeout=30) == 0, self.process.stderr.read()
        return self.process.stdout.read().decode()


@contextmanager
def serve(*arguments, port=0):
    words = command(*arguments, "--serve", "--port", port)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words, bufsize=0, **pipes) as process:
        try:
            yield Served(process)
        finally:
            process.kill()


def run_in_shell(line):
    """A command that a page shows, as it would be pasted."""
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-c", line], env=os.environ | {"PATH": path}, check=True)


def has_ended(frame):
    return frame["ending"] is not None
