"""The four bytes that Kubernetes puts before an object, in etcd and in its API's replies."""

from protoloupe.containers.protocols import Context, Unwrapped, Wrapper
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope


class Kubernetes(Wrapper):
    """The magic bytes of a Kubernetes object."""

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if not self.score(data):
            raise FormatError("the data does not start with the bytes 6b 38 73 00 of a Kubernetes object")
        return Unwrapped.of_range(data, len(self.signatures[0]), data.size, "a Kubernetes object")

    def wrap(self, data: Rope, context: Context) -> Rope:
        return Rope(self.signatures[0]) + data
