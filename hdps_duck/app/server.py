"""Serving the app to this machine alone."""

import logging
import secrets
import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from hdps_duck.app.state import AppState
from hdps_duck.errors import InputError, missing_extra

HOST = "127.0.0.1"


@contextmanager
def serving(state: AppState, port: int = 0, *, browser: bool = False) -> Iterator[str]:
    """Serve the app during the block, and give its address. Port 0 is any free one.

    The address holds a secret, without which neither another user of the machine nor another site gets in.
    Other users can read a browser's command line, so it is given a ticket, which leads to the address once.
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
    secret, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24) if browser else None
    with listener:
        server = make_server(
            HOST, port, create_app(state, secret, ticket), threaded=True, fd=listener.fileno()
        )
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            site = f"http://{HOST}:{listener.getsockname()[1]}"
            if ticket:  # opening a browser may not return until it is closed
                Thread(target=webbrowser.open, args=(f"{site}/{ticket}",), daemon=True).start()
            yield f"{site}/{secret}/"
        finally:
            server.shutdown()
            state.stop()
