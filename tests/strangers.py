"""Another user of this machine."""

import json
import os
import subprocess
import sys

import pytest

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
# The user changes only after the imports, since that user may be unable to read this Python.
BECOME = f"os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})"
_REQUEST = f"""
import encodings.idna, http.client, json, os, sys, urllib.parse
url, body, headers = json.loads(sys.argv[1])
address = urllib.parse.urlsplit(url)
{BECOME}
connection = http.client.HTTPConnection(address.netloc)
content = None if body is None else json.dumps(body)
headers["Content-Type"] = "application/json"
connection.request("POST" if content else "GET", address.path, content, headers)
print(connection.getresponse().status)
"""


def status_for_a_stranger(url, body=None, headers=None):
    return int(subprocess.check_output([sys.executable, "-c", _REQUEST, json.dumps([url, body, headers or {}])]))
