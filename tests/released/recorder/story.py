"""What each stream goes through: up to a checkpoint, then into its journal, and then in a later release."""

from math import nan

from recorder import simulation as sim
from recorder.script import ROUGHLY, Script

MODEL = "model.baseline.start model.baseline.end model.baseline.rows"


class Story:
    def __init__(self, script: Script, stream: str) -> None:
        self.script, self.stream = script, stream

    def up_to_checkpoint(self) -> None:
        raise NotImplementedError

    def into_journal(self) -> None:
        raise NotImplementedError

    def onward(self) -> None:
        """It finds a new fault, which takes what was stored."""
        raise NotImplementedError

    def back(self) -> None:
        """It rolls back, if it has an earlier model."""

    def send(self, what: str, message: sim.Message, flush: bool = False) -> None:
        self.script.send(what, self.stream, message, flush)

    def expect(self, about: str, kind: str) -> str:
        return self.script.expect_alarm(self.stream, about, kind)["id"]

    def expect_model(self, what: str, keep: str = "") -> None:
        request = {"model": {"stream": self.stream}}
        self.script.ask(f"{self.stream} has {what}", request, f"{MODEL} {keep}", tolerance=ROUGHLY)


class Separator(Story):
    """TT-4 is higher in its second model, and TT-5 has got a new zero point since."""

    RELEARNED = {"TT-4": 3}
    REZEROED = {**RELEARNED, "TT-5": 2}
    TROUBLED = {**REZEROED, "FT-201": 5, "TT-1": nan, "SPARE": 1}

    def up_to_checkpoint(self) -> None:
        self.send("its baseline", sim.rows(0, 52))
        self.script.relearn(self.stream, sim.rows(1, 51, self.RELEARNED))
        self.send("healthy rows", sim.rows(52, 58, self.RELEARNED), flush=True)
        self.script.order(self.stream, "REZERO", "TT-5")
        self.send("a new transmitter", sim.rows(58, 80, self.REZEROED))
        self.send("faults", sim.rows(80, 90, self.TROUBLED))
        self.script.order(self.stream, "ACK", self.expect("FT-201", "FAULT"))
        self.script.order(self.stream, "SHELVE", self.expect("TT-1", "STALE_TAG"))

    def into_journal(self) -> None:
        self.send("more rows", sim.rows(90, 93, self.TROUBLED))
        self.script.order(self.stream, "ACK", self.expect("FT-201", "ABRUPT_CHANGE"))
        moved = self.script.find_alarm(self.stream, "SPARE", "FLAT_TAG_MOVED")
        self.script.order(self.stream, "MARK_TRUE", moved["id"], int(moved["number"]))

    def onward(self) -> None:
        self.send("rows like the last", sim.rows(93, 98, self.TROUBLED))
        self.expect("FT-201", "FAULT")
        for tag in ("TT-3", "TT-4", "TT-5"):
            self.script.expect_no_alarm(self.stream, tag)
        self.send("a new fault", sim.rows(98, 104, {**self.TROUBLED, "TT-3": -5}))
        self.expect("TT-3", "FAULT")
        self.send("a new state", sim.rows(104, 124, self.REZEROED, load=40))
        self.expect("", "NEW_STATE")
        # This fits the model again, from the stored summary of its baseline.
        self.script.order(self.stream, "ACCEPT", "high-load")
        self.script.ask("it has both states", {"model": {"stream": self.stream}}, "model.baseline.states.name")

    def back(self) -> None:
        self.script.order(self.stream, "ROLLBACK")
        without = {"model": {"zero_points": None}}
        self.script.ask("its zero point is gone", {"model": {"stream": self.stream}}, must=without)
        self.script.order(self.stream, "ROLLBACK")
        self.expect_model("its first model", "model.baseline.tags.name")
        self.send("rows that fit the first model", sim.rows(93, 99))
        self.script.expect_no_alarm(self.stream, "TT-4")
        self.send("rows that fit only the second", sim.rows(99, 105, self.RELEARNED))
        self.expect("TT-4", "FAULT")


