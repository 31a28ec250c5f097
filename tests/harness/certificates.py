"""A throw-away certificate authority for servers and clients on loopback."""

import subprocess


def _certify(folder, name, subject, *options):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", key]
    command = ["openssl", "req", "-x509", "-config", "/dev/null", "-subj", subject, "-out", certificate]
    subprocess.run([*command, *new_key, *options], check=True, capture_output=True)
    return str(certificate), str(key)


class Authority:
    """`file` is its own certificate."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder = folder
        self.file, self._key = _certify(folder, "ca", "/CN=test authority", "-addext", "basicConstraints=CA:TRUE")

    def issue(self, name, *hostnames):
        """Gives the files of a certificate and its key, good for either end of a connection.

        It names 127.0.0.1 and `hostnames`. It has no common name, which etcd's gateway refuses once users are enabled.
        """
        names = ",".join(["IP:127.0.0.1", *(f"DNS:{each}" for each in hostnames)])
        extensions = ["-addext", f"subjectAltName={names}", "-addext", "extendedKeyUsage=serverAuth,clientAuth"]
        return _certify(self.folder, name, f"/O={name}", "-CA", self.file, "-CAkey", self._key, *extensions)
