"""The receiving end of a webhook, on loopback."""

import gzip
import json
import select
from urllib.parse import urlencode

import zstandard

from harness.http_proxy import Answer, HttpProxy

_OPENING = '{"payload":['


def text_of(request):
    match request.headers.get("Content-Encoding"):
        case "gzip":
            return gzip.decompress(request.body).decode()
        case "zstd":
            return zstandard.ZstdDecompressor().decompressobj().decompress(request.body).decode()
    return request.body.decode()


def lines_in(request):
    """The text of each message, once the wrapper has been checked. A resolved one has none."""
    text = text_of(request)
    if not text.startswith(_OPENING):
        return [text]
    decoder, lines, start = json.JSONDecoder(), [], len(_OPENING)
    while text[start - 1] != "]":
        _, end = decoder.raw_decode(text, start)
        lines.append(text[start:end])
        start = end + 1
    assert text == f'{_OPENING}{",".join(lines)}],"length":{len(lines)}}}'
    return lines


def is_abandoned(request):
    """Whether its sender has hung up, which is all that can happen before it has an answer."""
    poller = select.poll()
    poller.register(request.connection, select.POLLIN)
    return bool(poller.poll(0))


class Receiver(HttpProxy):
    """A proxy that is its own server: `forward()` takes the request, and gives a 200."""

    def __init__(self, **tls):
        super().__init__(None, **tls)
        self.taken = []
        self._scheme = "webhook-https" if tls else "webhook-http"

    def uri(self, **parameters):
        query = f"?{urlencode(parameters)}" if parameters else ""
        return f"{self._scheme}://127.0.0.1:{self.port}/hook{query}"

    def lines(self):
        return [line for request in self.taken for line in lines_in(request)]

    def _forward(self, request):
        self.taken.append(request)
        return Answer(200)
