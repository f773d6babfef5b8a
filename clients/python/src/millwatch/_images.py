"""Checks a camera's frames, and cuts them into messages."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from millwatch._columns import as_array
from millwatch._errors import InputError
from millwatch._parts import TIME_BYTES, Part, frame_of, how_many_fit, label, slices, text_bytes, type_of
from millwatch._times import Nanoseconds
from millwatch.v1 import ingest_pb2 as wire

MOST_IMAGES = 1024
MOST_CHANNELS = 4


def read_images(images: Any) -> NDArray[Any]:
    """As images x height x width x channels."""
    stack = as_array(images, "images")
    if stack.dtype.str[1:] not in ("u1", "u2"):
        raise InputError(
            f"the pixels are {stack.dtype}, which does not say what white is; scale them to uint8 (0 to 255) or "
            "uint16 (0 to 65535, or as the stream's `bits` say)"
        )
    shape = stack.shape
    if stack.ndim == 3:
        stack = stack[..., None]
    # An image this thin is a colour image with its axes in another order, or one that was taken for several.
    if stack.ndim != 4 or not 1 <= stack.shape[3] <= MOST_CHANNELS or min(stack.shape[1:3]) <= MOST_CHANNELS:
        raise InputError(
            f"each image would be of shape {shape[1:]}; give height x width, or height x width x 1 to 4 channels. "
            "send_image takes one, and send_images several"
        )
    return stack


def image_parts(stack: NDArray[Any], times: Nanoseconds | None, names: list[str], limit: int) -> Iterator[Part]:
    count, height, width, channels = stack.shape
    each = height * width * channels * stack.itemsize + TIME_BYTES + max(map(text_bytes, names), default=0)
    for cut in slices(count, min(how_many_fit("image", each, limit), MOST_IMAGES)):
        some, when = stack[cut], None if times is None else times[cut]
        images = wire.Images(
            width=width,
            height=height,
            channels=channels,
            type=type_of(stack),
            count=len(some),
            times_ns=[] if when is None else when.tolist(),
            names=names[cut],
        )
        yield Part(wire.Header(images=images), frame_of(some), label("image", len(some), when))
