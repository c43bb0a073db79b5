"""Finding the binaries that perf's recordings name."""

import http.server
import shutil
import threading

import pytest


@pytest.fixture
def rebuilt(pfprof):
    """perf.data is of ./a, which is now another program. perf has kept a copy of the first."""
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    shutil.copy(pfprof.bin / "stacks", pfprof.folder / "a")
    pfprof.execute("perf", "record", "-o", "perf.data", "-e", "faults:u", "-c", "1", "./a", "plain")
    (pfprof.folder / "a").unlink()
    shutil.copy(pfprof.bin / "kinds", pfprof.folder / "a")
    return pfprof


def report(pfprof, *flags, **options):
    return pfprof("report", "-i", "perf.data", "--sort", "symbol", *flags, **options)


def test_a_rebuilt_binary_is_named_from_the_cache_or_not_at_all(rebuilt):
    assert "write_pages" in report(rebuilt).stdout
    shutil.rmtree(rebuilt.folder / ".debug")
    result = report(rebuilt)
    assert "write_pages" not in result.stdout
    assert "not the one recorded" in result.stderr


def test_debuginfod_is_asked_only_on_request(rebuilt):
    shutil.rmtree(rebuilt.folder / ".debug")
    program = (rebuilt.bin / "stacks").read_bytes()
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(program)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}
        try:
            assert "write_pages" not in report(rebuilt, env=env).stdout
            assert not requests
            assert "write_pages" in report(rebuilt, "--debuginfod", env=env).stdout
        finally:
            server.shutdown()