class Kiln(Story):
    """It is still learning, and has enough rows for some to be in a spool."""

    def up_to_checkpoint(self) -> None:
        self.send("a part of its baseline", sim.rows(0, 126))

    def into_journal(self) -> None:
        self.send("another part", sim.rows(126, 132))

    def onward(self) -> None:
        self.send("the rest of its baseline", sim.rows(132, 150))
        self.expect_model("learned from all of it")
        self.send("a fault", sim.rows(150, 152, {"TT-3": 5}))
        self.expect("TT-3", "FAULT")


class Pilot(Story):
    """It is in shadow mode, and its journal has an alarm's raising."""

    def up_to_checkpoint(self) -> None:
        self.send("its baseline", sim.rows(0, 18))

    def into_journal(self) -> None:
        self.send("a fault", sim.rows(18, 20, {"TT-1": 5}))
        self.expect("TT-1", "FAULT")

    def onward(self) -> None:
        self.send("a second fault", sim.rows(20, 22, {"TT-1": 5, "TT-3": -5}))
        self.expect("TT-3", "FAULT")


class Crystalliser(Story):
    """Its crystals are larger in its second model."""

    def up_to_checkpoint(self) -> None:
        self.send("its baseline", sim.frames(0, 50))
        self.script.relearn(self.stream, sim.frames(50, 80, radius=11))
        self.send("a stuck particle", sim.frames(50, 90, radius=11, stuck=True))
        self.script.order(self.stream, "ACK", self.expect("", "FOULING"))

    def into_journal(self) -> None:
        self.send("more frames", sim.frames(90, 98, radius=11, stuck=True))

    def onward(self) -> None:
        self.send("frames like the last", sim.frames(98, 106, radius=11, stuck=True))
        self.expect("", "FOULING")
        self.send("smaller crystals", sim.frames(106, 122, stuck=True))
        self.expect("", "DISTRIBUTION_CHANGE")

    def back(self) -> None:
        self.script.order(self.stream, "ROLLBACK")
        self.expect_model("its first model", "model.baseline.sizes.by_number.d50")
        self.send("frames that fit only the second", sim.frames(98, 114, radius=11, stuck=True))
        self.expect("", "DISTRIBUTION_CHANGE")


class Vessel(Story):
    """A second crack has too few events for an alarm, and too few come later for one without them."""

    FIRST, SECOND = (0.3, 0.4), (0.5, 0.25)

    def up_to_checkpoint(self) -> None:
        self.send("a crack", sim.records(0, 14, self.FIRST))
        self.send("the start of another", sim.records(14, 18, self.SECOND), flush=True)
        self.expect("", "GROWING_CLUSTER")

    def into_journal(self) -> None:
        self.send("more of it", sim.records(18, 22, self.SECOND), flush=True)

    def onward(self) -> None:
        self.send("still more of it", sim.records(22, 27, self.SECOND), flush=True)
        self.expect("cluster/2", "GROWING_CLUSTER")


class Campus(Story):
    TROUBLED = {"Gym": 0, "Hall": nan}

    def up_to_checkpoint(self) -> None:
        self.send("five weeks", sim.days(0, 35))
        self.send("a stuck meter and a silent one", sim.days(35, 38, self.TROUBLED), flush=True)
        self.script.order(self.stream, "TAKE_OUT_OF_SERVICE", self.expect("Gym", "STUCK"))

    def into_journal(self) -> None:
        self.send("more days", sim.days(38, 40, self.TROUBLED), flush=True)
        self.script.order(self.stream, "SHELVE", self.expect("Hall", "SILENT"))

    def onward(self) -> None:
        self.send("waste", sim.days(40, 44, {**self.TROUBLED, "Library": 3}), flush=True)
        self.expect("Library", "DAY_HIGH")
        self.script.expect_no_alarm(self.stream, "/Lab")


STORIES = {story.__name__.lower(): story for story in (Separator, Kiln, Pilot, Crystalliser, Vessel, Campus)}
