import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";

import { AlarmList, useAlarms } from "./alarm_list";
import { Command, waitsForAck } from "./commands";
import { sentence } from "./format";
import { StatusContext, usePoll } from "./hooks";
import { Awaited, Choice, Pager, Search } from "./parts";
import { choose, linkTo } from "./places";
import { exportHistory, type Params } from "./source";
import type { AlarmPage } from "./wire";

const PAGE = 100;
const PRIORITIES: [string, string][] = [
  ["", "Any"],
  ["MEDIUM", "Medium and high"],
  ["HIGH", "High"],
];
const STATES: [string, string][] = [
  ["", "Any"],
  ["UNACKNOWLEDGED,RETURNED_UNACKNOWLEDGED", "Unacknowledged"],
  ["ACKNOWLEDGED", "Acknowledged"],
  ["SHELVED,OUT_OF_SERVICE", "Shelved or out of service"],
  ["SHADOW", "In shadow"],
];

function filterOf({ stream, id, text, priority, state }: Params): Params {
  return { stream, id, text, priority, state };
}

function Filter({ params, page }: { params: Params; page: string }): VNode {
  const streams = useContext(StatusContext)?.streams;
  return (
    <>
      <div class="controls">
        <Search label="Search" value={params.text} />
        {streams && (
          <Choice
            label="Stream"
            name="stream"
            value={params.stream}
            options={[["", "All"], ...streams.map(({ name }): [string, string] => [name, name])]}
          />
        )}
        <Choice label="Priority" name="priority" value={params.priority} options={PRIORITIES} />
        {streams && <Choice label="State" name="state" value={params.state} options={STATES} />}
      </div>
      {Object.values(filterOf(params)).some(Boolean) && (
        <p class="filtered">
          Filtered{params.id && ` to ${params.id}`}. <a href={linkTo(page)}>Show all</a>
        </p>
      )}
    </>
  );
}

export function AlarmsPage({ params }: { params: Params }): VNode {
  const polled = useAlarms("alarms", { ...filterOf(params), skip: params.skip });
  const waiting = polled.answer?.events.filter(({ alarm, sequence }) => waitsForAck(alarm) && sequence !== "0") ?? [];
  return (
    <>
      <div class="heading">
        <h1>Alarms</h1>
        {waiting.length > 1 && (
          <Command verb="ACK" events={waiting}>
            Acknowledge these {waiting.length}
          </Command>
        )}
      </div>
      <Filter params={params} page="alarms" />
      <Awaited polled={polled}>
        {({ events, matching }) => (
          <>
            {matching === 0 && (
              <p class="empty">
                {Object.values(filterOf(params)).some(Boolean) ? "No alarm fits the filter." : "No alarms."}
              </p>
            )}
            <AlarmList events={events} />
            <Pager skip={Number(params.skip ?? 0)} shown={events.length} all={matching} page={PAGE} />
          </>
        )}
      </Awaited>
    </>
  );
}

/** A search that takes long comes in parts, so this asks on until it has a page. */
function Found({ page, params, earlier }: { page: AlarmPage; params: Params; earlier: number }): VNode {
  const { events, next } = page;
  const found = earlier + events.length;
  return (
    <>
      <AlarmList events={events} past />
      {next && found < PAGE ? (
        <Further params={params} before={next} earlier={found} />
      ) : (
        <>
          {found === 0 && (
            <p class="empty">
              Nothing in the history{Object.values(filterOf(params)).some(Boolean) && " fits the filter"}.
            </p>
          )}
          {(next || params.before) && (
            <div class="pager">
              <button disabled={!params.before} onClick={() => choose({ before: "" })}>
                Newest
              </button>
              <button disabled={!next} onClick={() => location.assign(linkTo("history", { ...params, before: next }))}>
                Older
              </button>
            </div>
          )}
        </>
      )}
    </>
  );
}

function Further({ params, before, earlier }: { params: Params; before: string; earlier: number }): VNode {
  const polled = usePoll<AlarmPage>("history", { ...filterOf(params), before, count: `${PAGE - earlier}` }, 0);
  return <Awaited polled={polled}>{(page) => <Found page={page} params={params} earlier={earlier} />}</Awaited>;
}

export function HistoryPage({ params }: { params: Params }): VNode {
  const live = useContext(StatusContext) !== undefined;
  const polled = useAlarms("history", { ...filterOf(params), before: params.before });
  const [trouble, setTrouble] = useState("");
  const [exporting, setExporting] = useState(false);
  const download = (): void => {
    setExporting(true);
    void exportHistory(filterOf(params))
      .then(
        () => setTrouble(""),
        (error: Error) => setTrouble(error.message),
      )
      .then(() => setExporting(false));
  };
  return (
    <>
      <div class="heading">
        <h1>History</h1>
        {live && (
          <button disabled={exporting} onClick={download}>
            Export CSV
          </button>
        )}
      </div>
      {trouble && (
        <p class="notice" role="alert">
          Not exported. {sentence(trouble)}.
        </p>
      )}
      <Filter params={params} page="history" />
      <Awaited polled={polled}>{(page) => <Found page={page} params={params} earlier={0} />}</Awaited>
    </>
  );
}
