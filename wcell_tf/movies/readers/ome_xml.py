"""What OME-XML says about an image, apart from where its pixels are. Any version of the schema."""

import json
from dataclasses import replace
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from wcell_tf.movies import units
from wcell_tf.movies.colours import ramp
from wcell_tf.movies.movie import Channel
from wcell_tf.movies.record import KEY, with_record
from wcell_tf.movies.stack import Metadata, Stack


def parse(xml: str | bytes) -> Element:
    root = fromstring(xml)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def annotations_by_id(root: Element) -> dict[str | None, Element]:
    return {annotation.get("ID"): annotation for annotation in root.findall("StructuredAnnotations/*")}


def described(stack: Stack, image: Element, annotations: dict[str | None, Element]) -> Stack:
    """Adds the image's metadata to a stack whose outer axes are T, Z and C in some order."""
    shape, axes = stack.shape[: stack.outer], stack.axes[: stack.outer]
    stamps, marks = np.full(shape, np.nan), np.full(shape, "", object)
    for plane in image.findall("Pixels/Plane"):
        index = tuple(int(plane.get(f"The{axis}", 0)) for axis in axes)
        if all(0 <= entry < size for entry, size in zip(index, shape, strict=True)):
            scale = units.SECONDS.get(units.symbol(plane.get("DeltaTUnit", "s")), np.nan)
            stamps[index] = float(plane.get("DeltaT", "nan")) * scale
            marks[index] = "".join(_our_values(plane, annotations))
    if stack.marks is not None:
        marks = np.where(stack.marks == "", marks, stack.marks)
    stack = replace(stack, metadata=image_metadata(image), stamps=stamps, marks=marks)
    for record in _our_values(image, annotations):
        stack = with_record(stack, json.loads(record))
    return stack


def image_metadata(image: Element) -> Metadata:
    pixels = image.findall("Pixels")[0]
    lengths = [units.symbol(pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"]
    z, y, x = (
        units.micrometres(pixels.get(f"PhysicalSize{axis}"), unit) for axis, unit in zip("ZYX", lengths, strict=True)
    )
    time_unit = units.symbol(pixels.get("TimeIncrementUnit", "s"))
    return Metadata(
        name=image.get("Name", ""),
        interval=units.seconds(pixels.get("TimeIncrement"), time_unit),
        pixel_um=units.pixel_size(y, x),
        z_step_um=z,
        channels=tuple(map(_channel, pixels.findall("Channel") or image.findall("LogicalChannel"))),
        units=units.known_units(time_unit, *lengths),
    )


def unfold(stack: Stack, modulo: Element) -> Stack:
    """OME folds a sixth axis into T, Z or C. Unfolding it keeps lifetimes or tiles from being taken for frames."""
    size = len(modulo.findall("Label"))
    if not size:
        span = float(modulo.attrib["End"]) - float(modulo.attrib["Start"])
        size = round(span / float(modulo.get("Step", 1))) + 1
    at = stack.axes.index(modulo.tag[-1])
    axis = "C" if modulo.get("Type") in ("lambda", "lifetime", "phase") else "P"
    shape = (*stack.shape[:at], stack.shape[at] // size, size, *stack.shape[at + 1 :])
    stamps, marks, captions = (
        None if values is None else values.reshape(shape[: stack.outer + 1])
        for values in (stack.stamps, stack.marks, stack.captions)
    )
    return replace(
        stack,
        axes=stack.axes[: at + 1] + axis + stack.axes[at + 1 :],
        shape=shape,
        outer=stack.outer + 1,
        read=lambda index: stack.read((*index[:at], index[at] * size + index[at + 1], *index[at + 2 :])),
        stamps=stamps,
        marks=marks,
        captions=captions,
    )


def _channel(element: Element) -> Channel:
    rgba = element.get("Color")
    colour = (int(rgba) % 2**32).to_bytes(4, "big")[:3] if rgba else b""
    return Channel(element.get("Name") or None, ramp(list(colour)) if any(colour) else None)


def _our_values(element: Element, annotations: dict[str | None, Element]) -> list[str]:
    linked = (annotations.get(reference.get("ID")) for reference in element.findall("AnnotationRef"))
    return [found.findtext("Value", "") for found in linked if found is not None and found.get("Namespace") == KEY]
