"""DataX's `*password` values, encrypted here by the openssl program."""

import base64
import subprocess

import pytest
from support.jobs import job
from support.paths import TOOLS
from support.streams import printed, printing

SECRET = "Zq9-secret"


def openssl(*words, stdin=b""):
    done = subprocess.run([TOOLS / "test/bin/openssl", *words], input=stdin, capture_output=True, check=True)
    return base64.b64encode(done.stdout).decode()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The environment, and SECRET under each key version."""
    conf = tmp_path_factory.mktemp("conf")
    pem = conf / "key.pem"
    openssl("genrsa", "-out", pem, "1024")
    key = openssl("pkcs8", "-topk8", "-nocrypt", "-in", pem, "-outform", "DER").replace("=", "\\=")
    (conf / ".secret.properties").write_text(
        "#current.keyVersion=old\r\ncurrent.keyVersion = v1\r\n"
        f"current.privateKey={key[:64]}\\\n  {key[64:]}\n"
        "last.service.username=etl\nlast.service.password=short\n"
    )
    return {"SLUICE_CONF_DIR": str(conf)}, {
        "v1": openssl("pkeyutl", "-encrypt", "-inkey", pem, stdin=SECRET.encode()),
        "etl": openssl("enc", "-des-ede3", "-K", b"short".ljust(24, b"0").hex(), stdin=SECRET.encode()),
    }


@pytest.mark.parametrize("version", ["v1", "etl"])
def test_a_decrypted_password_logs_in_and_is_not_shown(sluice, site, mysql, version):
    env, encrypted = site
    mysql.execute(
        f"CREATE USER IF NOT EXISTS sealed IDENTIFIED BY '{SECRET}'",
        f"GRANT SELECT ON {mysql.name}.* TO sealed",
    )
    source = mysql.reader(query="SELECT 'ROW', 7", username="sealed", **{"*password": encrypted[version]})
    content = job(source, {"name": "streamwriter"}, keyVersion=version)
    run = sluice.run(content, "--loglevel=debug", env=env, datax=True)
    assert printed(run) == [["7"]]
    assert SECRET not in run.output + (run.folder / "report.json").read_text()


def test_what_cannot_be_decrypted_is_named(sluice, site):
    env, encrypted = site
    for version, value in (("v1", encrypted["etl"]), ("etl", encrypted["etl"][:8]), ("v1", "?"), ("etl", "")):
        sluice.run(printing({"*value": value}, keyVersion=version), env=env).expect(
            2, "*value: cannot be decrypted"
        )
    sluice.run(printing("x", keyVersion="old"), env=env).expect(2, 'no keyVersion or service.username "old"')
    sluice.run(printing({"value": "x", "*value": "?"}), env=env).expect(0, "*value: unknown key")
