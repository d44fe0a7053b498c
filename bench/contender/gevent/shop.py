"""The twin of contender/shop on gevent and redis-py: shop.py -redis HOST:PORT."""

from gevent import monkey

monkey.patch_all()

import collections
import json
import socket
import sys

import redis
from gevent.pywsgi import WSGIServer

CACHE_SIZE = 10_000

host, port = sys.argv[2].split(":")
db = redis.Redis(host=host, port=int(port))
receipts = collections.OrderedDict()  # greenlets share it with no lock
encode = json.JSONEncoder(separators=(",", ":")).encode


def price(order):
    discount = int(db.get("discount:" + order["customer"]) or 0)
    cents = sum(item["count"] * item["cents"] for item in order["items"])
    return {"id": order["id"], "customer": order["customer"], "cents": cents - discount}


def shop(environ, start_response):
    order = json.loads(environ["wsgi.input"].read())
    receipt = receipts.get(order["id"])
    if receipt is None:
        receipt = receipts[order["id"]] = price(order)
        if len(receipts) > CACHE_SIZE:
            receipts.popitem(last=False)
    start_response("200 OK", [("Content-Type", "application/json")])
    return [(encode(receipt) + "\n").encode()]


# The others log no requests, and Go sets TCP_NODELAY unasked. Connections inherit it.
server = WSGIServer(("127.0.0.1", 0), shop, backlog=4096, log=None)
server.start()
server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print("listening on %s:%d" % server.address, flush=True)
server.serve_forever()
