"""A real Kerberos KDC on the loopback address."""

import os
import subprocess

from support.paths import TOOLS

from servers.process import ServerProcess, free_port

PROGRAMS = TOOLS / "test"
REALM = "SLUICE.TEST"


class Kdc:
    """`conf` is the krb5.conf for clients and servers alike. Services are called NAME/localhost."""

    def __init__(self, folder):
        self.folder = folder
        self.conf = folder / "krb5.conf"
        self.log = folder / "kdc.log"
        address = f"127.0.0.1:{free_port()}"
        self.conf.write_text(f"""
[libdefaults]
  default_realm = {REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
  udp_preference_limit = 1
[realms]
  {REALM} = {{
    kdc = {address}
  }}
""")
        profile = folder / "kdc.conf"
        profile.write_text(f"""
[realms]
  {REALM} = {{
    kdc_listen = {address}
    kdc_tcp_listen = {address}
    database_name = {folder}/principals
    key_stash_file = {folder}/stash
  }}
[logging]
  kdc = STDERR
""")
        self.env = {**os.environ, "KRB5_CONFIG": str(self.conf), "KRB5_KDC_PROFILE": str(profile)}
        self.run("sbin/kdb5_util", "create", "-s", "-P", "master")
        self.server = ServerProcess(
            [PROGRAMS / "sbin/krb5kdc", "-n"],
            self.log,
            lambda: "commencing operation" in self.log.read_text(),
            env=self.env,
        )

    def run(self, program, *arguments):
        subprocess.run([PROGRAMS / program, *arguments], env=self.env, check=True, capture_output=True)

    def keytab(self, *names, lifetime="1d"):
        """Adds the principals NAME@REALM, and gives one keytab for them all."""
        path = self.folder / f"{'+'.join(names).replace('/', '-')}.keytab"
        for name in names:
            self.run("sbin/kadmin.local", "addprinc", "-randkey", "-maxlife", lifetime, name)
            self.run("sbin/kadmin.local", "ktadd", "-k", path, name)
        return path

    def ticket_cache(self, name):
        """Adds the principal and runs kinit. Gives the value for KRB5CCNAME."""
        cache = f"FILE:{self.folder / name}.cache"
        self.run("bin/kinit", "-k", "-t", self.keytab(name), "-c", cache, name)
        return cache

    def logins(self, name):
        lines = self.log.read_text().splitlines()
        return sum("AS_REQ" in line and "ISSUE" in line and f" {name}@{REALM} " in line for line in lines)

    def stop(self):
        self.server.stop()
