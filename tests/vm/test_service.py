"""The systemd unit, under a systemd that has a pid namespace of the guest to itself."""

import shlex
from pathlib import Path

import pytest

from harness import wait_until

UNIT = Path(__file__).parents[2] / "contrib/systemd/pfprof.service"
SETTINGS = "ROTATE=3s\nKEEP=2\nON_ROTATE=/bin/ship\nOPTIONS=--call-graph none\n"
FILES = {
    "/etc/systemd/system/pfprof.service": UNIT.read_text(),
    "/etc/systemd/system/sysinit.target": "[Unit]\nDefaultDependencies=no\n",
    "/etc/default/pfprof": SETTINGS,
    "/bin/ship": '#!/bin/sh\ncp "$1" /disk/shipped/\n',
}


@pytest.mark.slow
def test_it_ships_whole_recordings_until_it_is_stopped(boot):
    guest = boot("systemd")
    guest.sh("mkdir -p /disk/shipped /etc/default /etc/systemd/system /run /var/lib /usr")
    for path, text in FILES.items():
        guest.sh(f"printf %s {shlex.quote(text)} >{path}")
    guest.sh("chmod +x /bin/ship; container=test unshare -pf --mount-proc "
             "systemd --unit=pfprof.service --log-target=kmsg </dev/null >log 2>&1 &")

    def listed(folder):
        return guest.sh(f"sleep 1; ls {folder}").stdout.split()

    def systemctl(words):
        return guest.sh(f"nsenter -m -p -t $(pidof systemd) systemctl {words}").stdout

    wait_until(lambda: len(listed("/disk/shipped")) >= 3, seconds=100)
    systemctl("stop pfprof")
    assert systemctl("show -p Result pfprof") == "Result=success\n"
    shipped = listed("/disk/shipped")
    assert listed("/var/lib/pfprof") == shipped[-2:]
    for name in shipped[0], shipped[-1]:
        assert guest.json("summary", "-i", f"/disk/shipped/{name}")["complete"]
