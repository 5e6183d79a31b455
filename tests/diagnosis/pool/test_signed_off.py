import pytest

from condortop.diagnosis.rules.machines.signed_off import _fault


@pytest.mark.parametrize(("uptime", "is_fault"), [(5, False), (300, True)])
def test_a_masters_first_ad_may_outlast_its_sign_off(uptime, is_fault):
    reach = {"daemon": "MASTER", "answer": "failed", "port": "Connection refused", "uptime": uptime}
    assert (_fault({"reach": reach}, has_master=True) is not None) is is_fault
