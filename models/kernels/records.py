"""Records that kernels share with NumPy, declared once as classes, so that pyright sees their fields.

>>> class Point(Record):
...     key: Key
...     position: Annotated[Floats, 3]
>>> Point.dtype
dtype([('key', '<u8'), ('position', '<f4', (3,))])

The classes are never instantiated: a kernel gets an element of a structured array.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Protocol, SupportsIndex, get_args, get_type_hints, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

U1 = Annotated[int, "u1"]
U2 = Annotated[int, "u2"]
U4 = Annotated[int, "u4"]
I2 = Annotated[int, "i2"]
I4 = Annotated[int, "i4"]
I8 = Annotated[int, "i8"]
F4 = Annotated[float, "f4"]
F8 = Annotated[float, "f8"]
Key = Annotated[np.uint64, "u8"]
Bytes = Annotated[NDArray[np.uint8], "u1"]
Ints = Annotated[NDArray[np.int32], "i4"]
Longs = Annotated[NDArray[np.int64], "i8"]
Keys = Annotated[NDArray[np.uint64], "u8"]
Floats = Annotated[NDArray[np.float32], "f4"]
Doubles = Annotated[NDArray[np.float64], "f8"]


class Record:
    """Outside kernels, a record's fields go by name."""

    dtype, itemsize = np.dtype([]), 0
    """The fields in order, a base class's first. Numbers after a field's type are its shape."""

    def __init_subclass__(cls, align: bool = False) -> None:
        fields = []
        for name, hint in get_type_hints(cls, include_extras=True).items():
            kind, *notes = get_args(hint)
            element = notes.pop(0) if isinstance(notes[0], str) else get_args(kind)[0].dtype
            fields.append((name, element, tuple(notes)))
        cls.dtype = np.dtype(fields, align)
        cls.itemsize = cls.dtype.itemsize

    def __getitem__(self, field: str) -> Any: ...
    def __setitem__(self, field: str, value: Any) -> None: ...


class Table[Row](Protocol):
    """A structured array. A number gives a record, and NumPy's other indexes work as usual."""

    @overload
    def __getitem__(self, index: str | slice | np.ndarray, /) -> Any: ...
    @overload
    def __getitem__(self, index: SupportsIndex, /) -> Row: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...
    def __iter__(self) -> Iterator[Row]: ...
    def __len__(self) -> int: ...
    def __getattr__(self, name: str, /) -> Any: ...


def offset_of(dtype: np.dtype, field: str) -> int:
    fields: Any = dtype.fields
    return fields[field][1]


def zeros_of(kind: DTypeLike | type[Record], *shape: int) -> Any:
    """Starting on a cache line, which NumPy does not promise: a vector across two costs double."""
    dtype = np.dtype(kind)
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def widened(rows: bytes, size: int, dtype: np.dtype) -> bytes:
    """Records of `size` bytes, with zeros for the fields that `dtype` has added at their end."""
    return np.pad(
        np.frombuffer(rows, np.uint8).reshape(-1, size), ((0, 0), (0, dtype.itemsize - size))
    ).tobytes()
