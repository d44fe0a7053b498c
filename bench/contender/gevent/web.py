"""Package site on gevent's pywsgi. "-tls FILE" gives a certificate and its key."""

import json
import socket
import sys

from gevent import ssl
from gevent.pywsgi import WSGIServer

encode = json.JSONEncoder(separators=(",", ":")).encode


def price(body):
    order = json.loads(body)
    cents = sum(item["count"] * item["cents"] for item in order["items"])
    return encode({"id": order["id"], "customer": order["customer"], "cents": cents}).encode()


def site(environ, start_response):
    if environ["REQUEST_METHOD"] == "POST":
        kind, reply = "application/json", price(environ["wsgi.input"].read())
    else:
        kind, reply = "text/plain; charset=utf-8", b"hello, world\n"
    start_response("200 OK", [("Content-Type", kind)])
    return [reply]


options = {}
if sys.argv[1:2] == ["-tls"]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2])
    context.options &= ~ssl.OP_CIPHER_SERVER_PREFERENCE  # so that it uses the others' cipher
    options["ssl_context"] = context

# The others log no requests, and Go sets TCP_NODELAY unasked. Connections inherit it.
server = WSGIServer(("127.0.0.1", 0), site, backlog=4096, log=None, **options)
server.start()
server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print("listening on %s:%d" % server.address, flush=True)
server.serve_forever()
