"""Serving the app to this machine alone."""

import logging
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from hdps_duck.app.desk import Desk
from hdps_duck.errors import InputError, missing_extra

HOST = "127.0.0.1"


@contextmanager
def serving(desk: Desk, port: int = 0) -> Iterator[str]:
    """Serve the app during the block, and give its address. Port 0 is any free one.

    The address holds a secret, without which neither another user of the machine nor another site gets in.
    """
    try:
        from werkzeug.serving import make_server

        from hdps_duck.app.pages import create_app
    except ModuleNotFoundError:
        raise missing_extra("The app needs Flask", "app") from None
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}. Choose another, or leave it out.") from None
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    secret = secrets.token_urlsafe(24)
    with listener:
        server = make_server(HOST, port, create_app(desk, secret), threaded=True, fd=listener.fileno())
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}/{secret}/"
        finally:
            server.shutdown()
            desk.stop()
