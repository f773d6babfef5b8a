"""Keeps a subscription to the server, through its restarts too, and passes on what it reports."""

import asyncio
import contextlib
import math
import time
from dataclasses import dataclass, field

from asyncua import Client, ua

from millwatch._errors import log
from millwatch.opcua._relay import Relay
from millwatch.opcua._security import Security
from millwatch.opcua._subscription import Subscription
from millwatch.opcua._trouble import Failure, Tally, WrongSettings
from millwatch.opcua._variables import Finder

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0
STEADY = 60.0
LOOK_AGAIN = 30.0
TRUST_ADVICE = "have it trust --certificate, and check that one's dates"


@dataclass(frozen=True)
class Settings:
    url: str
    # Each with its tag, or an empty one.
    nodes: list[tuple[str, str]]
    folders: list[str]
    units: bool
    sampling: float
    timeout: float
    security: Security | None
    user: str | None
    password: str = field(repr=False)


def _explain(error: Exception, timeout: float) -> Exception:
    """As a Failure, if it will not pass by itself."""
    if isinstance(error, TimeoutError):
        return TimeoutError(f"no answer for {timeout:g} s")
    name = ua.StatusCode(error.code).name if isinstance(error, ua.UaStatusCodeError) else ""
    if name.startswith(("BadUserAccess", "BadIdentityToken")):
        return WrongSettings(f"the server turns the user away ({name}); check --user and --password-file")
    if name.startswith(("BadCertificate", "BadSecurityChecks")):
        return Failure(f"the server turns the bridge's certificate away ({name}); {TRUST_ADVICE}")
    return error


class Source:
    def __init__(self, settings: Settings, relay: Relay, tally: Tally) -> None:
        self._settings, self._relay, self._tally = settings, relay, tally
        self._has_worked = self._lost = False

    async def run(self) -> None:
        """Until it is cancelled. It raises a Failure only before it has worked once."""
        pause = 0.0
        while True:
            began = time.monotonic()
            client = Client(self._settings.url, self._settings.timeout, watchdog_intervall=self._settings.timeout)
            try:
                await self._connect(client)
                await self._follow(client)
            except Exception as caught:  # asyncua lets through whatever its parsers and ciphers raise
                error = _explain(caught, self._settings.timeout)
                if isinstance(error, Failure) and not self._has_worked:
                    raise error from None
                trouble = str(error) or type(error).__name__
                if not self._lost:
                    self._lost = True
                    self._relay.put(trouble)
                self._tally.add("tries of the server", f"no data from {self._settings.url}, trying again: {trouble}")
            finally:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(client.disconnect(), 1)
                client.disconnect_socket()
            pause = FIRST_PAUSE if time.monotonic() - began > STEADY else min(2 * pause or FIRST_PAUSE, LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _connect(self, client: Client) -> None:
        settings = self._settings
        client.name = client.description = "millwatch-opcua"
        # Small servers have few sessions, and keep one that was cut off for this long.
        client.session_timeout = round(1000 * max(30, 3 * settings.timeout))
        client.set_max_concurrent_requests(8)
        endpoints = await client.connect_and_get_server_endpoints()
        if settings.security:
            settings.security.apply(client, endpoints)
        elif all(point.SecurityMode != ua.MessageSecurityMode.None_ for point in endpoints):
            raise WrongSettings("the server wants security; give --certificate, --private-key and --server-certificate")
        if settings.user:
            client.set_user(settings.user)
            client.set_password(settings.password)
        try:
            await client.connect()
        except ConnectionError as error:
            # It has just answered, and some servers turn a certificate away with no word that asyncua can read.
            if settings.security and not isinstance(error, ConnectionRefusedError):
                raise Failure(f"the server hangs up on the encrypted session; {TRUST_ADVICE}") from None
            raise

    async def _follow(self, client: Client) -> None:
        subscription = Subscription(client, self._settings.sampling, self._settings.timeout, self._tally)
        await subscription.open()
        look_at = 0.0
        while True:
            if time.monotonic() >= look_at:
                finder = Finder(client)
                variables = await finder.find(self._settings.nodes, self._settings.folders)
                if self._settings.units:
                    self._relay.units.update((variable.tag, variable.unit) for variable in variables)
                problems = finder.problems
                if self._has_worked or not problems:
                    problems += await subscription.add(variables)
                if problems:
                    more = f" ({len(problems) - 1} more such)" if len(problems) > 1 else ""
                    if not self._has_worked or not subscription.tags:
                        raise WrongSettings(problems[0] + more)
                    self._tally.add("searches with nodes left out", problems[0] + more)
                if not look_at:
                    count = len(subscription.tags)
                    log.info("following %d tag%s of %s", count, "" if count == 1 else "s", self._settings.url)
                    self._has_worked, self._lost = True, False
                    self._tally.passed("tries of the server")
                    self._relay.put("")
                look_at = time.monotonic() + LOOK_AGAIN if problems else math.inf
            self._relay.put(await subscription.report())
