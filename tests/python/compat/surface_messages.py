"""The surface of the protobuf messages."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet


def describe_messages(descriptors: bytes) -> dict[str, Any]:
    """By file, since a program imports a message from the module of its file."""
    return {
        file.name: dict(_types(file.package, file.message_type, file.enum_type))
        for file in FileDescriptorSet.FromString(descriptors).file
    }


def _types(scope: str, messages: Any, enums: Any) -> Iterator[tuple[str, Any]]:
    for enum in enums:
        yield f"{scope}.{enum.name}", {value.name: value.number for value in enum.value}
    for message in messages:
        yield f"{scope}.{message.name}", {field.name: _field(message, field) for field in message.field}
        yield from _types(f"{scope}.{message.name}", message.nested_type, message.enum_type)


def _field(message: Any, field: Any) -> str:
    words = [field.type_name[1:] or FieldDescriptorProto.Type.Name(field.type)[5:].lower(), f"= {field.number}"]
    if field.label == field.LABEL_REPEATED:
        words.insert(0, "repeated")
    elif field.proto3_optional:
        words.insert(0, "optional")
    elif field.HasField("oneof_index"):
        words.append(f"in {message.oneof_decl[field.oneof_index].name}")
    first, *rest = field.name.split("_")
    if field.json_name not in ("", first + "".join(word[:1].upper() + word[1:] for word in rest)):
        words.append(f"as {field.json_name}")
    return " ".join(words)
