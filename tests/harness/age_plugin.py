"""A plugin of age that stands in for a hardware key. Run as a program, it speaks c2sp.org/age-plugin.

It is no cipher: a recipient and its identity hold the same secret. With TOKEN_PIN set it asks for that PIN, and with
TOKEN_FAULT it misbehaves. Each start adds a line to the file `starts` beside the program.
"""

import base64
import hashlib
import os
import secrets
import sys
from pathlib import Path

_LETTERS = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"


def _bech32(prefix, letters):
    total = 1
    values = [ord(c) >> 5 for c in prefix] + [0] + [ord(c) & 31 for c in prefix] + [_LETTERS.index(c) for c in letters]
    for value in [*values, *[0] * 6]:
        top, total = total >> 25, (total & 0x1FFFFFF) << 5 ^ value
        for bit, mask in enumerate((0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)):
            total ^= mask * (top >> bit & 1)
    return f"{prefix}1{letters}" + "".join(_LETTERS[(total ^ 1) >> shift & 31] for shift in range(25, -1, -5))


class Token:
    """Installs age-plugin-`name` in `folder`, and makes one key for it."""

    def __init__(self, folder, name="token"):
        folder.mkdir(exist_ok=True)
        self.program = folder / f"age-plugin-{name}"
        self.program.write_text(f"#!{sys.executable} -I\n{Path(__file__).read_text()}")
        self.program.chmod(0o755)
        secret = "".join(secrets.choice(_LETTERS) for _ in range(32))
        self.recipient = _bech32(f"age1{name}", secret)
        self.identity = _bech32(f"age-plugin-{name}-", secret).upper()

    def starts(self):
        """The state machine of each, since this was last asked."""
        file = self.program.with_name("starts")
        started = file.read_text().split() if file.exists() else []
        file.unlink(missing_ok=True)
        return started


def _read():
    words, body = input().split()[1:], ""
    while len(line := input()) == 64:
        body += line
    return words, base64.b64decode(body + line + "==")


def _ask(command, body=b""):
    print(f"-> {command}\n{base64.b64encode(body).decode().rstrip('=')}", flush=True)
    return _read() if command != "done" else None


def _tag_and_mask(key, data):
    digest = hashlib.sha256(key.lower().rpartition("1")[2][:-6].encode()).digest()
    return digest[:4].hex(), bytes(a ^ b for a, b in zip(data, digest[16:], strict=False))


def _main():
    with Path(sys.argv[0]).with_name("starts").open("a") as starts:
        print(sys.argv[1].partition("=")[2], file=starts)
    fault = os.environ.get("TOKEN_FAULT")
    if fault == "dies":
        sys.exit(1)
    sent = list(iter(_read, (["done"], b"")))
    [key] = [words[1] for words, _ in sent if words[0] in ("add-recipient", "add-identity")]
    if fault == "babbles":
        print("hello\n\n", flush=True)
    if fault == "unplugged":
        _ask("error internal", b"plug it in \x1b[31mfirst")
    assert _ask("grease 1 2", b"noise")[0] == ["unsupported"]
    for words, body in sent if fault != "unplugged" else ():
        tag, masked = _tag_and_mask(key, body)
        if words[0] == "wrap-file-key":
            _ask(f"recipient-stanza 0 token {tag}", masked)
        if words == ["recipient-stanza", "0", "token", tag]:
            pin = os.environ.get("TOKEN_PIN")
            if pin and _ask("request-secret", b"Enter the PIN:") != (["ok"], pin.encode()):
                _ask("error identity 0", b"wrong PIN")
                break
            _ask("msg", b"touch the key")
            _ask("file-key 0", bytes(16) if fault == "lies" else masked)
    _ask("done")


if __name__ == "__main__":
    _main()
