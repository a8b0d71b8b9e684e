"""All settings together."""

from typing import Annotated

import msgspec

from .browser import BrowserSettings
from .engine import LearningSettings, RefreshSettings, RetentionSettings, StorageSettings
from .http import HttpSettings
from .input import InputSettings
from .kafka import KafkaSettings
from .rules import ModelName, Placements, Rules, Variants
from .section import Name, Positive, Section


class Settings(Section, frozen=True):
    name: Name = "clickwise"
    broker: str | None = None
    state: str | None = None
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8080
    format: str = "clickwise"
    model: ModelName = "blend"
    exclude_seen: bool = False
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    stall_seconds: Positive = 30.0
    input: InputSettings = InputSettings()
    kafka: KafkaSettings = KafkaSettings()
    storage: StorageSettings = StorageSettings()
    http: HttpSettings = HttpSettings()
    browser: BrowserSettings = BrowserSettings()
    learning: LearningSettings = LearningSettings()
    retention: RetentionSettings = RetentionSettings()
    refresh: RefreshSettings = RefreshSettings()
    lists: Rules = Rules()
    placements: Placements = {}
    variants: Variants = {}
