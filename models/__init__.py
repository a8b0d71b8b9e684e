"""The mathematics, one method a file.

>>> from clickwise.models import ALS, Interactions
>>> data = Interactions.from_columns(["ann", "ann", "bo"], ["mug", "tea", "mug"])
>>> ALS(factors=2).fit(data).recommend("bo", exclude_seen=True)[0].item
'tea'

The names in `__init__.pyi` load on first use, since the service imports single files from here and must
start quickly.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
