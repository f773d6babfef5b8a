import type { VNode } from "preact";

import { TopAlarms } from "./alarm_list";
import { amount, count, sentence, spanText, timeText } from "./format";
import { Badge, Facts } from "./parts";
import { linkTo } from "./places";
import type { Overview, Overview_Health, Overview_Stream } from "./wire";

/** With whether it leaves the plant less watched than people think. */
const HEALTH: Partial<Record<Overview_Health, [string, boolean]>> = {
  STOPPED: ["Stopped", true],
  STORAGE_FAILED: ["Taking no data", true],
  STARTING: ["Starting", false],
  STREAM_SILENT: ["Feed is silent", true],
  WAITING: ["Waiting for data", false],
  LEARNING: ["Learning, not yet monitoring", false],
  NOT_MONITORING: ["Not fully monitoring", true],
  GPU_FAILED: ["Monitoring, on the CPU", true],
  SUPPRESSED: ["Suppressed: rows are not judged", false],
  MONITORING: ["Monitoring", false],
};
const ROWS: Record<string, string> = { images: "frame", acoustic: "record" };

export function Health({ stream }: { stream: Overview_Stream }): VNode {
  const [text, bad] = HEALTH[stream.health] ?? [stream.health, true];
  return (
    <div class={bad ? "health bad" : "health"}>
      <b>{text}</b>
      {stream.shadow && " in shadow mode: no alarm sounds"}
      {stream.progress < 1 && stream.health !== "STARTING" && (
        <label>
          <progress value={stream.progress} /> {Math.floor(100 * stream.progress)}%
        </label>
      )}
      {stream.trouble && <p>{sentence(stream.trouble)}</p>}
    </div>
  );
}

function rateText(perSecond: number): string {
  if (perSecond >= 1) return `${amount(perSecond)} a second`;
  return 60 * perSecond >= 1
    ? `${amount(60 * perSecond, "", 2)} a minute`
    : `${amount(Math.round(3600 * perSecond))} an hour`;
}

function StreamCard({ stream }: { stream: Overview_Stream }): VNode {
  const row = ROWS[stream.kind] ?? "row";
  const alarms = [
    stream.active_alarms > 0 && `${stream.active_alarms} active`,
    stream.unacknowledged_alarms > 0 && `${stream.unacknowledged_alarms} unacknowledged`,
    stream.quiet_alarms > 0 && `${stream.quiet_alarms} shelved`,
  ].filter(Boolean);
  return (
    <a class="card" href={linkTo("stream", { stream: stream.name })}>
      <h2>
        {stream.name} <small>{stream.kind}</small>
      </h2>
      <Health stream={stream} />
      <p class="tally">
        <Badge priority={stream.priority} look={stream.unacknowledged_alarms > 0 ? "filled" : "outlined"} />
        {alarms.join(", ") || "No alarms"}
      </p>
      <Facts
        facts={[
          [
            sentence(`${row}s`),
            stream.rows_per_second > 0 ? rateText(stream.rows_per_second) : `${amount(stream.rows)} so far`,
          ],
          ["Device", stream.device.toUpperCase()],
          ["Newest data", stream.newest ? timeText(stream.newest) : "None"],
          ["Behind by", stream.queue_wait_seconds > 2 && spanText(stream.queue_wait_seconds)],
          ["Dropped", stream.dropped_rows !== "0" && count(stream.dropped_rows, row)],
          ["Refused", stream.refused_messages !== "0" && count(stream.refused_messages, "message")],
        ]}
      />
    </a>
  );
}

export function OverviewPage({ status }: { status: Overview }): VNode {
  return (
    <>
      <h1>Overview</h1>
      <div class="cards">
        {status.streams.map((stream) => (
          <StreamCard key={stream.name} stream={stream} />
        ))}
      </div>
      <h2>Alarms</h2>
      <TopAlarms most={8} />
      <footer>
        millwatch {status.version} ({status.device_model}). Times are in UTC.
      </footer>
    </>
  );
}
