"""Runs the built programs as one user, in a folder of their own. The benchmarks use this too."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("PFPROF_BUILD", Path(__file__).parents[2] / "build"))
# The one under test. `make test-sanitized` names another, and passes options to its sanitizers.
PROGRAM = Path(os.environ.get("PFPROF_PROGRAM", BUILD / "pfprof"))
SANITIZER_OPTIONS = ["ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"]
IS_ROOT = os.geteuid() == 0
TIMEOUT = 120


class CommandFailed(Exception):
    pass


def kernel_setting(name):
    return int(Path("/proc/sys/kernel", name).read_text())


@contextlib.contextmanager
def installation():
    """A temporary folder with pfprof, its library, the examples and the test programs in bin/.

    The checkout may be closed to other users, and /tmp may be a tmpfs, where no fault reads a disk.
    """
    with tempfile.TemporaryDirectory(prefix="pfprof-", dir="/var/tmp") as name:
        top = Path(name)
        (top / "bin").mkdir()
        for program in [PROGRAM, BUILD / "libpfprof.so.1", *BUILD.glob("examples/*"),
                        *BUILD.glob("tests/programs/*")]:
            if program.is_file():
                shutil.copy(program, top / "bin")
        for path in [top, *top.rglob("*")]:
            path.chmod(0o755)
        yield top


class Sandbox:
    """An empty working folder. Unless it is privileged, root runs its commands as nobody."""

    def __init__(self, top, is_privileged):
        self.bin = top / "bin"
        self.folder = Path(tempfile.mkdtemp(dir=top))
        self.environment = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "LANG": "C.UTF-8",
        } | {name: os.environ[name] for name in SANITIZER_OPTIONS if name in os.environ}
        self.identity = {}
        if IS_ROOT and not is_privileged:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    @contextlib.contextmanager
    def start(self, *command, env=None, **options):
        """A running command, with pipes for its streams. None of it outlives the block."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(
            [str(word) for word in command], cwd=self.folder, env=self.environment | (env or {}),
            encoding="utf-8", errors="surrogateescape", start_new_session=True, umask=0o022,
            **self.identity, **(pipes | options),
        ) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def execute(self, *command, input="", status=0, timeout=TIMEOUT, **options):
        """Runs a command to its end. It must exit with `status`, unless that is None."""
        with self.start(*command, **options) as process:
            stdout, stderr = process.communicate(input, timeout=timeout)
        if status is not None and process.returncode != status:
            raise CommandFailed(
                f"{process.args} exited with {process.returncode}, not {status}:\n{stderr}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o644)
        return path
