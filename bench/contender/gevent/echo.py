"""An echo server on gevent. Its argument is the most bytes to read at once."""

import resource
import socket
import sys

from gevent.server import StreamServer

BUFFER = int(sys.argv[1])


def echo(conn, _address):
    conn.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        while data := conn.recv(BUFFER):
            conn.sendall(data)
    except ConnectionError:
        pass  # the load generator notices a missing reply


# Go raises the descriptor limit and the backlog unasked.
_, most = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
server = StreamServer(("127.0.0.1", 0), echo, backlog=4096)
server.start()
print("listening on %s:%d" % server.address, flush=True)
server.serve_forever()
