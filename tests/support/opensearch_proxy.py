"""Stands before a real OpenSearch, to add TLS, a login and faults.

It runs in threads, since the calls to an index block.
"""

import ssl
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx

USER, PASSWORD = "builder", "s3cr/et@wörd"
TOKEN = b64encode(f"{USER}:{PASSWORD}".encode()).decode()


@contextmanager
def proxy_for(server, authority=None):
    """With a trustme `authority`, it speaks TLS and needs the login.

    Set `answer` to a function of the request and of a call that forwards it.
    """
    proxy = SimpleNamespace(answer=lambda request, forward: forward(), stopped=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            kind = {"content-type": "application/json"}
            request = upstream.build_request(self.command, self.path, content=body, headers=kind)
            login = self.headers.get("authorization")
            if authority and login != f"Basic {TOKEN}":
                reply = httpx.Response(401, text=f"Unauthorized: {login}")
            else:
                reply = proxy.answer(request, lambda: upstream.send(request))
            with suppress(OSError):  # The client gave up.
                self.send_response(reply.status_code)
                self.send_header("content-length", len(reply.content))
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_PUT = do_POST = relay

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=server, timeout=None) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener,
    ):
        if authority:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(tls)
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        proxy.address = f"{'https' if authority else 'http'}://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=[0.02]).start()
        try:
            yield proxy
        finally:
            proxy.stopped.set()
            listener.shutdown()
