"""The element graph, and what its shape says about a sentence."""

from collections.abc import Sequence

import networkx as nx

from factstream_schemas import Element, Route


def choose_route(elements: Sequence[Element], max_diameter: int) -> Route:
    if not elements:
        return "direct"
    graph = _graph(elements)
    return "direct" if nx.is_connected(graph) and nx.diameter(graph) <= max_diameter else "element"


def group_subgraphs(elements: Sequence[Element]) -> list[list[Element]]:
    """Group the elements that are joined by shared entities."""
    return [
        [element for element in elements if element.head.casefold() in entities]
        for entities in nx.connected_components(_graph(elements))
    ]


def _graph(elements: Sequence[Element]) -> "nx.Graph[str]":
    return nx.Graph([(element.head.casefold(), element.tail.casefold()) for element in elements])
