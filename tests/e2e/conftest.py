"""Each fixture gives a `Pfprof` in an empty folder. They differ in who runs it."""

import signal

import pytest

import sandbox

pytest.register_assert_rewrite("counting", "harness")

from harness import Pfprof  # noqa: E402

USERS_MAY_PROFILE = sandbox.kernel_setting("perf_event_paranoid") <= 2


def pytest_configure():
    # A shell's background jobs ignore SIGINT, and so would every program that we start.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def installation():
    with sandbox.installation() as top:
        yield top


@pytest.fixture
def as_user(installation):
    if not USERS_MAY_PROFILE:
        pytest.skip("perf_event_paranoid is above 2, so only root can profile")
    return Pfprof(installation, is_privileged=False)


@pytest.fixture
def as_root(installation):
    if not sandbox.IS_ROOT:
        pytest.skip("needs root")
    return Pfprof(installation, is_privileged=True)


@pytest.fixture(params=["as_user", "as_root"])
def as_each(request):
    """Runs the test twice."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def pfprof(request):
    """For tests where privilege makes no difference: the least that can profile here."""
    needs_root = sandbox.IS_ROOT and not USERS_MAY_PROFILE
    return request.getfixturevalue("as_root" if needs_root else "as_user")


@pytest.fixture
def mixed(pfprof):
    """A recording with planted anon, file-read and shmem faults."""
    return pfprof.run("kinds", "mixed")
