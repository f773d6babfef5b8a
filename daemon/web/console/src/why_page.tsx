// An alarm with the evidence for it.
import type { VNode } from "preact";
import { useContext } from "preact/hooks";

import { Acoustic } from "./acoustic";
import { lookOf, stateText, useAlarms } from "./alarm_list";
import { Command, Commands } from "./commands";
import { amount, seconds, spanText, timeText, words } from "./format";
import { usePoll } from "./hooks";
import { Images } from "./images";
import { Use } from "./meters";
import { Awaited, Badge, colourOf, Facts, SpanChoice } from "./parts";
import { linkTo } from "./places";
import type { Mark } from "./plot";
import { StateTimeline } from "./sensors";
import { type Params, SourceContext } from "./source";
import { TagPlots } from "./tag_plots";
import { Times, Trends } from "./trends";
import type { Alarm, Event, View } from "./wire";

const MOST_CAUSES = 12;

function Summary({ event, alarm }: { event: Event; alarm: Alarm }): VNode {
  const { report } = useContext(SourceContext);
  const { answer } = useAlarms("alarms", { stream: event.stream, id: alarm.id });
  const current = answer?.events.find((other) => other.alarm?.number === alarm.number);
  const now = current?.alarm;
  const state = !answer ? "…" : report ? (now ? "Active at the end" : "Cleared") : now ? stateText(now) : "Over";
  const lead = alarm.began && alarm.raised ? seconds(alarm.raised) - seconds(alarm.began) : 0;
  const { stream } = event;
  return (
    <section class="summary">
      <div class="heading">
        <h1>
          <Badge priority={(now ?? alarm).priority} look={report ? "outlined" : lookOf(now)} /> {words(alarm.kind)}{" "}
          <small>
            in <a href={linkTo("stream", { stream })}>{stream}</a>
          </small>
        </h1>
        {current && !report && <Commands event={current} />}
      </div>
      <p class="message">{alarm.message}</p>
      {now && now.message !== alarm.message && <p>Its last word: {now.message}</p>}
      {alarm.guidance && (
        <p>
          <b>To do:</b> {alarm.guidance}
        </p>
      )}
      <Facts
        facts={[
          [
            "State",
            <span class="state">
              {state}
              {now?.action && ` (${now.action.who}${now.action.why && `: ${now.action.why}`})`}
            </span>,
          ],
          ["Priority", words((now ?? alarm).priority)],
          ["The change began", alarm.began && `About ${timeText(alarm.began)}`],
          ["Raised", `${timeText(alarm.raised ?? 0)}${lead > 0 ? `, ${spanText(lead)} later` : ""}`],
          [
            "History",
            <>
              <a href={linkTo("history", { stream, id: alarm.id })}>This alarm</a>,{" "}
              <a href={linkTo("history", { stream, id: alarm.incident })}>its incident</a>
            </>,
          ],
        ]}
      />
    </section>
  );
}

function Causes({ alarm }: { alarm: Alarm }): VNode | null {
  if (alarm.causes.length < 2) return null;
  return (
    <table>
      <thead>
        <tr>
          <th>Tag</th>
          <th>Off by</th>
          <th>Share of the evidence</th>
        </tr>
      </thead>
      <tbody>
        {alarm.causes.slice(0, MOST_CAUSES).map(({ name, change, unit, share }) => (
          <tr>
            <td>{name}</td>
            <td>{amount(change ?? NaN, unit)}</td>
            <td>{Math.round(100 * share)}%</td>
          </tr>
        ))}
        {alarm.causes.length > MOST_CAUSES && (
          <tr>
            <td colSpan={3}>and {alarm.causes.length - MOST_CAUSES} more</td>
          </tr>
        )}
      </tbody>
    </table>
  );
}

function Evidence({ view, alarm }: { view: View; alarm: Alarm }): VNode {
  const raised = seconds(alarm.raised ?? "");
  const marks: Mark[] = [{ x: raised, label: "Raised", colour: colourOf(alarm.priority) }];
  if (alarm.began && seconds(alarm.began) < raised) marks.unshift({ x: seconds(alarm.began), label: "Began" });
  const changed = seconds(view.alarm?.time ?? "");
  if (alarm.transition === "CHANGED" && changed > raised)
    marks.push({ x: changed, label: alarm.worse ? "Worse" : "Changed" });
  const meter = view.fleet?.meters[0];
  const newer = view.model_since && seconds(view.model_since) > raised && view.tags.length > 0 && !view.as_it_was;
  return (
    <Times view={view} marks={marks}>
      {newer && (
        <p class="notice">
          The model was last changed on {timeText(view.model_since ?? 0)}, after this alarm. The bands are those of the
          present one.
        </p>
      )}
      <Causes alarm={alarm} />
      {view.tags.map((tag) => (
        <TagPlots key={tag.name} tag={tag} view={view} />
      ))}
      {meter && <Use meter={meter} view={view} />}
      {meter && (
        <p>
          <a href={linkTo("meter", { stream: view.stream, name: meter.name })}>
            Its profile, temperature curve and peers
          </a>
        </p>
      )}
      {view.kind === "acoustic" && <Acoustic view={view} />}
      {!meter && (
        <Trends
          view={view}
          trends={view.trends.filter(
            ({ subject }) => !subject || !alarm.subject || subject === alarm.subject || view.kind === "acoustic",
          )}
          most={4}
        />
      )}
      {view.kind === "images" && <Images view={view} />}
      {alarm.kind !== "FAULT" && <StateTimeline states={view.states} />}
    </Times>
  );
}

export function WhyPage({ params }: { params: Params }): VNode {
  const { stream, sequence, shadow, seconds } = params;
  const polled = usePoll<View>("why", { stream, sequence, shadow, seconds }, 10);
  return (
    <Awaited polled={polled}>
      {({ alarm: event, ...view }) =>
        event?.alarm && (
          <>
            <Summary event={event} alarm={event.alarm} />
            <div class="heading">
              <h2>Why</h2>
              <SpanChoice value={seconds} usual="Around the alarm" />
            </div>
            <Evidence view={{ ...view, alarm: event }} alarm={event.alarm} />
            {event.sequence !== "0" && (
              <div class="buttons verdict">
                <Command verb="MARK_TRUE" events={[event]}>
                  Mark it true
                </Command>
                <Command verb="MARK_NUISANCE" events={[event]}>
                  Mark it a nuisance
                </Command>
              </div>
            )}
          </>
        )
      }
    </Awaited>
  );
}
