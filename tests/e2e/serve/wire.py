"""HTTP as raw bytes, for what a client library would not send."""

import http.client
import json
import socket

from harness.serving import TIMEOUT_SECONDS, Reply


def connect(serving):
    return socket.create_connection(("127.0.0.1", serving.port), TIMEOUT_SECONDS)


def head(*headers, line="POST /api/v1/sql HTTP/1.1"):
    return "\r\n".join([line, "Host: localhost", *headers, "", ""]).encode()


def statement(sql):
    body = json.dumps({"sql": sql}).encode()
    return head(f"Content-Length: {len(body)}") + body


def read_reply(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read())


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def ask(serving, request):
    with connect(serving) as connection:
        connection.sendall(request)
        return read_reply(connection)
