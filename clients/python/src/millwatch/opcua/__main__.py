"""Feeds a stream of sensors or meters from an OPC UA server."""

import argparse
import asyncio
import logging
import os
import shlex
import signal
import sys
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from millwatch._errors import MillwatchWarning, log
from millwatch._feed import Feed
from millwatch.opcua._relay import Relay
from millwatch.opcua._trouble import Failure, Tally


class Parser(argparse.ArgumentParser):
    def convert_arg_line_to_args(self, arg_line: str) -> list[str]:
        try:
            return shlex.split(arg_line, comments=True)
        except ValueError:
            self.error("a line of the @FILE leaves a quote open")


def read_options() -> argparse.Namespace:
    epilog = "@FILE stands for the options in that file."
    parser = Parser("millwatch-opcua", description=__doc__, epilog=epilog, fromfile_prefix_chars="@")
    add = parser.add_argument
    add("stream", help="its name in the daemon's settings")
    add("url", help="the server, as opc.tcp://HOST:PORT")
    add("--node", nargs="+", action="append", default=[], metavar=("ID", "TAG"), help="a variable, and a name for it")
    add("--folder", action="append", default=[], metavar="ID", help="all numbers and booleans below this node")
    add("--no-units", action="store_true", help="leave out the server's engineering units")
    add(
        "--sampling", type=float, default=1, metavar="SECONDS", help="how often the server looks; 0 for each change (1)"
    )
    add("--timeout", type=float, default=10, metavar="SECONDS", help="of the server, and at the end of the daemon (10)")
    add("--buffer", type=int, default=10**6, metavar="SAMPLES", help="what is kept while the daemon is away (1000000)")
    add("--certificate", type=Path, metavar="FILE", help="the bridge's own, to sign and encrypt")
    add("--private-key", type=Path, metavar="FILE", help="of that certificate")
    add("--server-certificate", type=Path, metavar="FILE", help="the only one that is trusted")
    add("--user", metavar="NAME", help="the user on the server")
    add("--password-file", type=Path, metavar="FILE", help="holds that user's password")
    add("--to", default="tcp://127.0.0.1:5570", metavar="ENDPOINT", help="the daemon's listen.ingest (%(default)s)")
    add("--key", metavar="FILE", help="your .key file for the daemon, or else $MILLWATCH_KEY")
    add("--server-key", metavar="FILE", help="the daemon's .pub file, or else $MILLWATCH_SERVER_KEY")
    options = parser.parse_args()

    files = [options.certificate, options.private_key, options.server_certificate]
    rules = {
        "keep the user out of the URL; give --user and --password-file": "@" not in options.url,
        "write the server as opc.tcp://HOST:PORT, whose usual port is 4840": is_server(options.url),
        "say what to follow, with --node or --folder": options.node or options.folder,
        "--node takes an id and at most one tag; repeat it for each": all(len(node) <= 2 for node in options.node),
        "--sampling takes 0 to 3600 seconds": 0 <= options.sampling <= 3600,
        "--timeout takes 1 to 600 seconds": 1 <= options.timeout <= 600,
        "--buffer takes 1 sample or more": options.buffer >= 1,
        "give all of --certificate, --private-key and --server-certificate": all(files) or not any(files),
        "give both --user and --password-file": bool(options.user) == bool(options.password_file),
        "a password needs --certificate, --private-key and --server-certificate": all(files) or not options.user,
    }
    for advice, kept in rules.items():
        if not kept:
            parser.error(advice)
    return options


def is_server(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.scheme == "opc.tcp" and parts.hostname and parts.port)
    except ValueError:
        return False


async def bridge(options: argparse.Namespace, relay: Relay, tally: Tally) -> None:
    if find_spec("asyncua") is None:
        raise Failure("asyncua is missing; install the client with its extra, as millwatch[opcua]")
    from millwatch.opcua._security import Security, read_file
    from millwatch.opcua._source import Settings, Source
    from millwatch.opcua._variables import check_node

    nodes = [(node, "".join(tag)) for node, *tag in options.node]
    for text in [node for node, _ in nodes] + options.folder:
        check_node(text)
    files = options.certificate, options.private_key, options.server_certificate
    settings = Settings(
        url=options.url,
        nodes=nodes,
        folders=options.folder,
        units=not options.no_units,
        sampling=options.sampling,
        timeout=options.timeout,
        security=Security(*files) if all(files) else None,
        user=options.user,
        password=read_file(options.password_file, "UTF-8 text", bytes.decode).rstrip("\r\n") if options.user else "",
    )
    loop = asyncio.get_running_loop()
    following = loop.create_task(Source(settings, relay, tally).run())
    sending = loop.run_in_executor(None, relay.run)
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    ends: list[asyncio.Future[Any]] = [following, sending, loop.create_task(stop.wait())]
    while not (await asyncio.wait(ends, timeout=1, return_when=asyncio.FIRST_COMPLETED))[0]:
        tally.tell()
    while following.cancel():  # asyncua can swallow one
        await asyncio.wait([following], timeout=2)
    if not following.cancelled():
        following.result()

    relay.end()
    while not sending.done():
        backlog = relay.backlog
        await asyncio.wait([sending], timeout=options.timeout)
        if not sending.done() and relay.backlog == backlog:
            raise Failure(
                f"the daemon has taken nothing for {options.timeout:g} s, so up to {backlog} samples are lost"
            )
    sending.result()


def main() -> None:
    options = read_options()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # It logs each failure, with a traceback, on top of raising it.
    for name in ("asyncua", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    tally = Tally()
    warnings.simplefilter("always", MillwatchWarning)
    warnings.showwarning = lambda message, *_, **__: tally.add("warnings", str(message))

    keys = {"key": options.key, "server_key": options.server_key}
    open_feed = partial(Feed, options.stream, options.to, zone="UTC", source="opcua", **keys)
    relay = Relay(open_feed, options.url, options.buffer, tally)
    status = 0
    try:
        asyncio.new_event_loop().run_until_complete(bridge(options, relay, tally))
    except Failure as failure:
        log.error("%s", failure)
        status = failure.status
    except Exception:
        log.exception("the bridge has failed")
        status = 1
    tally.tell(pause=0)
    sys.stderr.flush()
    # The relay's thread may be waiting for a daemon that never comes.
    os._exit(status)


if __name__ == "__main__":
    main()
