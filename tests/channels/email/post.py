"""Everything that email needs, on loopback: Dovecot, aiosmtpd, a DNS server with DKIM keys, and a token endpoint.

with PostOffice() as office, office.mailbox() as post:
    ...  # Start Emma with post.settings
    post.deliver(office.signed(post.letter("mei@example.com", "Hello")))
    post.sent  # What Emma has sent
"""

import base64
import email
import json
import logging
import secrets
import socketserver
import ssl
import threading
import time
from contextlib import ExitStack, contextmanager
from email.message import EmailMessage
from email.policy import SMTP, default
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import dkim
import dns.message
import dns.rcode
import dns.rrset
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from emma.app.selftest.world import free_ports
from tests.channels.email.dovecot import PASSWORD, Dovecot

SIGNED = ["from", "to", "cc", "subject", "date", "message-id"]

logging.getLogger("mail.log").setLevel(logging.ERROR)


class PostOffice:
    """What tests can share. Every domain publishes the same key, under the selector `mail`."""

    def __enter__(self):
        self.authority = trustme.CA()
        self.failing_domains = set()  # Whose DNS answers SERVFAIL
        self.refresh_tokens = {}  # To the mailbox's address. Each works once, as the strictest provider's do.
        self.tenants = {}  # From the id of a single-tenant app to the names of its tenant
        self.access_tokens = {}  # To the address and the time of expiry
        key = rsa.generate_private_key(65537, 2048)
        self._key = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        public = base64.b64encode(key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
        self._record = f'"v=DKIM1; k=rsa; p={public[:200].decode()}" "{public[200:].decode()}"'
        with ExitStack() as stack:
            self.ca_file = stack.enter_context(self.authority.cert_pem.tempfile())
            self.dns_port = stack.enter_context(_serving(socketserver.UDPServer(("127.0.0.1", 0), self._answer_dns)))
            tokens = ThreadingHTTPServer(("127.0.0.1", 0), TokenEndpoint)
            tokens.office = self
            self.oauth_url = f"http://127.0.0.1:{stack.enter_context(_serving(tokens))}"
            self.dovecot = stack.enter_context(Dovecot(self.authority, f"{self.oauth_url}/introspect"))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    @contextmanager
    def mailbox(self):
        post = Post(self)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("127.0.0.1").configure_cert(tls)
        options = {"tls_context": tls, "require_starttls": True, "auth_required": True, "server_hostname": "localhost"}
        smtp = Controller(post, "127.0.0.1", post.smtp_port, authenticator=post.authenticate, **options)
        smtp.start()
        try:
            with self.dovecot.session(post.address) as post.imap:
                yield post
        finally:
            smtp.stop()

    def signed(self, mail, domain="example.com", headers=SIGNED, **options):
        raw = mail if isinstance(mail, bytes) else mail.as_bytes()
        options = {"canonicalize": (b"relaxed", b"relaxed"), "include_headers": headers, **options}
        return dkim.sign(raw, b"mail", domain.encode(), self._key, **options) + raw

    def holder_of(self, access_token):
        address, expiry = self.access_tokens.get(access_token, (None, 0))
        return address if time.time() < expiry else None

    def _answer_dns(self, request, client, server):
        query = dns.message.from_wire(request[0])
        response, name = dns.message.make_response(query), query.question[0].name
        selector, _, domain = name.to_text(omit_final_dot=True).partition("._domainkey.")
        if domain in self.failing_domains:
            response.set_rcode(dns.rcode.SERVFAIL)
        elif selector == "mail":
            response.answer.append(dns.rrset.from_text(name, 0, "IN", "TXT", self._record))
        else:
            response.set_rcode(dns.rcode.NXDOMAIN)
        request[1].sendto(response.to_wire(), client)


class Post:
    """One mailbox for Emma, and the SMTP server that takes her mail."""

    def __init__(self, office):
        self.office = office
        self.address = f"emma-{secrets.token_hex(4)}@home.example"
        (self.smtp_port,) = free_ports(1)
        self.sent = []  # Parsed mail, each with its envelope's `recipients` and its `text`
        self.refusals = []  # SMTP replies to give to the next mails, in place of taking them
        self.settings = {
            "EMMA_EMAIL_ADDRESS": self.address,
            "EMMA_EMAIL_PASSWORD": PASSWORD,
            "EMMA_EMAIL_IMAP_HOST": "127.0.0.1",
            "EMMA_EMAIL_IMAP_PORT": str(office.dovecot.port),
            "EMMA_EMAIL_SMTP_HOST": "127.0.0.1",
            "EMMA_EMAIL_SMTP_PORT": str(self.smtp_port),
            "EMMA_EMAIL_CA_FILE": office.ca_file,
            "EMMA_EMAIL_DNS_HOST": "127.0.0.1",
            "EMMA_EMAIL_DNS_PORT": str(office.dns_port),
            "EMMA_EMAIL_POLL_SECONDS": "0.05",
        }

    def oauth_settings(self):
        self.office.refresh_tokens[token := secrets.token_urlsafe()] = self.address
        return self.settings | {
            "EMMA_EMAIL_PASSWORD": "",
            "EMMA_EMAIL_OAUTH_CLIENT_ID": "emma",
            "EMMA_EMAIL_OAUTH_REFRESH_TOKEN": token,
            "EMMA_EMAIL_OAUTH_TOKEN_URL": f"{self.office.oauth_url}/token",
        }

    def letter(self, sender, text, subject="Hello", content=None, **headers):
        """Unsigned. Headers go by their names with `_` for `-`, and `content` holds options for `set_content`."""
        mail = EmailMessage(SMTP)
        usual = {"From": sender, "To": self.address, "Subject": subject, "Date": formatdate()}
        for name, value in (usual | {"Message_ID": f"<{secrets.token_hex(8)}@example.com>"} | headers).items():
            if value is not None:
                mail[name.replace("_", "-")] = value
        mail.set_content(text, **(content or {}))
        return mail

    def deliver(self, raw):
        """It is in the mailbox when this returns."""
        assert self.imap.append("INBOX", None, None, raw)[0] == "OK"

    def texts(self, address):
        return [mail.text for mail in self.sent if address in mail.recipients]

    def authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=given == (self.address.encode(), PASSWORD.encode()), handled=False)

    async def auth_XOAUTH2(self, server, arguments):
        fields = dict(field.split("=", 1) for field in base64.b64decode(arguments[1]).decode().split("\1") if field)
        holder = self.office.holder_of(fields["auth"].removeprefix("Bearer "))
        return AuthResult(success=holder == fields["user"], handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        mail = email.message_from_bytes(envelope.content, policy=default)
        mail.recipients, mail.text = envelope.rcpt_tos, mail.get_body().get_content()
        self.sent.append(mail)
        return "250 OK"


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        office, form = (
            self.server.office,
            dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())),
        )
        status, answer = 400, {"error": "invalid_grant"}
        if self.path == "/introspect":
            holder = office.holder_of(form["token"])
            status, answer = (200, {"active": True, "email": holder}) if holder else (401, {"active": False})
        elif (tenants := office.tenants.get(form["client_id"])) and self.path.split("/")[1] not in tenants:
            code = "AADSTS50194" if self.path.startswith("/common/") else "AADSTS700016"
            answer = {"error": "invalid_request", "error_description": f"{code}: Application '{form['client_id']}'"}
        elif form["grant_type"] == "refresh_token" and (holder := office.refresh_tokens.pop(form["refresh_token"], "")):
            access, refresh = secrets.token_urlsafe(), secrets.token_urlsafe()
            office.access_tokens[access], office.refresh_tokens[refresh] = (holder, time.time() + 3600), holder
            status, answer = 200, {"access_token": access, "expires_in": 3600, "refresh_token": refresh}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def _serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
