"""The element graph, and what its shape says about a sentence."""

from collections.abc import Sequence

import networkx as nx

from factstream_schemas import Element, Route


def choose_route(elements: Sequence[Element], max_diameter: int) -> Route:
    if not elements:
        return "direct"
    graph = _graph(elements)
    return "direct" if nx.is_connected(graph) and nx.diameter(graph) <= max_diameter else "element"


def group_subgraphs(undecided: Sequence[Element], every: Sequence[Element]) -> list[list[Element]]:
    """Group the undecided elements that are joined by shared entities.

    One group of all would only repeat the sentence's search, so that is parted at its subject.
    """
    graph = _graph(undecided)
    if len(undecided) == len(every) and nx.is_connected(graph):
        graph.remove_node(every[0].head.casefold())
    return [
        [e for e in undecided if {e.head.casefold(), e.tail.casefold()} & entities]
        for entities in nx.connected_components(graph)
    ]


def _graph(elements: Sequence[Element]) -> "nx.Graph[str]":
    return nx.Graph([(element.head.casefold(), element.tail.casefold()) for element in elements])
