"""Which stretches of a dagman.out are passed over."""

import pytest

from condortop.diagnosis.messages.dag_routine import routine_stretches


def node(name, done):
    lines = [
        f"Submitting HTCondor Node {name} job(s)...",
        f"Node {name} job completed",
        " Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile",
        f"{done:5}       0        1       0       0          9        0        0",
    ]
    return "".join(f"12/25/26 07:06:15 {line}\n" for line in lines).encode()


@pytest.mark.parametrize("done", [75, 10_010])
def test_healthy_nodes_are_passed_over_however_wide_their_count_is(done):
    log = b"".join(node(f"align{at}", done) for at in range(100))
    passed_over = sum(end - start for start, end in routine_stretches([log])(log))
    assert passed_over > 0.9 * len(log)
