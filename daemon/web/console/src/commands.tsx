// What an operator does to alarms, and the dialog that asks who and why.
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";

import { count, seconds, sentence } from "./format";
import { StatusContext } from "./hooks";
import { sendCommand } from "./source";
import type { Action_Verb, Alarm, Event } from "./wire";

interface Order {
  verb: Action_Verb;
  events: Event[];
  why?: string;
  until?: string;
}

const NAME = "millwatch-name";
const SHELVES: [string, string][] = [
  ["3600", "1 hour"],
  ["28800", "8 hours"],
  ["86400", "1 day"],
  ["604800", "7 days"],
  ["", "Until it is returned to service"],
];

const DeskContext = createContext<{ who: string; give: (order?: Order) => void }>({ who: "", give: () => {} });

export function waitsForAck(alarm?: Alarm): boolean {
  return alarm?.state === "UNACKNOWLEDGED" || alarm?.state === "RETURNED_UNACKNOWLEDGED";
}

/** One command for each stream. The highest number that was seen keeps alarms that were raised since out of it. */
async function carryOut({ verb, events, why, until }: Order, who: string): Promise<string> {
  const outcomes = await Promise.all(
    [...new Set(events.map(({ stream }) => stream))].map((stream) => {
      const alarms = events.filter((event) => event.stream === stream).map(({ alarm }) => alarm);
      const [target, ...more_targets] = alarms.map((alarm) => alarm?.id);
      const number = Math.max(...alarms.map((alarm) => Number(alarm?.number)));
      return sendCommand({ stream, action: { verb, who, why, target, number }, until, more_targets });
    }),
  );
  const lines = outcomes.flatMap((outcome) => outcome.split(".\n"));
  const anew = lines.find((line) => line.endsWith("look at it again"));
  if (anew) throw new Error(anew);
  return lines.length === 1 ? lines.join() : `Done for ${count(lines.length, "alarm")}`;
}

function Dialog({
  order,
  who,
  done,
}: {
  order?: Order;
  who: string;
  done: (who?: string, order?: Order) => void;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const status = useContext(StatusContext);
  useEffect(() => dialog.current?.showModal(), []);
  const shelves = order?.verb === "SHELVE";
  const submit = (form: HTMLFormElement): void => {
    const text = (name: string): string => (new FormData(form).get(name) as string).trim();
    if (!shelves) return done(text("who"), order);
    // By the daemon's clock, which this machine's may be far from.
    const until = new Date(1000 * (seconds(status?.time ?? "") + Number(text("span")))).toISOString();
    done(text("who"), { ...order, why: text("why"), ...(text("span") ? { until } : { verb: "TAKE_OUT_OF_SERVICE" }) });
  };
  return (
    <dialog ref={dialog} onClose={() => done()}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <h2>{shelves ? "Shelve this alarm" : "Who are you?"}</h2>
        <p>{shelves ? order.events[0]?.alarm?.message : "The history names who has done what."}</p>
        {shelves && (
          <>
            <label>
              Reason
              <input name="why" required pattern=".*\S.*" maxLength={300} />
            </label>
            <label>
              For
              <select name="span">
                {SHELVES.map(([span, text]) => (
                  <option value={span}>{text}</option>
                ))}
              </select>
            </label>
          </>
        )}
        <label>
          Your name
          <input name="who" required pattern=".*\S.*" maxLength={60} defaultValue={who} />
        </label>
        <div class="buttons">
          <button type="button" onClick={() => done()}>
            Cancel
          </button>
          <button class="main">{shelves ? "Shelve" : "Go on"}</button>
        </div>
      </form>
    </dialog>
  );
}

export function Desk({ children, changed }: { children: ComponentChildren; changed: () => void }): VNode {
  const [who, setWho] = useState(localStorage.getItem(NAME) ?? "");
  const [asking, setAsking] = useState<{ order?: Order }>();
  const [outcome, setOutcome] = useState<{ text: string; failed?: boolean }>();
  useEffect(() => {
    const timer = setTimeout(() => outcome?.failed || setOutcome(undefined), 4000);
    return () => clearTimeout(timer);
  }, [outcome]);
  const send = (order: Order, name: string): void =>
    void carryOut(order, name)
      .then(
        (text) => setOutcome({ text }),
        (error: Error) => setOutcome({ text: `Not confirmed: ${error.message}`, failed: true }),
      )
      .then(changed);
  const give = (order?: Order): void =>
    order && who && order.verb !== "SHELVE" ? send(order, who) : setAsking({ order });
  const done = (name?: string, order?: Order): void => {
    setAsking(undefined);
    if (!name) return;
    localStorage.setItem(NAME, name);
    setWho(name);
    if (order) send(order, name);
  };
  return (
    <DeskContext.Provider value={{ who, give }}>
      {children}
      {asking && <Dialog order={asking.order} who={who} done={done} />}
      {outcome && (
        <div class={outcome.failed ? "outcome failed" : "outcome"} role={outcome.failed ? "alert" : "status"}>
          {outcome.failed ? sentence(outcome.text) : outcome.text}.
          {outcome.failed && <button onClick={() => setOutcome(undefined)}>Close</button>}
        </div>
      )}
    </DeskContext.Provider>
  );
}

export function Operator(): VNode {
  const { who, give } = useContext(DeskContext);
  return (
    <button class="plain" onClick={() => give()}>
      {who || "Name…"}
    </button>
  );
}

export function Command({ verb, events, children }: Order & { children: ComponentChildren }): VNode | null {
  const { give } = useContext(DeskContext);
  if (!useContext(StatusContext)?.may_operate) return null;
  // The second click of a double one would land on the alarm that has moved up.
  return (
    <button class={verb === "ACK" ? "main" : ""} onClick={({ detail }) => detail < 2 && give({ verb, events })}>
      {children}
    </button>
  );
}

/** Those that the alarm's present state allows. */
export function Commands({ event }: { event: Event }): VNode {
  const { state } = event.alarm ?? {};
  const events = event.sequence === "0" || state === "SHADOW" ? [] : [event];
  return (
    <div class="buttons">
      {events.length > 0 && (
        <>
          {waitsForAck(event.alarm) && (
            <Command verb="ACK" events={events}>
              Acknowledge
            </Command>
          )}
          {state === "SHELVED" ? (
            <Command verb="UNSHELVE" events={events}>
              Unshelve
            </Command>
          ) : state === "OUT_OF_SERVICE" ? (
            <Command verb="RETURN_TO_SERVICE" events={events}>
              Return to service
            </Command>
          ) : (
            <Command verb="SHELVE" events={events}>
              Shelve…
            </Command>
          )}
        </>
      )}
    </div>
  );
}
