"""What both stand-ins do alike: ask the model, keep a transcript, edit and run commands."""

import _socket  # `socket` takes longer to import than a whole step takes to play
import json
import os
import time


class RefusedError(Exception):
    """The model answered with an HTTP error."""


def ask(path, request):
    """Returns the events that the scripted model streams in answer."""
    host, _, port = os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://").partition(":")
    body = json.dumps(request).encode()
    connection = _socket.socket()
    connection.connect((host.encode(), int(port)))
    connection.sendall(f"POST {path} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n".encode())
    connection.sendall(body)
    answer = b"".join(iter(lambda: connection.recv(65536), b"")).decode()
    connection.close()
    head, _, text = answer.partition("\r\n\r\n")
    if (status := head.split()[1]) != "200":
        raise RefusedError(f"API Error: {status} {json.loads(text)['error']['message']}")
    return [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: ")]


def new_id():
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def now():
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", time.gmtime(seconds))


def emit(**fields):
    print(_line(fields), flush=True)


def append(transcript, record):
    write(transcript, _line(record) + "\n", "a")


def records(transcript):
    return [json.loads(line) for line in read(transcript).split("\n") if line]


def find(folder, ending):
    """Returns a file under the folder whose name has that ending, or None."""
    for parent, _, names in os.walk(folder):
        for name in names:
            if name.endswith(ending):
                return f"{parent}/{name}"
    return None


def read(path):
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def write(path, text, mode="w"):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, mode, encoding="utf-8", newline="") as file:
        file.write(text)


def shell(command, variables, stdin=""):
    """Returns the command's exit code and output."""
    import subprocess

    done = subprocess.run(
        ["bash", "-c", command],
        env=os.environ | variables,
        input=stdin.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.returncode, done.stdout.decode(errors="replace")


def _line(record):
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False)
