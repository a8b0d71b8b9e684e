"""Small servers on loopback: a site of given pages, and a relay that fails on demand."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .web import call


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, headers, body):
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


@contextmanager
def _serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def site():
    """Serves the HTML in `.pages`, by path, and a blank page for any other."""

    class Handler(_Quiet):
        def do_GET(self):
            page = self.server.pages.get(self.path, "")
            self.answer(200, {"Content-Type": "text/html; charset=utf-8"}, page.encode())

    with _serving(Handler) as server:
        server.pages = {}
        yield server


@contextmanager
def relay(worker):
    """Passes requests on. `.fault(path)` gives None, "busy" (503), "mute" (the answer is lost) or "hang"."""
    ended = threading.Event()

    class Handler(_Quiet):
        def pass_on(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.seen.append((self.path, body))
            fault = self.server.fault(self.path)
            if fault == "hang":
                ended.wait(120)
            elif fault == "busy":
                self.answer(503, {"Content-Type": "text/html"}, b"<h1>Service unavailable</h1>")
            else:
                answer = call(worker, self.command, self.path, body or None, dict(self.headers))
                if fault != "mute":
                    self.answer(*answer)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = pass_on

    with _serving(Handler) as server:
        server.seen, server.fault = [], lambda path: None
        try:
            yield server
        finally:
            ended.set()


def in_turn(*faults):
    """A `fault` that gives these, and then none."""
    remaining = iter(faults)
    return lambda path: next(remaining, None)
