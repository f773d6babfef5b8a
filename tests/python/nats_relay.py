"""Stands between a worker and a single NATS server, and does to its writes what a slow server would."""

import contextlib
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    """With `repeats`, each entry and chunk is stored thrice: again just before itself, and after the next.
    The last claim comes again after each entry. The next `unanswered` entries get no receipt.
    """

    daemon_threads = True

    def __init__(self, server, repeats=False):
        super().__init__(("127.0.0.1", 0), None)
        self.urls, self._port = [f"nats://127.0.0.1:{self.server_address[1]}"], server.ports[0]
        self._repeats, self._late, self._claim = repeats, b"", b""
        self.unanswered = self.writes = self.with_id = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, worker, _):
        def pass_answers():
            with contextlib.suppress(OSError):
                while data := server.recv(1 << 16):
                    worker.sendall(data)

        with socket.create_connection(("127.0.0.1", self._port)) as server, contextlib.suppress(OSError):
            threading.Thread(target=pass_answers, daemon=True).start()
            self._late = self._claim = b""
            requests = worker.makefile("rb")
            while line := requests.readline():
                words = line.split()
                body = requests.read(int(words[-1]) + 2) if words[0] in (b"PUB", b"HPUB") else b""
                server.sendall(self._alter(line + body, words, body) if body else line)

    def _alter(self, message, words, body):
        verb, subject = words[:2]
        if not subject.startswith(b"millwatch.store."):
            return message
        data = body[int(words[3]) :] if verb == b"HPUB" else body
        copy = b"PUB %s %d\r\n%s" % (subject, len(data) - 2, data)
        if subject.endswith(b".claim"):
            self._claim = copy
            return message
        self.writes += 1
        self.with_id += verb == b"HPUB"
        is_entry = subject.endswith(b".entry")
        if is_entry and self.unanswered:
            self.unanswered -= 1
            return b" ".join([verb, subject, *words[3:]]) + b"\r\n" + body
        if self._repeats:
            message, self._late = copy + message + self._late + (self._claim if is_entry else b""), copy
        return message

    def server_close(self):
        self.shutdown()
        super().server_close()
