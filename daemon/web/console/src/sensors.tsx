import type { VNode } from "preact";
import { useContext } from "preact/hooks";

import { amount, timeText } from "./format";
import { usePoll } from "./hooks";
import { Awaited } from "./parts";
import { choose } from "./places";
import { Plot } from "./plot";
import { type Params, SourceContext } from "./source";
import { TagPlots } from "./tag_plots";
import { Times } from "./trends";
import type { OperatingMap, Series, View } from "./wire";

export function StateTimeline({ states, least = 0 }: { states: Series[]; least?: number }): VNode | null {
  const lanes = [...states].reverse();
  if (!lanes[0]) return null;
  const bands = lanes.map(({ mean, name }, lane) => ({
    label: "",
    low: mean.map((share) => lane + 0 * share),
    high: mean.map((share) => lane + 0.85 * share),
    shade: name ? ("dark" as const) : ("ink" as const),
  }));
  return (
    <Plot
      title="Operating states"
      unit="share of the rows"
      x={lanes[0].times}
      lines={[]}
      bands={bands}
      lanes={lanes.map(({ name }) => name || "None known")}
      height={Math.max(76 + 26 * lanes.length, least)}
    />
  );
}

/** The middle of each state's rows. */
function stateLabels(map: OperatingMap): { state: number; x: number; y: number }[] {
  return [...new Set(map.states)].flatMap((state) => {
    const hits = map.hits.map((rows, unit) => (map.states[unit] === state ? rows : 0));
    const sum = (of: (unit: number) => number): number =>
      hits.reduce((total, rows, unit) => total + rows * of(unit), 0);
    const rows = sum(() => 1);
    return rows > 0
      ? [{ state, x: sum((unit) => unit % map.width) / rows, y: sum((unit) => Math.floor(unit / map.width)) / rows }]
      : [];
  });
}

function MapPlot({ map, view, plane }: { map: OperatingMap; view: View; plane?: OperatingMap["planes"][0] }): VNode {
  const values = plane?.values ?? map.u_matrix;
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const steps = view.path?.steps.slice(-40) ?? [];
  const last = steps.at(-1);
  const cell = 400 / map.width;
  const middle = (at: number): number => (at + 0.5) * cell;
  const inside = (at: number): number => Math.min(Math.max(middle(at), 36), 364);
  return (
    <figure class="plot map">
      <figcaption>Operating map</figcaption>
      <svg viewBox={`0 0 400 ${cell * map.height}`} role="img" aria-label="Operating map">
        {values.map((value, unit) => (
          <rect
            x={(unit % map.width) * cell}
            y={Math.floor(unit / map.width) * cell}
            width={cell}
            height={cell}
            fill={`hsl(213 6% ${95 - (55 * (value - low)) / (high - low || 1)}%)`}
          />
        ))}
        <polyline class="way" points={steps.map(({ x, y }) => `${middle(x)},${middle(y)}`).join(" ")} />
        {last && <circle class="now" cx={middle(last.x)} cy={middle(last.y)} r="6" />}
        {stateLabels(map).map(({ state, x, y }) => (
          <text class="label" x={inside(x)} y={inside(y)}>
            {view.model?.baseline?.states[state]?.name}
          </text>
        ))}
      </svg>
      <div class="legend">
        {plane
          ? `${plane.tag} from ${amount(low)} (light) to ${amount(high)} (dark).`
          : "Dark ridges part the ways of running."}{" "}
        {last &&
          `The line is the plant's last ${steps.length} places, and the ring where it was from ${timeText(last.time ?? 0)}.`}
      </div>
    </figure>
  );
}

function ChosenTag({ name, view, params }: { name: string; view: View; params: Params }): VNode {
  const polled = usePoll<View>("tag", { stream: view.stream, name, seconds: params.seconds }, 5);
  const map = polled.answer?.model?.baseline?.map;
  return (
    <Awaited polled={polled}>
      {(own) => (
        <Times view={own}>
          {own.tags.map((tag) => (
            <TagPlots tag={tag} view={own} />
          ))}
          {map && params.tag && map.planes[0] && <MapPlot map={map} view={view} plane={map.planes[0]} />}
        </Times>
      )}
    </Awaited>
  );
}

export function Sensors({ view, params }: { view: View; params: Params }): VNode {
  const { report } = useContext(SourceContext);
  const names = view.tag_names.filter((name) => !report || `tag/${name}` in report.views);
  const name = params.tag ?? names[0];
  const map = view.model?.baseline?.map;
  return (
    <>
      <div class={map ? "beside" : ""}>
        <StateTimeline states={view.states} least={map ? 370 : 0} />
        {map && <MapPlot map={map} view={view} />}
      </div>
      {name !== undefined && (
        <>
          <div class="heading">
            <h2>Tags</h2>
            <select
              aria-label="Tag"
              name="tag"
              value={name}
              onChange={(event) => choose({ tag: event.currentTarget.value })}
            >
              {names.map((option) => (
                <option value={option}>{option}</option>
              ))}
            </select>
          </div>
          <ChosenTag name={name} view={view} params={params} />
        </>
      )}
    </>
  );
}
