import pytest

from condortop.actions.requests import parse_requests
from condortop.model.problem import Problem


@pytest.mark.parametrize(
    ("typed", "requests"),
    [
        ("8G", {"RequestMemory": 8192}),
        ("4096", {"RequestMemory": 4096}),
        ("request_memory = 1.5 GB, cpus 4", {"RequestMemory": 1536, "RequestCpus": 4}),
        ("priority=-5 cpus=2", {"JobPrio": -5, "RequestCpus": 2}),
        ("priority 0", {"JobPrio": 0}),
        ("disk=2GiB gpus=0", {"RequestDisk": 2 << 20, "RequestGPUs": 0}),
        (
            "cpus=2 gpus=1 memory=100 disk=5",
            {"RequestCpus": 2, "RequestGPUs": 1, "RequestMemory": 100, "RequestDisk": 5},
        ),
    ],
)
def test_requests_as_people_type_them(typed, requests):
    assert dict(parse_requests(typed)) == requests


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "more",
        "owner=1",
        "cpus=1.5",
        "cpus=2G",
        "memory=0",
        "-1G",
        "gpus=-1",
        "priority=3000000000",
        "8G; rm",
        "9999999T",
    ],
)
def test_anything_else_is_refused_with_an_example(typed):
    with pytest.raises(Problem, match="memory=8G"):
        parse_requests(typed)
