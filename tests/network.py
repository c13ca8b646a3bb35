"""Hosts in network namespaces, each with a real sshd and a disk of its own."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import psutil
from projects import wait_for

ADDRESSES = {"hub": "10.77.0.1", "a": "10.77.0.2", "b": "10.77.0.3"}


def what_is_missing(programs=("tc", "ssh", "sshd")):
    tools = [tool for tool in ("ip", *programs) if not shutil.which(tool)]
    return "root" if os.geteuid() else ", ".join(tools)


def call(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


class Network:
    """The launcher runs in `hub`, whose bridge joins the hosts `a` and `b`."""

    def __init__(self, folder):
        self.folder = folder
        self.spaces = {name: f"nmt-{os.getpid()}-{name}" for name in ADDRESSES}
        self.servers = {}
        self.settings = {
            "cluster.hosts": "a:2,b:2",
            "cluster.workers": "auto",
            "cluster.ssh_options": ["-F", str(folder / "ssh_config")],
            "cluster.folder": str(folder / "disk"),
            "cluster.python": str(folder / "python"),
        }

    def inside(self, name, *command):
        return ("ip", "netns", "exec", self.spaces[name], *map(str, command))

    def ip(self, name, words):
        call("ip", "-n", self.spaces[name], *words.split())

    def ssh(self, name, command):
        return call(*self.inside("hub", "ssh", "-F", self.folder / "ssh_config", name, command))

    def processes(self, name):
        """What runs on a host, but for sshd."""
        found = []
        for pid in call("ip", "netns", "pids", self.spaces[name]).split():
            with suppress(psutil.Error):
                if "sshd" not in psutil.Process(int(pid)).name():
                    found.append(psutil.Process(int(pid)))
        return found

    def limit(self, megabits):
        for name in "ab":
            shape = f"tc qdisc add dev eth0 root tbf rate {megabits}mbit burst 64kb latency 50ms"
            call(*self.inside(name, *shape.split()))

    @contextmanager
    def linked(self):
        with ExitStack() as stack:
            for name, space in self.spaces.items():
                call("ip", "netns", "add", space)
                stack.callback(self._remove, name)
                self.ip(name, "link set lo up")
                if name == "hub":
                    self.ip("hub", "link add eth0 type bridge")
                else:
                    self.ip("hub", f"link add to-{name} type veth peer name eth0 netns {space}")
                    self.ip("hub", f"link set to-{name} master eth0 up")
                self.ip(name, f"address add {ADDRESSES[name]}/24 dev eth0")
                self.ip(name, "link set eth0 up")
            yield self

    @contextmanager
    def up(self, hidden):
        """With sshd on each host. The hosts cannot see the folder `hidden`."""
        self._write_settings()
        with self.linked():
            for name in "ab":
                mounts = "".join(
                    f"mount -t tmpfs none {shlex.quote(str(path))}; " for path in (self.folder / "disk", hidden)
                )
                server = f"{shutil.which('sshd')} -D -f {self.folder}/sshd_config"
                script = f"set -e; {mounts}mount -t tmpfs none /run; mkdir /run/sshd; exec {server}"
                self.servers[name] = subprocess.Popen(self.inside(name, "sh", "-c", script), cwd="/")
                wait_for(lambda name=name: ":22 " in call(*self.inside(name, "ss", "-ltn")), 20)
            yield self

    def _remove(self, name):
        for pid in call("ip", "netns", "pids", self.spaces[name]).split():
            with suppress(psutil.NoSuchProcess):
                psutil.Process(int(pid)).kill()
        if name in self.servers:
            self.servers[name].wait()
        call("ip", "netns", "delete", self.spaces[name])

    def _write_settings(self):
        folder = self.folder
        (folder / "disk").mkdir(parents=True)
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        (folder / "known_hosts").write_text(f"* {(folder / 'key.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPidFile none\nUsePAM yes\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nUseDNS no\n"
        )
        (folder / "ssh_config").write_text(
            f"IdentityFile {folder}/key\nUserKnownHostsFile {folder}/known_hosts\n"
            + "".join(f"Host {name}\nHostName {ADDRESSES[name]}\n" for name in "ab")
        )
        # Each host also finds packages on its own disk, so that a test can give one of them another version.
        (folder / "python").write_text(
            f'#!/bin/sh\necho Welcome\nPYTHONPATH={folder}/disk/packages exec {sys.executable} "$@"\n'
        )
        (folder / "python").chmod(0o755)
