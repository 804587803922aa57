"""A private Spark cluster on loopback: a master, workers, and a Spark Connect server."""

import importlib.util
import json
import os
import signal
import socket
import subprocess
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.support.postgres import free_port
from tests.support.servers import wait_for

HOST = "127.0.0.1"


class Spark:
    """Each worker is a process, and runs its tasks in a further one. It needs Java, and pyspark."""

    def __init__(self, workers=2, *, brief=True):
        """For `brief` work, Java does not spend time on optimising its code."""
        self.home = Path(importlib.util.find_spec("pyspark").origin).parent
        self.workers, self.processes = workers, []
        self.java = "-XX:+UseSerialGC" + " -XX:TieredStopAtLevel=1" * brief

    def __enter__(self):
        self.scratch = tempfile.TemporaryDirectory(prefix="trackstop-spark-")
        self.folder = Path(self.scratch.name)
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for process in reversed(self.processes):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.scratch.cleanup()

    def tasks(self):
        """How many tasks each executor has finished. Each worker has one executor."""
        (log,) = (self.folder / "events").glob("app-*")
        ends = (line for line in log.read_text().split("\n")[:-1] if "ListenerTaskEnd" in line[:40])
        return Counter(json.loads(line)["Task Info"]["Executor ID"] for line in ends)

    def cpu_seconds(self):
        """What the cluster's processes have used so far. It needs Linux."""
        groups, ticks = {each.pid for each in self.processes}, 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = path.read_text().rpartition(")")[2].split()
                ticks += (int(fields[11]) + int(fields[12])) * (int(fields[2]) in groups)
        return ticks / os.sysconf("SC_CLK_TCK")

    def _start(self):
        port, local = free_port(), ("--host", HOST, "--webui-port", "0")
        master, deploy = f"spark://{HOST}:{port}", "org.apache.spark.deploy"
        self._run("spark-class", f"{deploy}.master.Master", *local, "--port", str(port))
        self._wait_for(port)
        for number in range(self.workers):
            size = "--cores", "1", "--memory", "2g", "--work-dir", f"worker-{number}"
            self._run("spark-class", f"{deploy}.worker.Worker", *local, *size, master)
        (self.folder / "events").mkdir()
        settings = {
            "connect.grpc.binding.address": HOST,
            "connect.grpc.binding.port": (port := free_port()),
            "driver.host": HOST,
            "driver.extraJavaOptions": self.java,
            "executor.extraJavaOptions": self.java,
            "executor.memory": "2g",
            "cores.max": self.workers,
            "scheduler.minRegisteredResourcesRatio": 1,
            "scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "ui.enabled": "false",
            "eventLog.enabled": "true",
            "eventLog.dir": self.folder / "events",
            "eventLog.compress": "false",
            "eventLog.rolling.enabled": "false",
            "sql.catalogImplementation": "in-memory",
            "sql.session.timeZone": "Asia/Kolkata",
            "sql.shuffle.partitions": 2 * self.workers,
            "sql.adaptive.coalescePartitions.enabled": "false",
        }
        options = (f"--conf=spark.{name}={value}" for name, value in settings.items())
        server = "org.apache.spark.sql.connect.service.SparkConnectServer"
        self._run("spark-submit", "--master", master, *options, "--class", server, "spark-internal")
        self._wait_for(port)
        self.url = f"sc://{HOST}:{port}"

    def _run(self, program, *arguments):
        environment = os.environ | {
            "SPARK_HOME": str(self.home),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            "SPARK_LOCAL_DIRS": str(self.folder),
            "SPARK_DAEMON_JAVA_OPTS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
        }
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [self.home / "bin" / program, *arguments],
                cwd=self.folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)

    def _wait_for(self, port):
        def is_open():
            ended = [each for each in self.processes if each.poll() is not None]
            assert not ended, (self.folder / "log").read_text()[-4000:]
            with socket.socket() as probe:
                return probe.connect_ex((HOST, port)) == 0

        wait_for(is_open, 400)
