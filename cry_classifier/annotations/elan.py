"""ELAN's .eaf files."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import Event
from cry_classifier.common.text import printable
from cry_classifier.common.units import Span

DURATION = "cry:duration"
# The kinds of dependent tier that a person can add.
CONSTRAINTS = ("Time_Subdivision", "Symbolic_Subdivision", "Symbolic_Association", "Included_In")
HEAD = {
    "AUTHOR": "cry",
    "DATE": "2000-01-01T00:00:00Z",  # Required. It is fixed, so that a rerun writes the same file.
    "FORMAT": "2.8",
    "VERSION": "2.8",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}


def elan_text(found: Annotation, tiers: Iterable[tuple[str, str, list[Span]]]) -> str:
    """`tiers` have a name, a label and spans. The recording is linked, so ELAN opens it too."""
    document = Element("ANNOTATION_DOCUMENT", HEAD)
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if found.file:
        media = Path(found.file).absolute()
        kind = "audio/x-wav" if media.suffix.lower() == ".wav" else "audio/*"
        SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=media.as_uri(), MIME_TYPE=kind)
    order, slots, count = SubElement(document, "TIME_ORDER"), [], 0
    for name, label, spans in tiers:
        tier = SubElement(
            document, "TIER", LINGUISTIC_TYPE_REF="default-lt", TIER_ID=printable(name)
        )
        for start, end in spans:
            count += 1
            mark = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            mark.set("ANNOTATION_ID", f"a{count}")
            SubElement(mark, "ANNOTATION_VALUE").text = printable(label)
            slots += [(start, "TIME_SLOT_REF1", mark), (end, "TIME_SLOT_REF2", mark)]
    for number, (time, key, mark) in enumerate(sorted(slots, key=lambda slot: slot[0]), start=1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=f"{1000 * time:.0f}")
        mark.set(key, f"ts{number}")
    # ELAN numbers a person's new annotations on from here.
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    SubElement(header, "PROPERTY", NAME=DURATION).text = str(found.duration)
    SubElement(document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="default-lt", TIME_ALIGNABLE="true")
    for kind in CONSTRAINTS:
        SubElement(document, "CONSTRAINT", STEREOTYPE=kind, DESCRIPTION=kind.replace("_", " "))
    indent(document, "    ")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, "unicode")}\n'


def elan_annotation(document: Element) -> Annotation:
    """The marks of every tier. One with no text is labelled with its tier's name."""
    times = _slot_times(document)
    marks = {
        mark.attrib["ANNOTATION_ID"]: (mark, tier.get("TIER_ID", ""))
        for tier in document.iter("TIER")
        for mark in tier.iterfind("ANNOTATION/*")
    }
    events = []
    for mark, tier_name in marks.values():
        label, timed = (mark.findtext("ANNOTATION_VALUE") or "").strip(), mark
        for _ in marks:  # A dependent tier's mark has the times of the one that it refers to.
            if "ANNOTATION_REF" not in timed.attrib:
                break
            timed, _ = marks[timed.attrib["ANNOTATION_REF"]]
        if label or timed is mark:
            start, end = (times[timed.attrib[f"TIME_SLOT_REF{edge}"]] for edge in (1, 2))
            events.append(Event(start, end, label=label or tier_name))
    duration = document.findtext(f"HEADER/PROPERTY[@NAME='{DURATION}']")
    return Annotation(events=events, duration=float(duration or 0))


def _slot_times(document: Element) -> dict[str, float]:
    """In the recording's own seconds. Slots with no time are spread between their neighbours."""
    slots = list(document.iter("TIME_SLOT"))
    known = {i: float(text) for i, slot in enumerate(slots) if (text := slot.get("TIME_VALUE"))}
    if not known:
        return {}
    media = document.find("HEADER/MEDIA_DESCRIPTOR")
    origin = 0.0 if media is None else float(media.get("TIME_ORIGIN", 0))
    values = (origin + np.interp(range(len(slots)), list(known), list(known.values()))) / 1000
    return dict(zip((slot.attrib["TIME_SLOT_ID"] for slot in slots), values.tolist(), strict=True))
