"""terminal.py ID OPTION...: unlocks an inbox on a terminal, allows a request, and prints what the terminal showed."""

import http.client
import json
import os
import re
import subprocess
import sys
import termios
import time

ours, theirs = os.openpty()
command = ["git-majordomus", "inbox", "--key", "../ada", *sys.argv[2:]]
inbox = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
os.close(theirs)
shown = b""


def read_until(text):
    global shown
    while text not in shown:
        shown += os.read(ours, 4096)


try:
    for prompt, passphrase in [(b"Passphrase for", b"shut sesame\n"), (b"Incorrect passphrase", b"open sesame\n")]:
        read_until(prompt)
        while termios.tcgetattr(ours)[3] & termios.ECHO:
            time.sleep(0.01)
        os.write(ours, passphrase)
    read_until(b"Ctrl-C")
    host, token = re.search(r"http://([\d.:]+)/#(\w+)", shown.decode(errors="replace")).groups()
    page = http.client.HTTPConnection(host)
    body = json.dumps({"key": f"0-{sys.argv[1]}", "answer": {"value": "allow"}})
    page.request("POST", "/api/answer", body, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
    assert page.getresponse().status == 200
finally:
    inbox.kill()
    sys.stdout.buffer.write(shown)
