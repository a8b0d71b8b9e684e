import json
import os

KNOBS = [
    0.4,
    0.05,
    2,
    16,
    0.25,
    40,
    30,
    30,
    50,
    10,
    12,
    30000,
    0.03,
    3,
    0.004,
    0.02,
    0.01,
    0.2,
    0.5,
    4096,
] + [0.0] * 12
for _at, _value in json.loads(os.environ.get("KNOBS", "{}")).items():
    KNOBS[int(_at)] = _value
