"""Category paths, such as `Home > Kitchen > Mugs`."""

from functools import lru_cache


@lru_cache(1 << 15)
def levels_of(path: str) -> tuple[str, ...]:
    """From the top down, each spelled one way.

    >>> levels_of("Home>Kitchen")
    ('Home', 'Home > Kitchen')
    """
    parts = [part for part in map(str.strip, path.split(">")) if part] or [path]
    return tuple(" > ".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def with_ancestors(paths: tuple[str, ...]) -> tuple[str, ...]:
    """Every category that an item with these paths is in."""
    if len(paths) == 1:
        return levels_of(paths[0])
    return tuple(dict.fromkeys(level for path in paths for level in levels_of(path)))
