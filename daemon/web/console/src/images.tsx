import type { VNode } from "preact";

import { amount, count, timeText, words } from "./format";
import { type Line, Plot } from "./plot";
import type { Particle, Picture, View } from "./wire";

/** By an outline's digit. */
const STEPS = ["1 0", "1 1", "0 1", "-1 1", "-1 0", "-1 -1", "0 -1", "1 -1"];

function pathOf(particles: Particle[]): string {
  return particles
    .map(({ outline }) =>
      outline
        ? `M${outline.x + 0.5} ${outline.y + 0.5}l0 0 ${[...outline.steps].map((step) => STEPS[Number(step)]).join(" ")}z`
        : "",
    )
    .join("");
}

function Frame({ picture }: { picture: Picture }): VNode {
  const { frame, width, height } = picture;
  const particles = frame?.particles ?? [];
  const stuck = particles.filter((particle) => particle.stuck);
  return (
    <figure class="plot frame">
      <figcaption>
        The latest frame{" "}
        <small>
          {timeText(picture.time ?? 0, true)} {frame?.name}
        </small>
      </figcaption>
      <svg viewBox={`0 0 ${width} ${height}`} role="img" aria-label="The latest frame, with its particles outlined">
        <image
          href={`data:image/jpeg;base64,${String(picture.jpeg)}`}
          width={width}
          height={height}
          preserveAspectRatio="none"
        />
        <path class="halo" d={pathOf(particles)} />
        <path class="outline" d={pathOf(particles.filter((particle) => !particle.stuck))} />
        <path class="outline stuck" d={pathOf(stuck)} />
        {stuck.map(({ x, y }) => (
          <text class="label" x={x} y={y} style={{ fontSize: width / 36, strokeWidth: width / 160 }}>
            stuck
          </text>
        ))}
      </svg>
      {frame && (
        <div class="legend">
          {count(frame.count, "particle")}
          {frame.d50 !== undefined && `, D50 ${amount(frame.d50, frame.unit)}`}
          {frame.stuck > 0 && `, and ${frame.stuck} stuck`}
          {frame.condition !== "GOOD" && `. ${words(frame.condition)}`}.
        </div>
      )}
    </figure>
  );
}

function Sizes({ view, by }: { view: View; by: "by_number" | "by_volume" }): VNode | null {
  const both = [view.distribution, view.model?.baseline?.sizes];
  // Both have the same classes, though not the same range of them.
  const shares = both.map(
    (sizes) =>
      new Map(
        sizes?.[by]?.shares.map((share, i) => [
          Math.sqrt((sizes.edges[i] ?? 0) * (sizes.edges[i + 1] ?? 0)).toPrecision(4),
          100 * share,
        ]),
      ),
  );
  const middles = [...new Set(shares.flatMap((some) => [...some.keys()]))].sort((a, b) => Number(a) - Number(b));
  if (middles.length === 0) return null;
  const lines = shares.flatMap((some, i): Line[] =>
    some.size === 0
      ? []
      : [
          {
            label: `${i === 0 ? "The latest window" : "Baseline"}, D50 ${amount(both[i]?.[by]?.d50 ?? NaN, both[i]?.unit)}`,
            values: middles.map((middle) => some.get(middle) ?? 0),
            style: i === 0 ? "bold" : "dashed",
          },
        ],
  );
  return (
    <Plot
      title={`Sizes ${by.replace("_", " ")}`}
      unit="%"
      x={middles.map(Number)}
      lines={lines}
      across={`Diameter, ${(both[0] ?? both[1])?.unit}`}
      logarithmic
      fromZero
      height={180}
    />
  );
}

export function Images({ view }: { view: View }): VNode {
  return (
    <div class="plots">
      {view.picture ? (
        <Frame picture={view.picture} />
      ) : (
        <p class="empty">No frame has come since millwatch started.</p>
      )}
      <div>
        <Sizes view={view} by="by_number" />
        <Sizes view={view} by="by_volume" />
      </div>
    </div>
  );
}
