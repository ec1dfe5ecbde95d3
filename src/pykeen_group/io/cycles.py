"""Find a cycle in a directed graph."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter


def find_cycle[T: (int, str)](edges: Iterable[tuple[T, T]]) -> list[T] | None:
    """Return the nodes along one cycle, from its smallest node back to that node, or ``None``. O(E log E).

    >>> find_cycle([("b", "c"), ("c", "a"), ("a", "b"), ("c", "d")])
    ['a', 'b', 'c', 'a']
    """
    sorter: TopologicalSorter[T] = TopologicalSorter()
    for source, target in sorted(edges):
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError as error:
        nodes = error.args[1][:-1]
        start = nodes.index(min(nodes))
        return nodes[start:] + nodes[: start + 1]
    return None
