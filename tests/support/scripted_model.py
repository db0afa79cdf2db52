"""A scripted model on loopback. It proves that a protocol is spoken, and nothing about any real model's judgement."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


class Call(NamedTuple):
    name: str
    arguments: dict


class Raw(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


SILENCE = object()
"""Never answers."""


class ScriptedModel:
    """Gives its turns in order, and the last one ever after. A turn is text, a `Call`, a `Raw` or `SILENCE`,
    or a function that makes one of the request's body.

    It speaks OpenAI's chat and Responses protocols, Anthropic's and Google's. With `needs_tools`, a request that
    offers no tools, such as an agent's request for a title, uses up no turn.
    """

    def __init__(self, *turns, needs_tools=False, tokens=100):
        self.turns, self.requests, self.tokens = list(turns), [], tokens
        self._needs_tools, self._closing = needs_tools, threading.Event()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.requests.append(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                if answer := model._answer(self.path, body):
                    status, kind, text, *headers = answer
                    self.send_response(status)
                    for name, value in headers:
                        self.send_header(name, value)
                    self.send_header("Content-Type", kind)
                    self.send_header("Content-Length", str(len(text.encode())))
                    if status == 302:
                        self.send_header("Location", f"{model.url}/elsewhere")
                    self.end_headers()
                    self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, body):
        if self._needs_tools and not body.get("tools"):
            turn = "A title"
        else:
            turn = self.turns.pop(0) if len(self.turns) > 1 else self.turns[0]
        if callable(turn):
            turn = turn(body)
        if turn is SILENCE:
            self._closing.wait()
            return None
        if isinstance(turn, Raw):
            text = turn.body if isinstance(turn.body, str) else json.dumps(turn.body)
            return turn.status, "application/json", text, *turn.headers
        speak = _responses if path.endswith("/responses") else _google if "ontent" in path else _chat
        speak = _anthropic if path.partition("?")[0].endswith("/messages") else speak
        events = speak(turn, f"call_{len(self.requests)}", self.tokens)
        if body.get("stream") or "alt=sse" in path:
            return 200, "text/event-stream", "".join(map(_server_sent, events))
        return 200, "application/json", json.dumps(_whole(events) if speak is _anthropic else events[-1])


def _chat(turn, call_id, tokens):
    message = {"role": "assistant", "content": turn}
    if isinstance(turn, Call):
        function = {"name": turn.name, "arguments": json.dumps(turn.arguments)}
        message |= {
            "content": "",
            "tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}],
        }
    reason = "tool_calls" if isinstance(turn, Call) else "stop"
    choice = {"index": 0, "message": message, "delta": message, "finish_reason": reason}
    usage = {"prompt_tokens": tokens, "completion_tokens": tokens, "total_tokens": 2 * tokens}
    return [
        {"id": call_id, "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}
    ]


def _responses(turn, call_id, tokens):
    if isinstance(turn, Call):
        item = {"type": "function_call", "call_id": call_id, "name": turn.name, "arguments": json.dumps(turn.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn}]}
    usage = {"input_tokens": tokens, "output_tokens": tokens, "total_tokens": 2 * tokens}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
    ]


def _google(turn, _, tokens):
    part = {"functionCall": {"name": turn.name, "args": turn.arguments}} if isinstance(turn, Call) else {"text": turn}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": tokens, "totalTokenCount": 2 * tokens}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


def _anthropic(turn, call_id, tokens):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": call_id, "name": turn.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    usage = {"input_tokens": tokens, "output_tokens": tokens}
    message = {"id": call_id, "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    reason = "tool_use" if isinstance(turn, Call) else "end_turn"
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _whole(events):
    """Anthropic's message, as it is when not streamed."""
    block, delta = events[1]["content_block"], events[2]["delta"]
    block |= {"text": delta["text"]} if "text" in delta else {"input": json.loads(delta["partial_json"])}
    return events[0]["message"] | {"content": [block]} | events[4]["delta"]


def _server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
