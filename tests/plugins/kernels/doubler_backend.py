"""A stand-in for a second vendor's bare kernels. Its one kernel doubles a buffer in 5 µs."""

from csperf import plugin

DEVICE = plugin.Device(backend="doubler", index=0, name="Doubler", type="cpu")


class Doubler(plugin.Backend):
    name = description = "doubler"
    source_types = plugin.SOURCE_TYPES

    def list_devices(self, environment):
        return DoublingDevice.list_devices()

    def status(self):
        return plugin.BackendStatus(self.name, self.description, True, DEVICE.name)

    def checks(self):
        return []

    def kernel_driver(self):
        return plugin.KernelDriver(
            name="Doubler",
            device_class="doubler_backend:DoublingDevice",
            choose_device=lambda job, found: job.findings.devices.extend(found.devices),
            keyword="kernel",
            diagnostic="true",
        )


class DoublingDevice(plugin.KernelDevice):
    error = ArithmeticError

    def __init__(self, index):
        self._data = None

    @staticmethod
    def list_devices():
        return plugin.GpuInfo(1, (DEVICE,), ())

    def compile(self, source, flags):
        compiler = plugin.Compiler("doubler", (), "other", "1")
        return plugin.Compiled(compiler=compiler, time_ms=1.0, log="", kernel_names=("twice",))

    def limits(self):
        return plugin.Limits(buffer_bytes=4096, local_bytes=0, group_items=1, required_group=None)

    def parameters(self):
        return [plugin.Parameter("data", "global", "float*", const=False)]

    def upload(self, position, data):
        self._data = data.copy()

    def download(self, position, data):
        data[:] = self._data

    def launch(self, global_size, local_size):
        if global_size[0] > len(self._data):
            raise ArithmeticError("out of range")
        self._data *= 2

    def times_ns(self, event):
        return 1000, 1000, 6000
