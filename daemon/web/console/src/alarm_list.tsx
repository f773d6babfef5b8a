import type { VNode } from "preact";
import { useContext } from "preact/hooks";

import { Commands, waitsForAck } from "./commands";
import { count, timeText, words } from "./format";
import { StatusContext, usePoll } from "./hooks";
import { Awaited, Badge, type Look } from "./parts";
import { linkTo, linkToWhy } from "./places";
import { type Params, SourceContext } from "./source";
import type { Alarm, AlarmPage, Event } from "./wire";

export function stateText(alarm: Alarm): string {
  const cleared = alarm.active ? "" : ", cleared";
  if (alarm.state === "SHELVED") return `Shelved until ${timeText(alarm.shelved_until ?? 0)}${cleared}`;
  if (alarm.state === "RETURNED_UNACKNOWLEDGED") return "Cleared, unacknowledged";
  if (alarm.state === "NORMAL") return "Back to normal";
  return words(alarm.state) + cleared;
}

export function lookOf(alarm?: Alarm): Look {
  if (alarm?.state === "RETURNED_UNACKNOWLEDGED") return "dashed";
  return waitsForAck(alarm) ? "filled" : alarm?.state === "ACKNOWLEDGED" ? "outlined" : "grey";
}

/** What the event says has happened. */
function newsText({ alarm, action }: Event): string {
  if (!alarm) return words(action?.verb ?? "");
  return alarm.transition === "HANDLED" ? stateText(alarm) : alarm.worse ? "Worse" : words(alarm.transition);
}

function AlarmRow({ event, past }: { event: Event; past: boolean }): VNode {
  const { report } = useContext(SourceContext);
  const { alarm } = event;
  const action = alarm?.action ?? event.action;
  const look = report ? (alarm?.active ? "outlined" : "grey") : past ? "grey" : lookOf(alarm);
  return (
    <li class={`alarm ${look}`}>
      {alarm ? <Badge priority={alarm.priority} look={look} /> : <span />}
      <div class="what">
        {alarm ? (
          <a href={linkToWhy(event)}>
            <b>{words(alarm.kind)}</b> {alarm.message}
          </a>
        ) : (
          <span>{action?.message}</span>
        )}
        {!past && alarm?.active && alarm.guidance && <p>To do: {alarm.guidance}</p>}
        {action && (
          <p class="signed">
            By {action.who}
            {action.why && `: ${action.why}`}
          </p>
        )}
      </div>
      <div class="where">
        <span class="state">{past ? newsText(event) : report ? "Active at the end" : alarm && stateText(alarm)}</span>
        <span>
          {report ? "" : `${event.stream} · `}
          <time>{timeText((past ? event.time : alarm?.raised) ?? 0, past)}</time>
        </span>
      </div>
      {!past && !report && <Commands event={event} />}
    </li>
  );
}

export function AlarmList({ events, past = false }: { events: Event[]; past?: boolean }): VNode {
  const keyOf = ({ stream, sequence, alarm }: Event): string =>
    past ? `${stream} ${alarm?.state} ${sequence}` : `${alarm?.id}`;
  return (
    <ul class="alarms">
      {events.map((event) => (
        <AlarmRow key={keyOf(event)} event={event} past={past} />
      ))}
    </ul>
  );
}

/** Asks again whenever the daemon says that its alarms have changed. */
export function useAlarms(route: "alarms" | "history", params: Params): ReturnType<typeof usePoll<AlarmPage>> {
  return usePoll<AlarmPage>(route, params, 0, useContext(StatusContext)?.alarm_revision);
}

/** The few that matter most, of the plant or of one stream. */
export function TopAlarms({ stream, most }: { stream?: string; most: number }): VNode {
  const { report } = useContext(SourceContext);
  const polled = useAlarms("alarms", { stream, count: `${most}` });
  return (
    <Awaited polled={polled}>
      {({ events, matching }) => (
        <>
          {matching === 0 ? (
            <p class="empty">{report ? "No alarm is active at the end." : "No alarms."}</p>
          ) : (
            <AlarmList events={events} />
          )}
          {matching > most && (
            <p>
              <a href={linkTo("alarms", { stream })}>All {count(matching, "alarm")}</a>
            </p>
          )}
        </>
      )}
    </Awaited>
  );
}
