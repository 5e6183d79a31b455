"""Causes in addresses, ports, names, the shared port and CCB, as HTCondor 7 to 25 words them."""

from ..kinds import CONNECTION_FAILURE, LOOPBACK_ADDRESS, OUT_OF_PORTS, SLOW_DNS
from .known_cause import KnownCause, Proof

_OF_A_JOB = r"(?:to|/)\s?(?:starter|shadow|slot|\d+_[0-9a-f]{4}_\d)|by TOOL"  # these come and go, and are missed

# fmt: off
LOOPBACK = (
    # A pool of one machine is meant to use loopback, so the address alone proves nothing.
    KnownCause(
        LOOPBACK_ADDRESS, "took a loopback address, at which no other machine can reach it",
        "If the network was not up yet, restart HTCondor, and start it after network-online.target. Otherwise set "
        "NETWORK_INTERFACE to the real address, and take the host's name off the 127 lines of /etc/hosts.",
        "getaddrinfo() returned EAI_AGAIN", "Network is unreachable", "non-blocking update to <",
        "attempt to connect to <* failed: Invalid argument",
        only_with=("command socket at <127.", "Command Socket at <127."), proof=Proof.ONCE,
        unless=r"<127\.|<\[::1\]|<128\.105\."),  # old versions report to their makers' collector
    KnownCause(
        LOOPBACK_ADDRESS, "was given a loopback address for another daemon",
        "On that daemon's machine, take the host's name off the line for 127.0.1.1 in /etc/hosts, or set "
        "NETWORK_INTERFACE. Then restart HTCondor there.",
        "attempt to connect to <127.0.1.1:", proof=Proof.LASTING),
)

PORTS = (
    KnownCause(
        OUT_OF_PORTS, "found every port from LOWPORT to HIGHPORT in use",
        "Widen the range, here and in the firewall: each running job takes several ports. Or limit only incoming "
        "ports, with IN_LOWPORT and IN_HIGHPORT. Ports below 1024 need root.",
        "failed to bind any port within"),
    KnownCause(
        OUT_OF_PORTS, "found no free port for a connection",
        "`ss -s` counts the sockets. Widen net.ipv4.ip_local_port_range, or find what opens so many.",
        "attempt to connect to <* failed: Cannot assign requested address", "Sock::bind failed: WSAError = 10055",
        unless=r"<\["),  # for IPv6, it means that this machine has no such address
    KnownCause(
        CONNECTION_FAILURE, "cannot listen on its port",
        "`ss -ltnp` shows what holds the port, often a second HTCondor or a collector outside the shared port. If "
        "nothing does, check that NETWORK_INTERFACE is an address of this machine.",
        "Failed to listen(", "Failed to listen on TCP socket", "Failed to bind to command ReliSock", "Failed to bind(",
        "Failed to bind to UDP command port", "Failed to bind to TCP command port", "BindAnyCommandPort* failed",
        proof=Proof.ONCE),
    KnownCause(
        CONNECTION_FAILURE, "finds no address that its settings allow",
        "Compare NETWORK_INTERFACE, ENABLE_IPV4 and ENABLE_IPV6 with `ip address`. If they agree, HTCondor started "
        "before the network: restart it, and start it after network-online.target.",
        "Failed to determine my IP address", "Unable to identify IP address from interfaces",
        "is TRUE, but no IPv* address was detected", "is false, yet we found an IPv",
        "Unwilling or unable to try IPv4 or IPv6", "but cannot find a suitable interface", proof=Proof.ONCE),
)

NAMES = (
    KnownCause(
        SLOW_DNS, "cannot look up this machine's own name",
        "`getent hosts $(hostname)` must give its real address: add it to DNS or /etc/hosts. If it does now, start "
        "HTCondor after network-online.target.",
        "getaddrinfo() returned EAI_AGAIN", "getaddrinfo() never succeeded", "ipv6_getaddrinfo() could not look up",
        "Something went wrong identifying my hostname", detail="own-name"),
)

CONNECTIONS = (
    KnownCause(
        CONNECTION_FAILURE, "cannot make its socket for the shared port",
        "DAEMON_SOCKET_DIR, by default under LOCK, must be a short path that the condor account can write, and that no "
        "cleaner of temporary files empties. Correct that, and restart HTCondor.",
        "SharedPortEndpoint: failed to bind to", "SharedPortEndpoint: failed to listen on",
        "listener socket name is too long", "SharedPortEndpoint: failed to recreate socket",
        "Failed to create shared port directory", "Unable to determine an appropriate DAEMON_SOCKET_DIR",
        "Failed to start local listener", proof=Proof.ONCE),
    KnownCause(
        CONNECTION_FAILURE, "does not find the shared port's address, so nothing can reach it",
        "SharedPortLog and MasterLog tell why condor_shared_port does not run. If it does, restart HTCondor, as its "
        "address file in LOCK is gone.",
        "did not successfully find SharedPortServer address", proof=Proof.PERSISTENT),
    KnownCause(
        CONNECTION_FAILURE, "is asked for a daemon that is not there",
        "Start the daemon that the line names. If it runs, the caller has its old address, or its socket was deleted "
        "from DAEMON_SOCKET_DIR: restart it.",
        "SharedPortServer:* failed to connect*Connection refused", "SharedPortServer:* failed to connect*No such file",
        "SharedPortClient: Failed to open named pipe", unless=_OF_A_JOB, proof=Proof.LASTING, subject="SHARED_PORT"),
    KnownCause(
        CONNECTION_FAILURE, "cannot call back those who ask for it through CCB",
        "The side that asks must accept connections from here. Open its port in the firewall, or set "
        "TCP_FORWARDING_HOST there if it is behind NAT. CCB cannot join two private networks.",
        "CCBListener: failed to create reversed connection", unless="failed to initiate", proof=Proof.LASTING),
    KnownCause(
        CONNECTION_FAILURE, "is not called back by a daemon that it asks for through CCB",
        "That daemon must still be registered with the broker, and able to connect to this machine: check the firewall "
        "here, and TCP_FORWARDING_HOST behind NAT. CCB cannot join two private networks.",
        "received failure message from CCB server", "no more CCB servers to try", "Failed to reverse connect to",
        "CCBClient: deadline expired for reverse connection", "CCBClient: WARNING: trying to connect to",
        unless="no daemon is currently registered", proof=Proof.LASTING),
    KnownCause(
        CONNECTION_FAILURE, "keeps losing its idle connection to the CCB server",
        "A firewall or NAT on the way probably drops idle connections. Set CCB_HEARTBEAT_INTERVAL below its time-out.",
        "no activity from CCB server in", proof=Proof.LASTING),
)
# fmt: on
