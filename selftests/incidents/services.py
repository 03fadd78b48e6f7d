# SPDX-License-Identifier: GPL-2.0
"""The parts of services.sh that are in Python: services.py FUNCTION ARGUMENT"""

import ctypes
import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

beats = ctypes.c_uint32()


def work_until_watched():
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    Path("pid").write_text(str(os.getpid()))
    Path("condition").write_text(f"u32@{ctypes.addressof(beats):#x} unchanged for 1s")
    Path("started").touch()
    left = 30
    while left:
        time.sleep(0.02)
        beats.value += 1
        left -= bool(select.select([sys.stdin], [], [], 0)[0])


def lock_file(path):
    with open(path, "w") as file:
        work_until_watched()
        fcntl.flock(file, fcntl.LOCK_EX)


def ask_stopped_server(pid):
    with socket.socket(socket.AF_UNIX) as server:
        server.settimeout(600)
        server.connect("redis.sock")
        work_until_watched()
        os.kill(int(pid), signal.SIGSTOP)
        time.sleep(0.02)
        server.send(b"ping\r\n")
        beats.value += 1
        server.recv(16)


def send_requests(port):
    while True:
        with socket.create_connection(("127.0.0.1", int(port))) as server:
            path = b"/logged" + b"x" * 4000 if Path("logging").exists() else b"/"
            server.send(b"GET " + path + b" HTTP/1.0\r\n\r\n")
            server.recv(256)
        Path("served").touch()
        time.sleep(0.02)


def cron_counter(pid):
    """Print the address of a word in redis's struct "server" that keeps counting up."""
    symbols = subprocess.check_output(["nm", "-DS", f"/proc/{pid}/exe"], text=True)
    offset, size, *_ = next(row.split() for row in symbols.splitlines() if row.endswith(" server"))
    start = int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16) + int(offset, 16)
    readings = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for _ in range(6):
            readings.append(memoryview(os.pread(memory.fileno(), int(size, 16), start)).cast("I"))
            time.sleep(0.1)
    for index, values in enumerate(zip(*readings, strict=True)):
        if all(0 < later - earlier < 50 for earlier, later in pairwise(values)):
            return print(hex(start + 4 * index))
    sys.exit("redis has no such counter")


globals()[sys.argv[1]](sys.argv[2])
