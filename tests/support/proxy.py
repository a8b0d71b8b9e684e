"""A loopback TCP proxy whose link can be cut."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """Forwards `port` to `target`. While cut it is silent, as a network that drops packets is."""

    def __init__(self, port, target):
        self.address, self._target = f"127.0.0.1:{port}", target
        self._listener = socket.create_server(("127.0.0.1", port))
        self._sockets, self._whole = set(), threading.Event()
        self._whole.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._whole.clear()

    def mend(self, *, reset=False):
        """What was held back now arrives, late, unless the connections are reset."""
        for one in list(self._sockets) if reset else ():
            _hang_up(one)
        self._whole.set()

    def close(self):
        _hang_up(self._listener)
        self._listener.close()
        self.mend(reset=True)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            for one in (near, far):
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= {near, far}
            answers = threading.Thread(target=self._pump, args=(far, near), daemon=True)
            answers.start()
            self._pump(near, far)
            answers.join()
            self._sockets -= {near, far}

    def _pump(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(1 << 18)) and self._whole.wait():
                sink.sendall(data)
        self._whole.wait()
        _hang_up(sink)


def _hang_up(one):
    with suppress(OSError):
        one.shutdown(socket.SHUT_RDWR)
