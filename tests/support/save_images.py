"""Saves one grey picture in the ways that cameras and editors do. Usage: save_images.py PNG FOLDER"""

import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

image = Image.open(sys.argv[1])
folder = Path(sys.argv[2])
grey = np.asarray(image)
deep = grey.astype(np.uint16) * 256 + 77
colour = np.dstack([grey] * 3)

for part in ("same", "lossy", "refused"):
    (folder / part).mkdir()
same = folder / "same"
for mode in ("LA", "RGB", "RGBA", "P"):
    image.convert(mode).save(same / f"{mode}.png")
    image.convert(mode).save(same / f"{mode}.TIF")
Image.fromarray(deep).save(same / "deep.png")
image.save(same / "tiff-by-another-name.png", format="TIFF")
for compression in ("tiff_lzw", "packbits", "tiff_adobe_deflate"):
    image.save(same / f"{compression}.tiff", compression=compression)
tifffile.imwrite(same / "deep-big-endian.tif", deep, byteorder=">", rowsperstrip=7)
tifffile.imwrite(same / "deep-colour.tif", np.dstack([deep] * 3), photometric="rgb", compression="zlib", predictor=True)
tifffile.imwrite(same / "white-is-zero.tif", ~deep, photometric="miniswhite")
tifffile.imwrite(same / "tiles.tif", colour, tile=(48, 64), bigtiff=True)
tifffile.imwrite(same / "planes.tif", np.stack([deep] * 3), photometric="rgb", planarconfig="separate")
tifffile.imwrite(
    same / "planes-of-tiles.tif", np.stack([grey] * 3), photometric="rgb", planarconfig="separate", tile=(32, 32)
)
with tifffile.TiffWriter(same / "with-thumbnail.tif") as writer:
    writer.write(grey[::4, ::4], subfiletype=1)
    writer.write(grey)

image.save(folder / "lossy/grey.jpg", quality=95)
image.convert("RGB").save(folder / "lossy/progressive.JPEG", quality=95, progressive=True)
image.convert("YCbCr").save(folder / "lossy/jpeg.tif", compression="jpeg", quality=95)
for suffix in ("png", "tif"):
    Image.fromarray(grey > 130).save(folder / f"one-bit.{suffix}")

tifffile.imwrite(folder / "twelve-bits.tif", deep >> 4)

tifffile.imwrite(folder / "refused/floating-point.tif", grey.astype(np.float32))
tifffile.imwrite(folder / "refused/signed.tif", grey.astype(np.int16))
image.convert("CMYK").save(folder / "refused/CMYK.jpg")
image.save(folder / "refused/no PNG, JPEG or TIFF.bmp")
image.save(folder / "refused/animated.png", save_all=True, append_images=[image.rotate(180)])
for name, mode, tag, value in (
    ("cut short.tif", "L", "StripByteCounts", 100),
    ("damaged.tif", "L", "StripOffsets", 0),
    ("from row 75.tif", "P", "StripByteCounts", 100),
):
    palette = np.stack([np.arange(256, dtype=np.uint16) * 257] * 3) if mode == "P" else None
    tifffile.imwrite(folder / "refused" / name, grey, rowsperstrip=25, colormap=palette)
    with tifffile.TiffFile(folder / "refused" / name, mode="r+b") as file:
        strips = file.pages[0].tags[tag]
        strips.overwrite((*strips.value[:-1], value))

with tifffile.TiffWriter(folder / "stack.tif") as writer:
    for page in range(5):
        writer.write(np.roll(grey, page, axis=1), metadata=None)
