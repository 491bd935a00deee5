"""A model server on loopback that keeps each request, in the four APIs that the runtimes use."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    status: int
    body: str


class MockModel:
    """`answer(request)` gives a reply's text, a (tool, arguments) pair, a status or a Raw."""

    def __init__(self, answer=lambda request: "ok", port=0):
        self.answer = answer
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def holding(self, text):
        return [each for each in self.requests if text in json.dumps(each, ensure_ascii=False)]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(200, json.dumps({"data": [{"id": "first-model"}], "models": []}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self._send(404, "{}")
        self.server.model.requests.append(request)
        answer = self.server.model.answer(request)
        if isinstance(answer, int):
            return self._send(answer, "{}")
        if isinstance(answer, Raw):
            return self._send(*answer)
        if api is _completions and not request.get("stream"):
            return self._send(200, json.dumps({"choices": [{"message": {"content": answer}}]}))
        text, call = (answer, None) if isinstance(answer, str) else (None, answer)
        events = [
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in api(text, call, f"id_{len(self.server.model.requests)}")
        ]
        return self._send(200, "".join(events), "text/event-stream")

    def _send(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())


def _messages(text, call, key):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": key, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    message = {"id": key, "role": "assistant", "model": "mock", "content": [], "usage": usage}
    yield {"type": "message_start", "message": {"type": "message", **message}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(text, call, key):
    item = {"type": "message", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": text}]
    if call:
        namespace, _, name = call[0].rpartition("__")
        item = {"type": "function_call", "call_id": key, "namespace": namespace, "name": name}
        item["arguments"] = json.dumps(call[1])
    yield {"type": "response.created", "response": {"id": key}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": key}}


def _completions(text, call, key):
    delta = {"role": "assistant", "content": text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta["tool_calls"] = [{"index": 0, "id": key, "type": "function", "function": function}]
    reason = "tool_calls" if call else "stop"
    yield {"id": key, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def _generate(text, call, _):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_APIS = {
    "/v1/messages": _messages,
    "/v1/responses": _responses,
    "/v1/chat/completions": _completions,
    ":streamGenerateContent": _generate,
}
