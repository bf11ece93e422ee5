"""A chat completions server on the loopback interface, which answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish="stop", log_probabilities=None):
    scores = log_probabilities and {"content": [{"token": "x", "logprob": p} for p in log_probabilities]}
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish, "logprobs": scores}
    return 200, {"model": "echo-1", "choices": [choice]}, {}


def echo(request):
    return completion(f"You said: {request['messages'][-1]['content']}")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.last = self
        status, body, headers = self.server.answer(request)
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [json.dumps(body).encode()] if isinstance(body, dict) else body:
                self.wfile.write(piece)

    def log_message(self, *arguments):
        pass


@contextmanager
def chat_server():
    """Set `answer` to a function from a request to (status, JSON or pieces of bytes, headers)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer, server.closing = [], echo, threading.Event()
        server.settings = {
            "backend": "openai",
            "url": f"http://127.0.0.1:{server.server_port}/v1",
            "model": "echo",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
