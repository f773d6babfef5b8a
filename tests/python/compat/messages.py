"""Messages as one release defines them, so that a check reads answers as a program of that time would."""

import re
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, timestamp_pb2

# No client sees these. What is stored in them is checked by opening it.
PRIVATE = {"alertmanager.proto", "cluster.proto", "stored.proto"}


def descriptors_in(program: str) -> bytes:
    """A FileDescriptorSet of what is compiled into the program, which need not be what proto/ has."""
    found = re.findall(rb"\n.millwatch/v1/\w+\.proto\x12.*?b\x06proto3", Path(program).read_bytes(), re.DOTALL)
    files = {file.name: file for file in map(descriptor_pb2.FileDescriptorProto.FromString, found)}
    assert files, f"{program} holds no descriptors"
    public = [files[name] for name in sorted(files) if Path(name).name not in PRIVATE]
    return descriptor_pb2.FileDescriptorSet(file=public).SerializeToString()


class Messages:
    def __init__(self, descriptors: bytes) -> None:
        self._files = {file.name: file for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file}
        self._pool = descriptor_pool.DescriptorPool()
        self._pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
        while self._files:
            self._add(next(iter(self._files)))
        modern = getattr(message_factory, "GetMessageClass", None)
        self._class_of = modern or message_factory.MessageFactory(self._pool).GetPrototype

    def new(self, name: str) -> Any:
        return self._class_of(self._pool.FindMessageTypeByName(f"millwatch.v1.{name}"))()

    def encode(self, name: str, content: dict[str, Any]) -> bytes:
        return json_format.ParseDict(content, self.new(name)).SerializeToString()

    def decode(self, name: str, data: bytes) -> dict[str, Any]:
        """Fields that the release did not know are left out, and so are those at their default."""
        return json_format.MessageToDict(self.new(name).FromString(data), preserving_proto_field_name=True)

    def _add(self, name: str) -> None:
        if file := self._files.pop(name, None):
            for needed in file.dependency:
                self._add(needed)
            self._pool.AddSerializedFile(file.SerializeToString())
