// A tag against what the model expects of it.
import type { VNode } from "preact";

import { spanText } from "./format";
import { type Band, type Line, Plot } from "./plot";
import type { Series, View } from "./wire";

const HEIGHT = 240;

function sum(values: number[], others: number[], sign: number): number[] {
  return values.map((value, i) => Number(value) + sign * Number(others[i]));
}

/** Over the span before each time. A point weighs as much as the time that it stands for. */
function runningMean(times: number[], values: number[], span: number): number[] {
  return times.map((time, last) => {
    let total = 0;
    let weights = 0;
    for (let i = last; i >= 0 && time - (times[i] ?? 0) < span; i--) {
      const weight = ((times[i + 1] ?? times[i] ?? 0) - (times[i - 1] ?? times[i] ?? 0)) / 2;
      if (!Number.isFinite(values[i])) continue;
      total += weight * (values[i] ?? 0);
      weights += weight;
    }
    return weights >= span / 2 && Number.isFinite(values[last]) ? total / weights : NaN;
  });
}

export function bandAround(label: string, centre: number[], margin: number[]): Band {
  return { label, low: sum(centre, margin, -1), high: sum(centre, margin, 1), shade: "medium" };
}

/** The difference shows a drift that the swings of load hide in the values themselves. */
function Difference({ tag, view }: { tag: Series; view: View }): VNode {
  const alarm = view.alarm?.alarm;
  const difference = sum(tag.mean, tag.expected, -1);
  const lines: Line[] = [
    { label: "Difference", values: difference, style: alarm?.kind === "FAULT" ? "plain" : "faint" },
  ];
  if (tag.off_low.some((value, i) => value !== tag.off_high[i]))
    lines.push(
      { label: "Its extremes", values: tag.off_high, style: "hair" },
      { label: "", values: tag.off_low, style: "hair" },
    );
  const level = (value: number): number[] => tag.times.map(() => value);
  const bands = [bandAround("Healthy single rows", level(0), tag.margin)];
  const values = alarm?.kind === "FAULT" ? [] : runningMean(tag.times, difference, view.window_seconds);
  if (values.some(Number.isFinite)) {
    lines.push({ label: `Its mean over ${spanText(view.window_seconds)}`, values, style: "bold" });
    const limits = view.model?.baseline?.tags.find(({ name }) => name === tag.name)?.smallest_detectable_change ?? [];
    const limit =
      limits.find(({ state }) => state === alarm?.subject) ?? [...limits].sort((a, b) => b.change - a.change)[0];
    if (limit && bands[0]) {
      bands[0].shade = "light";
      bands.push(bandAround(`Healthy means, in ${limit.state}`, level(0), level(limit.change)));
    }
  }
  return (
    <Plot
      title={`${tag.name}, less its expected value`}
      unit={tag.unit}
      x={tag.times}
      lines={lines}
      bands={bands}
      height={HEIGHT}
    />
  );
}

export function TagPlots({ tag, view }: { tag: Series; view: View }): VNode {
  if (tag.mean.every((value) => Number.isNaN(Number(value))))
    return <p class="empty">No values of {tag.name} are kept for this time.</p>;
  const lines: Line[] = [{ label: "Measured", values: tag.mean }];
  const bands: Band[] = [];
  if (tag.usual_low.some((value, i) => value !== tag.usual_high[i])) {
    bands.push({ label: "Usual in this state", low: tag.usual_low, high: tag.usual_high, shade: "light" });
  } else if (tag.usual_low.length > 0) {
    lines.push({ label: "In the baseline", values: tag.usual_low, style: "dashed" });
  }
  if (tag.expected.length > 0) bands.push(bandAround("Expected from the other tags", tag.expected, tag.margin));
  if (tag.low.some((value, i) => value !== tag.high[i]))
    lines.push(
      { label: "Its extremes", values: tag.high, style: "hair" },
      { label: "", values: tag.low, style: "hair" },
    );
  const others = [...new Set(view.in_alarm.map((spell) => spell.tag))].filter(
    (name) => !view.tags.some((shown) => shown.name === name),
  );
  const notes = [
    tag.coarsest > 1 &&
      `Old rows are kept as means of up to ${tag.coarsest}, which make a brief change or noise look smaller in the difference.`,
    others.length > 0 &&
      `${others.slice(0, 5).join(", ")}${others.length > 5 ? ` and ${others.length - 5} more` : ""}: left out of the expected value while in alarm.`,
  ].filter(Boolean);
  return (
    <div class="plots">
      <Plot title={tag.name} unit={tag.unit} x={tag.times} lines={lines} bands={bands} height={HEIGHT} />
      {tag.expected.length > 0 && <Difference tag={tag} view={view} />}
      {tag.expected.length > 0 && tag === view.tags.at(-1) && notes.length > 0 && <p class="note">{notes.join(" ")}</p>}
    </div>
  );
}
