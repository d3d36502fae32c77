"""A first guess at which channels are inputs and which are outputs."""

import re
from dataclasses import replace

from engine.data.signals import Channel, Role

_NAMES: dict[Role, str] = {
    "input": r"(u|in|input|mv|op|control|command|drive|heater|duty|pwm)(?![a-z])",
    "output": r"(y|out|output|cv|pv|measurement|response|temperature)(?![a-z])",
}


def with_guessed_roles(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    """By their names or, of just two channels, by their order. Roles already given stay."""
    if any(channel.role != "unused" for channel in channels):
        return channels
    roles: list[Role] = [
        next((role for role, name in _NAMES.items() if re.match(name, c.name.lower())), "unused")
        for c in channels
    ]
    if len(channels) == 2:
        reversed_order = roles[0] == "output" != roles[1] or roles[1] == "input" != roles[0]
        roles = ["output", "input"] if reversed_order else ["input", "output"]
    if not {"input", "output"} <= set(roles):
        return channels
    return tuple(replace(c, role=role) for c, role in zip(channels, roles, strict=True))
