"""Finds the variables that the command line names, with their tags and units."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from asyncua import Client, Node, ua
from asyncua.common.ua_utils import get_base_data_type

from millwatch.opcua._trouble import WrongSettings

# Boolean to Double, BaseDataType, whose values alone can tell, and Number to Enumeration.
NUMERIC_TYPES = {*range(1, 12), 24, *range(26, 30)}
LONGEST_TAG = 256


@dataclass(frozen=True)
class Variable:
    node: ua.NodeId
    tag: str
    unit: str


def check_node(text: str) -> None:
    try:
        ua.NodeId.from_string(text)
    except ua.UaError:
        raise WrongSettings(f"{text!r} is no node id; write 'ns=2;s=Flow', 'ns=2;i=7' or 'nsu=URI;s=Flow'") from None


class Finder:
    """What cannot be used is left out, and named in `problems`."""

    def __init__(self, client: Client) -> None:
        self.problems: list[str] = []
        self._client = client
        self._seen = {ua.NodeId(ua.ObjectIds.Server)}
        self._numeric: dict[ua.NodeId, bool] = {}

    async def find(self, nodes: Sequence[tuple[str, str]], folders: Sequence[str]) -> list[Variable]:
        self._namespaces = await self._client.get_namespace_array()
        found = [one for one in await asyncio.gather(*(self._listed(*node) for node in nodes)) if one]
        listed = {variable.node for variable in found}
        for folder in folders:
            found += [variable for variable in await self._below(folder) if variable.node not in listed]
        by_tag: dict[str, Variable] = {}
        for variable in found:
            node, tag = variable.node.to_string(), variable.tag
            if not tag or not tag.isprintable() or len(tag.encode()) > LONGEST_TAG:
                rule = f"up to {LONGEST_TAG} bytes, all printable"
                self.problems.append(f"{tag!r} cannot be a tag, which takes {rule}; use --node '{node}' TAG")
            elif (other := by_tag.setdefault(tag, variable)) is not variable:
                both = f"{other.node.to_string()} and {node} are both named {tag!r}"
                self.problems.append(f"{both}; give one another name, with --node '{node}' TAG")
        return list(by_tag.values())

    async def _node(self, text: str) -> Node | None:
        given = ua.NodeId.from_string(text)
        uri = getattr(given, "NamespaceUri", None)
        if not uri or uri in self._namespaces:
            index = self._namespaces.index(uri) if uri else given.NamespaceIndex
            node = self._client.get_node(ua.NodeId(given.Identifier, index))
            if (await node.read_attributes([ua.AttributeIds.NodeClass]))[0].StatusCode.is_good():
                return node
        spaces = ", ".join(f"{index} ({uri})" for index, uri in enumerate(self._namespaces))
        self.problems.append(f"the server shows no node {text}; check the id. Its namespaces are {spaces}")
        return None

    async def _listed(self, text: str, tag: str) -> Variable | None:
        if (node := await self._node(text)) is None:
            return None
        variable, _ = await self._inspect(node, tag or (await node.read_browse_name()).Name)
        if variable is None:
            self.problems.append(f"{text} holds no single number or boolean; leave it out, or try it as a --folder")
        return variable

    async def _below(self, folder: str) -> list[Variable]:
        if (root := await self._node(folder)) is None:
            return []
        found, level = [], (await self._inspect(root, ""))[1]
        while level:
            fresh = []
            for node, tag in level:
                if node.nodeid not in self._seen:
                    self._seen.add(node.nodeid)
                    fresh.append(self._inspect(node, tag))
            results = await asyncio.gather(*fresh)
            found += [variable for variable, _ in results if variable]
            level = [child for _, children in results for child in children]
        if not found:
            self.problems.append(
                f"{folder} has no numeric or boolean variable of its own below it; name another folder"
            )
        return found

    async def _inspect(self, node: Node, tag: str) -> tuple[Variable | None, list[tuple[Node, str]]]:
        """The node itself if it is a number, and its children with their tags."""
        unit, children = "", []
        for child in await node.get_children_descriptions(nodeclassmask=ua.NodeClass.Object | ua.NodeClass.Variable):
            below = self._client.get_node(ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex))
            name = child.BrowseName.Name
            if child.ReferenceTypeId != ua.NodeId(ua.ObjectIds.HasProperty):
                children.append((below, f"{tag}.{name}" if tag else name))
            elif name == "EngineeringUnits":
                units = (await below.read_data_value(raise_on_bad_status=False)).Value.Value
                if isinstance(units, ua.EUInformation):
                    unit = (units.DisplayName.Text or "").replace("W·h", "Wh")  # as the standard spells it
        kind, rank = await node.read_attributes([ua.AttributeIds.DataType, ua.AttributeIds.ValueRank])
        if not kind.StatusCode.is_good() or (rank.StatusCode.is_good() and rank.Value.Value >= 0):
            return None, children
        return Variable(node.nodeid, tag, unit) if await self._is_numeric(kind.Value.Value) else None, children

    async def _is_numeric(self, kind: ua.NodeId) -> bool:
        if kind not in self._numeric:
            try:
                base = await get_base_data_type(self._client.get_node(kind))
                self._numeric[kind] = base.nodeid.Identifier in NUMERIC_TYPES
            except ua.UaStatusCodeError:
                raise
            except ua.UaError:  # the server does not describe the type
                self._numeric[kind] = False
        return self._numeric[kind]
