"""Has Home Assistant itself take a running monitor from a real broker, with the documented
automations. It checks the discovery messages against Home Assistant's schemas on the way.

Run it with a Python that has the `homeassistant` and `paho-mqtt` packages:

    python home_assistant_check.py CRY CRIES.wav    # the `cry` program, and a few seconds of crying
"""

import asyncio
import json
import logging
import re
import sys
import tempfile
from pathlib import Path

import yaml
from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.automation.config import PLATFORM_SCHEMA
from homeassistant.components.mqtt import binary_sensor, sensor
from homeassistant.components.mqtt.schemas import MQTT_ORIGIN_INFO_SCHEMA
from homeassistant.const import __version__
from homeassistant.helpers import device_registry
from homeassistant.setup import async_setup_component

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from servers import Mosquitto, Process, Subscriber, until  # noqa: E402

SCHEMAS = {"binary_sensor": binary_sensor, "sensor": sensor}
CRYING = "binary_sensor.nursery_crying"


async def home_assistant(folder: str, port: int, automations: list[dict]) -> core.HomeAssistant:
    (Path(folder) / "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update({"http", "file_upload"})  # It is to serve no pages.
    assert await async_setup_component(hass, "homeassistant", {})
    assert await async_setup_component(hass, "automation", {"automation": automations})
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    broker = {"broker": "127.0.0.1", "port": port}
    await hass.config_entries.flow.async_configure(flow["flow_id"], broker)
    return hass


async def main(program: str, wav: str) -> None:
    page = (ROOT / "docs/monitor.md").read_text()
    automations = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        hass, notices = await home_assistant(folder, broker.port, automations), []
        hass.services.async_register("notify", "notify", lambda call: notices.append(call.data))

        async def expect(what: str, condition) -> None:
            await asyncio.to_thread(until, condition)
            print(what)

        def is_state(value: str) -> bool:
            return getattr(hass.states.get(CRYING), "state", None) == value

        command = [program, "listen", "-", "--mqtt", broker.url, "--name", "nursery"]
        with Subscriber(broker) as seen, Process(command, stdin=-1, bufsize=0) as monitor:
            await expect("unavailable before any sound", lambda: is_state("unavailable"))
            await asyncio.to_thread(monitor.process.stdin.write, Path(wav).read_bytes())
            await expect("on, and the first automation ran", lambda: is_state("on") and notices)
            for state in hass.states.async_all(("binary_sensor", "sensor")):
                print(" ", state.entity_id, state.state, dict(state.attributes))
        await expect("unavailable once the monitor is killed", lambda: is_state("unavailable"))
        await expect("the second automation ran", lambda: len(notices) == 2)

        configs = {topic: json.loads(text) for _, topic, text in seen.messages if "config" in topic}
        for topic, config in configs.items():
            MQTT_ORIGIN_INFO_SCHEMA(config.pop("origin"))
            checked = SCHEMAS[topic.split("/")[1]].DISCOVERY_SCHEMA(config)
            assert config.keys() <= checked.keys(), "the schema drops keys that it does not know"
        list(map(PLATFORM_SCHEMA, automations))
        devices = len(device_registry.async_get(hass).devices)
        print(f"Home Assistant {__version__}: {len(configs)} valid entities on {devices} device")
        await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(*sys.argv[1:]))
