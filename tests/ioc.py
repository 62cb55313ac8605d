"""A real Channel Access server, on loopback and on ports of its own."""

import asyncio
import os
import socket
import threading
import time
from contextlib import ExitStack


def loopback_settings():
    """The environment in which nothing is broadcast, and two free ports for servers.

    Beacons and the request for a repeater go to a third, which the caller holds open.
    """
    sink = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sink.bind(("127.0.0.1", 0))
    with ExitStack() as closing:
        probes = [closing.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        machine, ours = (str(probe.getsockname()[1]) for probe in probes)
    return sink, {
        "EPICS_CA_AUTO_ADDR_LIST": "NO",
        "EPICS_CAS_AUTO_BEACON_ADDR_LIST": "NO",
        "EPICS_CA_ADDR_LIST": f"127.0.0.1:{machine} 127.0.0.1:{ours}",
        "EPICS_CAS_INTF_ADDR_LIST": "127.0.0.1",
        "EPICS_CAS_BEACON_ADDR_LIST": "127.0.0.1",
        "EPICS_CA_SERVER_PORT": machine,
        "EPICS_CAS_SERVER_PORT": ours,
        "EPICS_CA_REPEATER_PORT": str(sink.getsockname()[1]),
        "EPICS_CAS_BEACON_PORT": str(sink.getsockname()[1]),
    }


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Ioc:
    """It counts every write that a client tries."""

    def __init__(self, names):
        assert os.environ["EPICS_CAS_INTF_ADDR_LIST"] == "127.0.0.1"
        from caproto import ChannelDouble
        from caproto.asyncio.server import Context

        writes = self.writes = []

        class Counted(ChannelDouble):
            async def auth_write(self, *arguments, **more):
                writes.append(arguments)

        self.variables, started = {name: Counted(value=0.0) for name in names}, threading.Event()

        async def ready(_):
            for listening in self._context.tcp_sockets.values():  # or answers wait for 40 ms
                listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            started.set()

        async def run():
            self._loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
            self._context = Context(self.variables)
            await self._context.run(startup_hook=ready)

        self._thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
        self._thread.start()
        assert started.wait(30)

    def set(self, values, severity=0):
        async def write():
            for name, value in values.items():
                await self.variables[name].write(value, verify_value=False, severity=severity)

        asyncio.run_coroutine_threadsafe(write(), self._loop).result()

    def stop(self):
        def end():
            for circuit in self._context.circuits:
                circuit.client.close()
            self._task.cancel()

        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(end)
            self._thread.join()
