import type { VNode } from "preact";

import { amount, count, timeText } from "./format";
import { useWidth } from "./hooks";
import { Plot } from "./plot";
import type { Cluster, Structure, View, Waveform } from "./wire";

const MARGIN = 36;

/** Round numbers from one end to the other. */
function ticks(from: number, to: number, most: number): number[] {
  const rough = (to - from) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step + 0);
}

function StructurePlot({ structure, view }: { structure: Structure; view: View }): VNode {
  const [box, width] = useWidth();
  const { left, right, bottom, top, geometry } = structure;
  const { times = [], x = [], y = [] } = view.bursts ?? {};
  const line = geometry === "line";
  const scale = Math.max(Math.min((width - 2 * MARGIN) / (right - left), line ? Infinity : 380 / (top - bottom)), 1e-9);
  const height = line ? 220 : (top - bottom) * scale;
  const across = (at: number): number => MARGIN + (at - left) * scale;
  const up = (at: number): number => 16 + (line ? height : (top - at) * scale);
  // On a line, the events would hide each other, so time goes upward.
  const rise = (i: number): number =>
    line
      ? 16 + (height - 16) * (1 - ((times[i] ?? 0) - (times[0] ?? 0)) / ((times.at(-1) ?? 0) - (times[0] ?? 0) || 1))
      : up(y[i] ?? 0);
  const clusters = view.clusters.filter(
    ({ distinct, alarmed, recent, earlier }) => (distinct || alarmed) && Number(recent) + Number(earlier) > 0,
  );
  const alarm = view.alarm?.alarm;
  const rings: Pick<Cluster, "id" | "x" | "y" | "spread" | "alarmed">[] = clusters.filter(
    ({ id }) => alarm?.x === undefined || id !== alarm.subject,
  );
  if (alarm?.x !== undefined) rings.push({ id: alarm.subject, x: alarm.x, y: alarm.y ?? 0, spread: 0, alarmed: true });
  return (
    <figure class="plot structure">
      <figcaption>
        {geometry === "cylinder" ? "The shell, unrolled" : "The structure"} <small>m</small>
      </figcaption>
      <div ref={box}>
        {width > 0 && (
          <svg width={width} height={height + 48} role="img" aria-label="Events and clusters on the structure">
            <rect class="surface" x={MARGIN} y="16" width={(right - left) * scale} height={height} />
            {ticks(left, right, ((right - left) * scale) / 60).map((at) => (
              <text class="tick" x={across(at)} y={height + 40}>
                {amount(at)}
              </text>
            ))}
            {!line &&
              ticks(bottom, top, Math.max(height / 40, 1)).map((at) => (
                <text class="tick" x="14" y={up(at) + 4}>
                  {amount(at)}
                </text>
              ))}
            <path class="events" d={x.map((at, i) => `M${across(at).toFixed(1)} ${rise(i).toFixed(1)}h0`).join("")} />
            {structure.sensors.map((sensor) => (
              <g class="sensor" transform={`translate(${across(sensor.x)} ${up(sensor.y)})`}>
                <rect x="-9" y="-9" width="18" height="18" />
                <text y="4">{sensor.channel}</text>
              </g>
            ))}
            {rings.map((ring) => (
              <g
                class={ring.alarmed ? "cluster alarmed" : "cluster"}
                transform={`translate(${across(ring.x)} ${up(ring.y)})`}
              >
                <circle r={Math.max(2 * ring.spread * scale, 13)} />
                <text class="label" y={-Math.max(2 * ring.spread * scale, 13) - 6}>
                  {ring.id}
                  {ring.alarmed && ": growing"}
                </text>
              </g>
            ))}
          </svg>
        )}
      </div>
      <div class="legend">
        {times.length === 0
          ? "No located event is kept for this time."
          : `${count(times.length, "located event")} (dots) from ${timeText(times[0] ?? 0)} to ${timeText(times.at(-1) ?? 0)}${line ? ", the newest at the top" : ""}.`}{" "}
        Squares are sensors, and rings are clusters.
      </div>
    </figure>
  );
}

function WaveformPlot({ waveform }: { waveform: Waveform }): VNode {
  const { low, high, envelope, pick_seconds, step_seconds } = waveform;
  // Down and up in each step, which draws the signal whether a point is one sample or many.
  const x = low.flatMap((_, i) => [1000 * i * step_seconds, 1000 * (i + 0.5) * step_seconds]);
  return (
    <Plot
      title={`The latest burst, on channel ${waveform.channel} at ${timeText(waveform.time ?? 0, true)}`}
      unit="mV"
      x={x}
      across="Time, ms"
      height={260}
      lines={[
        { label: "Signal", values: low.flatMap((value, i) => [value, high[i] ?? value]), style: "faint" },
        { label: "Envelope", values: envelope.flatMap((value) => [value, value]), style: "plain" },
      ]}
      marks={pick_seconds === undefined ? [] : [{ x: 1000 * pick_seconds, label: "Arrival" }]}
    />
  );
}

export function Acoustic({ view }: { view: View }): VNode {
  return (
    <div class="plots">
      {view.structure ? (
        <StructurePlot structure={view.structure} view={view} />
      ) : (
        <p class="empty">Without a sensor table, nothing is located.</p>
      )}
      {view.waveform ? <WaveformPlot waveform={view.waveform} /> : <p class="empty">No burst has come yet.</p>}
    </div>
  );
}
