"""Chooses a format by its name, and lays the user's settings over it."""

import msgspec

from ...errors import WrongCallError
from ...settings.input import InputSettings
from .format import NATIVE, Format
from .vendors import GA4, SEGMENT, SNOWPLOW

FORMATS = {
    "clickwise": NATIVE,
    "segment": SEGMENT,
    "rudderstack": SEGMENT,
    "snowplow": SNOWPLOW,
    "ga4": GA4,
}


def _with_own_kinds(format: Format, settings: InputSettings) -> Format:
    return msgspec.structs.replace(
        format,
        kinds=format.kinds | {kind: kind for kind in settings.kinds},
        rating_scale=settings.rating_scale or format.rating_scale,
        buying=format.buying | {name for name, kind in settings.kinds.items() if kind.acts_as == "purchase"},
    )


def native_format(settings: InputSettings) -> Format:
    """What we write ourselves: its kinds are final, so no alias applies a second time."""
    return _with_own_kinds(NATIVE, settings)


def chosen_format(name: str, settings: InputSettings) -> Format:
    """The preset with the user's own paths, kinds and aliases laid over it."""
    preset = FORMATS.get(name.lower())
    if preset is None:
        raise WrongCallError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    preset = _with_own_kinds(preset, settings)
    aliases = {alias.strip().lower(): kind for alias, kind in settings.aliases.items()}
    return msgspec.structs.replace(
        preset,
        paths=preset.paths | settings.fields.named(),
        kinds=preset.kinds | aliases,
        default_kind=None if preset.foreign else settings.default_kind or "view",
        link_ids=preset.link_ids if settings.link_ids is None else settings.link_ids,
    )
