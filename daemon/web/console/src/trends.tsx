import type { ComponentChildren, VNode } from "preact";

import { seconds, words } from "./format";
import { Folded } from "./parts";
import { type Line, type Mark, Plot, TimeContext } from "./plot";
import type { Series, View } from "./wire";

/** The order in which they matter. The others follow. */
const FIRST = [
  "drift_score",
  "fault_score",
  "d50",
  "dissimilarity",
  "event_rate",
  "largest_cluster",
  "energy",
  "excess",
];

/** Gives the plots within it one span of time. */
export function Times({ view, marks, children }: { view: View; marks?: Mark[]; children: ComponentChildren }): VNode {
  const all = [...view.trends, ...view.tags, ...view.states, ...view.days];
  const hours = view.fleet?.meters[0]?.first_hour;
  const first = Math.min(...all.map(({ times }) => times[0] ?? Infinity), hours ? seconds(hours) : Infinity);
  const start = Number.isFinite(first) ? Math.max(first, view.start ? seconds(view.start) : first) : undefined;
  const end = view.end ? seconds(view.end) : undefined;
  return <TimeContext.Provider value={{ start, end, marks }}>{children}</TimeContext.Provider>;
}

function TrendPlot({ series, title, view }: { series: Series; title: string; view: View }): VNode {
  const { times, mean, low, high, limit, bounds } = series;
  const lines: Line[] = [{ label: "Value", values: mean, stepped: series.name === "fault_score" }];
  const level = series.name === "fault_score" ? view.model?.baseline?.faults?.alarm_level : undefined;
  // A hop's highest score is often above the limit, which must not look like an alarm that was missed.
  if (level) {
    lines.push({ label: "Alarm level", values: times.map(() => level), style: "dashed" });
    lines.push({ label: "Reached by 1 healthy row in 100", values: limit, style: "dotted" });
  } else if (limit.length > 0) {
    lines.push({ label: "Limit", values: limit, style: "dashed" });
  }
  for (const bound of bounds)
    lines.push({ label: `Limit of ${bound}`, values: times.map(() => bound), style: "dashed" });
  const thinned = low.some((value, i) => value !== high[i]);
  return (
    <Plot
      title={title}
      unit={series.unit}
      x={times}
      lines={lines}
      height={170}
      bands={thinned ? [{ label: "Lowest to highest", low, high, shade: "medium" }] : []}
    />
  );
}

export function Trends({ view, trends = view.trends, most }: { view: View; trends?: Series[]; most: number }): VNode {
  // Of sensors, the dissimilarity has a subject, and decides nothing.
  const rank = ({ name, subject }: Series): number =>
    FIRST.includes(name) && !(name === "dissimilarity" && subject) ? FIRST.indexOf(name) : FIRST.length;
  const sorted = [...trends].sort((a, b) => rank(a) - rank(b));
  const plots = (some: Series[]): VNode => (
    <div class="plots">
      {some.map((series) => {
        const title = words(series.name) + (series.subject && `, ${series.subject}`);
        return <TrendPlot key={title} series={series} title={title} view={view} />;
      })}
    </div>
  );
  return (
    <>
      {plots(sorted.slice(0, most))}
      {sorted.length > most && (
        <Folded summary={`${sorted.length - most} more trends`}>{() => plots(sorted.slice(most))}</Folded>
      )}
    </>
  );
}
