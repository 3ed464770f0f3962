"""An OpenID Connect provider on loopback, at which one user is always signed in."""

import base64
import hashlib
import http.server
import json
import secrets
import ssl
import threading
import time
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

CLIENT, SECRET = "sonofold-page", "a secret+&"


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, status, body=None, **headers):
        self.send_response(status)
        text = json.dumps(body).encode()
        for name, value in (headers | {"Content-Length": len(text)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if provider.down:
            self.answer(503)
        elif url.path == "/realm/.well-known/openid-configuration":
            names = ("jwks_uri", "authorization_endpoint", "token_endpoint")
            self.answer(
                200, {"issuer": provider.url} | {one: f"{provider.url}/{one}" for one in names}
            )
        elif url.path == "/realm/jwks_uri":
            provider.fetches += 1
            self.answer(200, {"keys": provider.published})
        elif url.path == "/realm/authorization_endpoint":
            asked, code = dict(parse_qsl(url.query)), secrets.token_urlsafe() + "+&="
            provider.grants[code] = asked
            query = urlencode({"code": code, "state": asked["state"]})
            self.answer(302, Location=f"{asked['redirect_uri']}?{query}")
        else:
            self.answer(404)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.grants.pop(form["code"], {})
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        client = unquote_plus(base64.b64decode(self.headers["Authorization"].split()[1]).decode())
        proof = {
            "code_challenge": base64.urlsafe_b64encode(digest).decode().rstrip("="),
            "code_challenge_method": "S256",
            "redirect_uri": form["redirect_uri"],
            "client_id": CLIENT,
        }
        if proof.items() <= asked.items() and client == f"{CLIENT}:{SECRET}":
            self.answer(200, {"id_token": self.server.token()})
        else:
            self.answer(400, {"error": "invalid_grant"})

    def log_message(self, *_):
        pass


class Provider(http.server.ThreadingHTTPServer):
    def __init__(self, identity=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * bool(identity)}://127.0.0.1:{self.server_port}/realm"
        self.user, self.grants, self.fetches, self.down = "reader-one", {}, 0, False
        if identity:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*identity)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.rotate("RS256")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def rotate(self, algorithm):
        """Withdraws its key for a new one."""
        curved = algorithm == "ES256"
        self.key = (
            ec.generate_private_key(ec.SECP256R1())
            if curved
            else rsa.generate_private_key(65537, 2048)
        )
        self.algorithm, self.key_id = algorithm, secrets.token_hex(4)
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.key.public_key(), as_dict=True)
        self.published = [public | {"kid": self.key_id}]

    def token(self, key=None, algorithm=None, **changes):
        """A claim that is changed to None is left out."""
        claims = {"iss": self.url, "aud": CLIENT, "sub": "7", "preferred_username": self.user}
        claims |= {"exp": int(time.time()) + 300} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        signer = self.key if key is None else key
        return jwt.encode(claims, signer, algorithm or self.algorithm, {"kid": self.key_id})

    def flags(self):
        return [f"--oidc-issuer={self.url}", f"--oidc-audience={CLIENT},api"]
