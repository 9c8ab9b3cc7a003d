from functools import partial

from rvalid import *
from tests.contract import SchemeCase

SCHEMES = [
    SchemeCase("rolling", partial(rolling_origin, initial=48, assess=10, skip=9, gap=2, cumulative=False), plain=False),
]
