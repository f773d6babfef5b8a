import type { VNode } from "preact";
import { useContext } from "preact/hooks";

import { Acoustic } from "./acoustic";
import { TopAlarms } from "./alarm_list";
import { count, timeText } from "./format";
import { StatusContext, usePoll } from "./hooks";
import { Images } from "./images";
import { Ranking } from "./meters";
import { Health } from "./overview_page";
import { Awaited, SpanChoice } from "./parts";
import { Sensors } from "./sensors";
import type { Params } from "./source";
import { Times, Trends } from "./trends";
import type { View } from "./wire";

function Model({ view }: { view: View }): VNode | null {
  const { baseline, outlook } = view.model ?? {};
  if (!baseline) return null;
  return (
    <>
      <h2>Baseline</h2>
      <p>
        Learned from {count(baseline.rows, view.kind === "images" ? "frame" : "row")}, {timeText(baseline.start ?? 0)}{" "}
        to {timeText(baseline.end ?? 0)}. {baseline.verdict}
      </p>
      {baseline.warnings.map((warning) => (
        <p>{warning}</p>
      ))}
      {outlook && <p>It is relearning. {outlook}</p>}
    </>
  );
}

/** All that a stream shows of itself. */
export function StreamView({ params }: { params: Params }): VNode {
  const polled = usePoll<View>("stream", { stream: params.stream, seconds: params.seconds }, 3);
  return (
    <Awaited polled={polled}>
      {(view) => (
        <Times view={view}>
          {!view.model?.baseline && view.model?.outlook && <p>{view.model.outlook}</p>}
          {view.kind === "images" && <Images view={view} />}
          {view.kind === "acoustic" && <Acoustic view={view} />}
          <h2>Trends</h2>
          {view.trends.length === 0 && <p class="empty">There is no trend for this time.</p>}
          <Trends view={view} most={view.kind === "meters" ? 2 : 4} />
          {view.kind === "sensors" && <Sensors view={view} params={params} />}
          {view.kind === "meters" && <Ranking stream={view.stream} params={params} />}
          <Model view={view} />
        </Times>
      )}
    </Awaited>
  );
}

export function StreamPage({ params }: { params: Params }): VNode {
  const stream = useContext(StatusContext)?.streams.find(({ name }) => name === params.stream);
  return (
    <>
      <div class="heading">
        <h1>
          {params.stream} <small>{stream?.kind}</small>
        </h1>
        <SpanChoice value={params.seconds} usual="All that is kept" />
      </div>
      {stream && <Health stream={stream} />}
      {stream && <TopAlarms stream={stream.name} most={3} />}
      <StreamView params={params} />
    </>
  );
}
