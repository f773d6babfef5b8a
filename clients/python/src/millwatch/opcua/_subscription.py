"""Has the server report variables, and reads its reports as samples."""

import asyncio
import math
import time
from datetime import UTC, datetime, timedelta

from asyncua import Client, ua

from millwatch.opcua._holding import MOST_AHEAD, Report, Sample
from millwatch.opcua._trouble import Tally
from millwatch.opcua._variables import Variable

EPOCH, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2150, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
SERVER_QUEUE = 1000
ITEMS_AT_ONCE = 100
MOST_GATHERED = 200_000
# The bits of a status code that say that the server's queue has dropped values.
OVERFLOW = 0x480


class Subscription:
    """Takes publish responses whole, as asyncua's own class hides keep-alives and where a response ends."""

    def __init__(self, client: Client, sampling: float, timeout: float, tally: Tally) -> None:
        self.tags: set[str] = set()
        self._client, self._sampling, self._timeout, self._tally = client, sampling, timeout, tally
        self._by_handle: list[str] = []
        self._reported: set[int] = set()
        self._heard: asyncio.Queue[tuple[ua.PublishResult, int, int]] = asyncio.Queue()

    async def open(self) -> None:
        period = 1000 * min(max(self._sampling, 0.05), 1)
        asked = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=period,
            RequestedMaxKeepAliveCount=max(round(500 / period), 1),
            RequestedLifetimeCount=round(self._client.session_timeout / period),
            MaxNotificationsPerPublish=10_000,
            PublishingEnabled=True,
        )
        given = await self._client.uaclient.create_subscription(asked, self._hear)
        self._id = given.SubscriptionId
        self._keep_alive = given.RevisedPublishingInterval * given.RevisedMaxKeepAliveCount / 1000

    async def add(self, variables: list[Variable]) -> list[str]:
        """Those that are new. Returns what the server has turned down."""
        new, problems = [variable for variable in variables if variable.tag not in self.tags], []
        for start in range(0, len(new), ITEMS_AT_ONCE):
            some = new[start : start + ITEMS_AT_ONCE]
            asked = ua.CreateMonitoredItemsParameters(self._id, ua.TimestampsToReturn.Both, [*map(self._item, some)])
            for variable, result in zip(some, await self._client.uaclient.create_monitored_items(asked), strict=True):
                if result.StatusCode.is_good():
                    self.tags.add(variable.tag)
                else:
                    refusal = f"the server will not report {variable.node.to_string()} ({result.StatusCode.name})"
                    problems.append(f"{refusal}; leave it out, or see to the server's rights and limits")
        return problems

    async def report(self) -> Report:
        """Changes come tag by tag, so those of one part of a response alone would make the rest late."""
        states: list[Sample] = []
        changes: list[Sample] = []
        while True:
            async with asyncio.timeout(self._keep_alive + self._timeout):
                result, wall, monotonic = await self._heard.get()
            for data in result.NotificationMessage.NotificationData or []:
                if isinstance(data, ua.StatusChangeNotification):
                    raise ConnectionError("the connection or the subscription has ended")
                for item in data.MonitoredItems or []:
                    sample = self._sample(self._by_handle[item.ClientHandle - 1], item.Value, wall)
                    (changes if item.ClientHandle in self._reported else states).append(sample)
                    self._reported.add(item.ClientHandle)
            if not result.MoreNotifications or len(changes) >= MOST_GATHERED:
                return Report(states, changes, wall, monotonic)

    def _item(self, variable: Variable) -> ua.MonitoredItemCreateRequest:
        self._by_handle.append(variable.tag)
        sampling = ua.MonitoringParameters(len(self._by_handle), 1000 * self._sampling, QueueSize=SERVER_QUEUE)
        value = ua.ReadValueId(variable.node, ua.AttributeIds.Value)
        return ua.MonitoredItemCreateRequest(value, ua.MonitoringMode.Reporting, sampling)

    def _hear(self, result: ua.PublishResult) -> None:
        self._heard.put_nowait((result, time.time_ns(), time.monotonic_ns()))

    def _sample(self, tag: str, data: ua.DataValue, wall: int) -> Sample:
        stamps = (stamp for stamp in (data.SourceTimestamp, data.ServerTimestamp) if stamp and EPOCH < stamp < LATEST)
        when = next(((stamp - EPOCH) // MICROSECOND * 1000 for stamp in stamps), wall)
        status, value = data.StatusCode or ua.StatusCode(), data.Value.Value if data.Value else None
        if when > wall + MOST_AHEAD:
            self._tally.add("stamps ahead", f"{tag} is stamped over a minute ahead; check its clock and this machine's")
        if status.value & OVERFLOW == OVERFLOW:
            self._tally.add("overflows", f"the server has dropped changes of {tag}; raise --sampling")
        if isinstance(value, int | float) and not status.is_bad():
            return Sample(tag, when, float(value), "good" if status.is_good() else "uncertain")
        if status.is_good() and value is not None:
            self._tally.add("values that are no number", f"{tag} is {value!r:.60}, which counts as bad; leave it out")
        return Sample(tag, when, math.nan, "bad")
