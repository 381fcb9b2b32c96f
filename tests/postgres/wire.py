"""A relay in front of the tests' server, which notes each request and can fail as networks do."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Wire:
    """`on_request` may wait, and may return "lose the request" or "lose the reply"."""

    def __init__(self, url):
        parts = urlsplit(url)
        self._server, self._sockets = (parts.hostname, parts.port), []
        self._listener = socket.create_server(("127.0.0.1", 0))
        user, port = parts.netloc.rpartition("@")[0], self._listener.getsockname()[1]
        self.url = parts._replace(
            netloc=f"{user}@127.0.0.1:{port}", query="sslmode=disable"
        ).geturl()
        self.requests, self.on_request = [], lambda request: None
        self.is_down = False
        threading.Thread(target=self._accept, daemon=True).start()

    def go_down(self):
        self.is_down = True
        hang_up(*self._sockets)

    def close(self):
        hang_up(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.is_down:
                    client.close()
                    continue
                server, is_deaf = socket.create_connection(self._server), threading.Event()
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                    self._sockets.append(each)
                for relay in (self._ask, self._answer):
                    arguments = client, server, is_deaf
                    threading.Thread(target=relay, args=arguments, daemon=True).start()

    def _ask(self, client, server, is_deaf):
        is_live = False  # Live events go at their own pace, and may be lost.
        with suppress(OSError):
            while request := client.recv(1 << 20):
                if not (is_live := is_live or b"synchronous_commit" in request):
                    self.requests.append(request)
                    fate = self.on_request(request)
                    if fate == "lose the request":
                        break
                    if fate == "lose the reply":
                        is_deaf.set()
                server.sendall(request)
        hang_up(client, server)

    def _answer(self, client, server, is_deaf):
        with suppress(OSError):
            while (reply := server.recv(1 << 20)) and not is_deaf.is_set():
                client.sendall(reply)
        hang_up(client, server)


def hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
