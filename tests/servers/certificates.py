"""TLS certificates for test servers."""

import subprocess

from support.paths import TOOLS


def certificate(folder, name):
    """For 127.0.0.1; self-signed, and so its own CA. Its key is beside it, as NAME.key."""
    file = folder / f"{name}.pem"
    key = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        folder / f"{name}.key",
    ]
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [TOOLS / "test" / "bin" / "openssl", "req", "-x509", *key, *subject, "-out", file]
    subprocess.run(command, check=True, capture_output=True)
    return file
