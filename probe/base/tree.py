"""Walks a tree of processes. A plan and the step that carries it out share this, so they mean the same processes."""

from typing import TYPE_CHECKING, Dict, List, Mapping, TypeVar

if TYPE_CHECKING:
    from typing import Protocol

    class TreeNode(Protocol):
        @property
        def pid(self) -> int: ...

        @property
        def ppid(self) -> int: ...


Node = TypeVar("Node", bound="TreeNode")


def descendants(processes: Mapping[int, Node], top: Node) -> List[Node]:
    """Returns all processes below `top`, each after its parent."""
    children: Dict[int, List[Node]] = {}
    for process in list(processes.values()):
        children.setdefault(process.ppid, []).append(process)
    found: List[Node] = []
    waiting = [top]
    while waiting:
        below = children.pop(waiting.pop().pid, [])
        found += below
        waiting += below
    return found
