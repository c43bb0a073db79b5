"""Two shards of ClickHouse on loopback, each in a temporary folder."""

import contextlib
import json
import socket
import subprocess
from pathlib import Path

import pytest

import debian
import sandbox
from harness import Pfprof, wait_until

CLICKHOUSE = Path(__file__).parents[2] / "contrib/clickhouse"

CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <tcp_port>{port}</tcp_port>
  <path>{folder}/</path>
  <mark_cache_size>16777216</mark_cache_size>
  <remote_servers><pfprof>{shards}</pfprof></remote_servers>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><profile>default</profile><quota>default</quota>
    <networks><ip>127.0.0.1</ip></networks>
  </default></users>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"


class Shard:
    def __init__(self, port):
        self.port = port
        self.options = ["--host", "127.0.0.1", "--port", str(port)]

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def execute(self, sql, *flags):
        return subprocess.run(["clickhouse-client", *self.options, *flags], input=sql.encode(),
                              stdout=subprocess.PIPE, check=True, timeout=60).stdout

    def rows(self, sql):
        lines = self.execute(sql, "--format=JSONEachRow",
                             "--output_format_json_quote_64bit_integers=0")
        return [json.loads(line) for line in lines.splitlines()]


def server_program():
    """Unpacked, since installing the package would start a service."""
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    return debian.unpack(architecture, ["clickhouse-server"]) / "usr/sbin/clickhouse-server"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    program = server_program()
    shards = [Shard(port) for port in free_ports(2)]
    cluster = "".join(SHARD.format(shard.port) for shard in shards)
    with contextlib.ExitStack() as stack:
        for shard in shards:
            folder = tmp_path_factory.mktemp("shard")
            config = folder / "config.xml"
            config.write_text(CONFIG.format(port=shard.port, folder=folder, shards=cluster))
            server = stack.enter_context(subprocess.Popen(
                [program, f"--config-file={config}"], cwd=folder))
            stack.callback(server.kill)
            wait_until(lambda: server.poll() is not None or shard.is_listening())
            assert server.returncode is None
            shard.execute((CLICKHOUSE / "schema.sql").read_text(), "--multiquery")
        yield shards


@pytest.fixture(scope="session")
def pfprof():
    with sandbox.installation() as top:
        yield Pfprof(top, is_privileged=sandbox.IS_ROOT)
