"""Firefox for the tests marked `browser`, through Marionette: `from tests.firefox import firefox`."""

import shutil
import socket

import pytest

# Marionette's own profile turns off updates and telemetry. With these, no name can be looked up either.
OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """A session whose saved files land in its `downloads`."""
    marionette = pytest.importorskip("marionette_driver.marionette")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("firefox is not on PATH")
    home, downloads = tmp_path_factory.mktemp("firefox"), tmp_path_factory.mktemp("downloads")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
        session = marionette.Marionette(
            host="127.0.0.1",
            port=_free_port(),
            bin=program,
            app="fxdesktop",
            headless=True,
            prefs=OFFLINE | saving,
            workspace=str(home),
            gecko_log=str(home / "gecko.log"),
        )
    try:
        session.start_session()
        session.set_window_rect(width=1360, height=1000)
        session.downloads = downloads
        yield session
    finally:
        session.cleanup()
