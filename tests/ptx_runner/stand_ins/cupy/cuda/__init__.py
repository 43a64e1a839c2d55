"""Devices, streams, events and modules."""

import contextlib
import time

from tests.ptx_runner import contexts, machine

from . import driver, runtime


class Device:
    def __init__(self, number):
        self.id = number

    @property
    def cublas_handle(self):
        """Here, a handle is the number of its device."""
        before = runtime.getDevice()
        runtime.setDevice(self.id)
        runtime.setDevice(before)
        return self.id


class Event:
    def __init__(self):
        self.device = contexts.current()

    def synchronize(self):
        contexts.initialize()


def get_elapsed_time(start, end):
    return (end.time - start.time) * 1e3


class Stream(contextlib.nullcontext):
    ptr = 0

    def record(self, event=None):
        event = event or Event()
        assert event.device == contexts.current(), "the event is another device's"
        event.time = time.perf_counter()
        return event

    def wait_event(self, event):
        contexts.current()

    def synchronize(self):
        contexts.current()


Stream.null = Stream()


class Module:
    def load(self, ptx):
        self.device, self.kernel = contexts.current(), machine.Kernel(ptx.decode())

    def get_function(self, name):
        assert name == self.kernel.name

        def launch(grid, block, arguments, stream=None):
            assert self.device == contexts.current(), "the module is another device's"
            self.kernel.launch(*grid, *block, arguments, self.device)

        return launch
