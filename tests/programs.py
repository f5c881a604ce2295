"""Finds the outside programs that tests run against, and waits for them."""

import os
import shutil
import socket
import time

import pytest


def program(name):
    """Its path. Without it the test is skipped, unless `.ci/run` has promised to install them all."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("KINEGROVE_ALL_PROGRAMS") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=30, every=0.02):
    """The first true value of `condition()`. The limit only ends a test that would hang: it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(every)
    return value
