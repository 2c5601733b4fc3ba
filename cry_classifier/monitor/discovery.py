"""The topics of a monitor, and the messages from which Home Assistant makes its device."""

import json

from cry_classifier.annotations.annotation import package_version
from cry_classifier.common.text import slug

PREFIX = "homeassistant"
BIRTH_TOPIC = f"{PREFIX}/status"
EXPIRE_AFTER = 150  # seconds. A monitor that hangs sends no will, so its sensors must run out.
ENTITIES: dict[str, tuple[str, dict[str, object]]] = {
    "crying": ("binary_sensor", {"name": "Crying", "device_class": "sound"}),
    "level": (
        "sensor",
        {
            "name": "Sound level",
            # The class "sound_pressure" would claim a calibration that no camera has.
            "unit_of_measurement": "dBFS",
            "state_class": "measurement",
            "icon": "mdi:waveform",
        },
    ),
    "minutes_today": (
        "sensor",
        {
            "name": "Crying today",
            "device_class": "duration",
            "unit_of_measurement": "min",
            "state_class": "total_increasing",
            "suggested_display_precision": 1,
        },
    ),
}


def device_id(name: str) -> str:
    return f"cry_{slug(name)}"


def topic_of(name: str, key: str) -> str:
    return f"cry/{slug(name)}/{key}"


def discovery_messages(name: str) -> dict[str, str]:
    """Each entity's config, by its topic."""
    device, version = device_id(name), package_version()
    shared = {
        "availability_topic": topic_of(name, "availability"),
        "expire_after": EXPIRE_AFTER,
        "device": {"identifiers": [device], "name": name, "model": "cry", "sw_version": version},
        "origin": {"name": "cry", "sw_version": version},
    }
    return {
        f"{PREFIX}/{kind}/{device}/{key}/config": json.dumps(
            config | {"unique_id": f"{device}_{key}", "state_topic": topic_of(name, key)} | shared
        )
        for key, (kind, config) in ENTITIES.items()
    }
