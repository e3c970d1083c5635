import numpy as np
import pytest

from clustertrader.market.fields import FIELDS, field_named

VALUES = np.array([-np.inf, -1, 0, 2, np.inf, np.nan])


@pytest.mark.parametrize(
    ("names", "valid"),
    [
        ("open high low", [2]),
        ("volume traded_value spread_bps", [0, 2]),
        ("borrow_bps", [0, 2, np.inf]),
        ("mine", [-1, 0, 2]),
    ],
)
def test_what_is_valid(names, valid):
    for name in names.split():
        assert VALUES[field_named(name).valid(VALUES)].tolist() == valid


def test_no_header_has_two_meanings():
    headers = [header for field in FIELDS.values() for header in [field.name, *field.headers.split()]]
    assert len(headers) == len(set(headers))
