"""A real Dovecot 2.3 on loopback, from a scratch configuration. Any user name opens a mailbox of its own."""

import grp
import imaplib
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from emma.app.selftest.world import free_ports
from tests.helpers import eventually

PASSWORD = "app-password-5Kq8"

CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
default_login_user = {login_user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:{folder}/mail/%u
mail_fsync = never
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
passdb {{
  driver = static
  mechanisms = plain
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


class Dovecot:
    def __init__(self, authority, introspection_url):
        self._authority, self._introspection_url = authority, introspection_url
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        authority.configure_trust(self._tls)
        (self.port,) = free_ports(1)

    def __enter__(self):
        # Not under pytest's folder, which the users that Dovecot drops to could not enter.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="dovecot-", dir="/tmp"))
        is_root = os.getuid() == 0
        owner = pwd.getpwnam("dovecot") if is_root else pwd.getpwuid(os.getuid())
        names = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name}
        names["login_user"] = "dovenull" if is_root else owner.pw_name
        (folder / "mail").mkdir()
        os.chown(folder / "mail", owner.pw_uid, owner.pw_gid)
        self._authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "oauth2.conf").write_text(f"introspection_mode = post\nintrospection_url = {self._introspection_url}")
        (folder / "oauth2.conf").chmod(0o644)
        (folder / "conf").write_text(CONFIGURATION.format(folder=folder, port=self.port, password=PASSWORD, **names))
        folder.chmod(0o755)
        program = shutil.which("dovecot") or "/usr/sbin/dovecot"
        self._process = subprocess.Popen([program, "-F", "-c", folder / "conf"], umask=0o022)
        eventually(self._listens)
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def session(self, user):
        with imaplib.IMAP4_SSL("127.0.0.1", self.port, ssl_context=self._tls, timeout=30) as imap:
            imap.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            imap.login(user, PASSWORD)
            yield imap

    def renumber(self, user):
        """As after a move to another server: the same mail, under a new UIDVALIDITY."""
        for name in ("dovecot-uidlist", "dovecot.index*", "dovecot.list.index*"):
            for path in (self.folder / "mail" / user).glob(name):
                path.unlink()

    def _listens(self):
        assert self._process.poll() is None, "Dovecot did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
