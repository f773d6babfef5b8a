// One plot in greys: bands, lines, levels, and the marks of an alarm.
import "uplot/dist/uPlot.min.css";

import { createContext, type VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { amount, numbers, timeText } from "./format";
import { useWidth } from "./hooks";

type Values = (number | string)[];

export interface Line {
  label: string;
  values: Values;
  style?: keyof typeof STYLES;
  /** Each value is of all the time since the one before. */
  stepped?: boolean;
}

export interface Band {
  label: string;
  low: Values;
  high: Values;
  shade: keyof typeof SHADES;
}

interface PlotProps {
  title: string;
  unit?: string;
  x: number[];
  lines: Line[];
  bands?: Band[];
  /** What x is, unless it is the time. */
  across?: string;
  logarithmic?: boolean;
  /** The distances that its ticks may have. */
  steps?: number[];
  fromZero?: boolean;
  /** Names in place of numbers up the side, one for each unit. */
  lanes?: string[];
  marks?: Mark[];
  height?: number;
}

export interface Mark {
  x: number;
  label: string;
  /** Without one it is dashed and grey. */
  colour?: string;
}

/** What all plots over time on a page have in common. */
export const TimeContext = createContext<{ start?: number; end?: number; marks?: Mark[] }>({});

const INK = "#1d2126";
const FONT = "system-ui, sans-serif";
const SHADES = { light: "#e2e4e7", medium: "#c3c8ce", dark: "#8d949c", ink: INK };
const STYLES = {
  plain: { stroke: INK, width: 1.25, dash: [] },
  bold: { stroke: INK, width: 2.5, dash: [] },
  faint: { stroke: "#6b737c", width: 1, dash: [] },
  dashed: { stroke: INK, width: 1.25, dash: [7, 4] },
  dotted: { stroke: INK, width: 1.5, dash: [2, 3] },
  hair: { stroke: "#6b737c", width: 0.6, dash: [] },
  points: { stroke: INK, width: 0, dash: [] },
};

const DAY = 86400;
const TIME_LABELS = [
  [28 * DAY, "{YYYY}-{MM}", null, null, null, null, null, null, 1],
  [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, ":{ss}.{fff}", "\n{HH}:{mm}", null, null, null, "\n{HH}:{mm}", null, 1],
];

function drawMarks(plot: uPlot, marks: Mark[]): void {
  const { ctx, bbox } = plot;
  const scale = devicePixelRatio;
  ctx.save();
  ctx.font = `600 ${12 * scale}px ${FONT}`;
  ctx.textBaseline = "bottom";
  ctx.textAlign = "left";
  ctx.fillStyle = INK;
  // Where the labels so far end, and how many rows down the last one went to get clear of them.
  let taken = -Infinity;
  let row = 0;
  marks.forEach(({ x, label, colour }, i) => {
    const at = Math.round(plot.valToPos(x, "x", true));
    if (at < bbox.left || at > bbox.left + bbox.width + 1) return;
    ctx.strokeStyle = colour ?? INK;
    ctx.lineWidth = (colour ? 2 : 1) * scale;
    ctx.setLineDash(colour ? [] : [3 * scale, 3 * scale]);
    ctx.beginPath();
    ctx.moveTo(at, bbox.top - 14 * scale);
    ctx.lineTo(at, bbox.top + bbox.height);
    ctx.stroke();
    const width = ctx.measureText(label).width + 4 * scale;
    const left = (i === 0 && marks.length > 1) || at + width > ctx.canvas.width ? at - width : at + 4 * scale;
    row = left < taken ? row + 1 : 0;
    taken = Math.max(taken, left + width);
    ctx.fillText(label, left, bbox.top + (15 * row - 2) * scale);
  });
  ctx.restore();
}

/** A value between two gaps has no line to show it. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = Array.from(plot.data[series] ?? []);
  return values.flatMap((value, i) => (value != null && values[i - 1] == null && values[i + 1] == null ? [i] : []));
}

function roundLogSplits(_: uPlot, __: number, low: number, high: number): number[] {
  const digits = high / low > 30 ? [1, 3] : high / low > 6 ? [1, 2, 3, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const splits = [];
  for (let power = 10 ** Math.floor(Math.log10(low)); power > 0 && power <= high; power *= 10)
    splits.push(...digits.map((digit) => digit * power).filter((at) => at >= low && at <= high));
  return splits;
}

function axesOf({ across, lanes, logarithmic, steps }: PlotProps): uPlot.Axis[] {
  const axis = {
    stroke: "#454b52",
    font: `12px ${FONT}`,
    grid: { stroke: "#00000012", width: 1 },
    ticks: { size: 4, width: 1 },
  };
  const plain = (_: uPlot, splits: (number | null)[]): string[] =>
    splits.map((at) => (at === null ? "" : amount(at, "", 14)));
  const wide = (_: uPlot, labels: string[] | null): number =>
    Math.min(170, Math.max(56, ...(labels ?? []).map((label) => 14 + 8 * label.length)));
  return [
    across
      ? {
          ...axis,
          size: 24,
          values: plain,
          label: across,
          labelSize: 18,
          labelFont: axis.font,
          ...(steps && { incrs: steps }),
          ...(logarithmic && { splits: roundLogSplits, filter: (_, splits) => splits }),
        }
      : { ...axis, size: 46, space: 70, values: TIME_LABELS },
    lanes
      ? { ...axis, size: wide, grid: { show: false }, splits: lanes.map((_, i) => i + 0.4), values: lanes }
      : { ...axis, size: wide, space: 28, values: plain },
  ];
}

function seriesOf({ lines, bands = [] }: PlotProps): uPlot.Series[] {
  const edge = { stroke: "transparent", width: 0.1, points: { show: false } };
  return [
    {},
    ...bands.flatMap(() => [edge, edge]),
    ...lines.map(({ style = "plain", stepped }) => ({
      ...STYLES[style],
      ...(stepped && { paths: uPlot.paths.stepped?.({ align: -1 }) }),
      dash: STYLES[style].dash.map((length) => length * devicePixelRatio),
      points:
        style === "points"
          ? { show: true, size: 6, fill: INK }
          : { show: false, size: 4, fill: INK, filter: lonePoints },
    })),
  ];
}

/** Enough to tell a series' values apart, however large their offset. */
function digitsFor(values: Values): number {
  const known = values.map(Number).filter(Number.isFinite);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  return Math.round(Math.min(4 + Math.max(Math.log10(Math.abs(high) / (high - low || Math.abs(high))) || 0, 0), 14));
}

function Legend({ lines, bands = [], x, across, unit, at }: PlotProps & { at: number | null }): VNode {
  const here = at === null ? undefined : x[at];
  return (
    <div class="legend">
      {lines.map(
        ({ label, values, style = "plain" }) =>
          label && (
            <span>
              <svg width="22" height="10">
                {style === "points" ? (
                  <circle cx="11" cy="5" r="3" fill={INK} />
                ) : (
                  <path
                    d="M0 5H22"
                    stroke={STYLES[style].stroke}
                    stroke-width={STYLES[style].width}
                    stroke-dasharray={STYLES[style].dash.join()}
                  />
                )}
              </svg>
              {label} {at !== null && <b>{amount(values[at] ?? NaN, unit, digitsFor(values))}</b>}
            </span>
          ),
      )}
      {bands.map(
        ({ label, shade }) =>
          label && (
            <span>
              <svg width="22" height="10">
                <rect width="22" height="10" fill={SHADES[shade]} />
              </svg>
              {label}
            </span>
          ),
      )}
      {here !== undefined && <b>at {across ? amount(here) : timeText(here, true)}</b>}
    </div>
  );
}

export function Plot(props: PlotProps): VNode {
  const { title, unit, x, lines, bands = [], across, lanes, height = 190 } = props;
  const shared = useContext(TimeContext);
  const [box, width] = useWidth();
  const [at, setAt] = useState<number | null>(null);
  const plot = useRef<uPlot>();
  const zoomed = useRef(false);
  const { start, end, marks = [] } = across ? { ...props, start: undefined, end: undefined } : shared;
  const latest = useRef({ start, end, marks });
  latest.current = { start, end, marks };
  const data: uPlot.AlignedData = [
    x,
    ...[...bands.flatMap(({ low, high }) => [high, low]), ...lines.map(({ values }) => values)].map(numbers),
  ];

  useEffect(() => {
    if (!box.current || width === 0) return;
    zoomed.current = false;
    const whole = (self: uPlot, first: number, widened: number): uPlot.Range.MinMax => {
      // uPlot gives a single time an axis of years.
      const last = !across && !zoomed.current && self.data[0].length === 1 ? first : widened;
      const { start, end } = latest.current;
      const range: [number, number] = zoomed.current ? [first, last] : [start ?? first, Math.max(end ?? last, last)];
      return range[0] < range[1] ? range : props.logarithmic ? [first / 2, 2 * last] : [first - 1, last + 1];
    };
    const made = (plot.current = new uPlot(
      {
        width,
        height,
        padding: [marks.length > 0 ? 18 : 8, 26, 0, 0],
        tzDate: (time) => uPlot.tzDate(new Date(1000 * time), "Etc/UTC"),
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => () => null } },
        scales: {
          x: { time: !across, distr: props.logarithmic ? 3 : 1, range: whole },
          y: lanes
            ? { range: [0, lanes.length] }
            : props.fromZero
              ? { range: (_, low, high) => uPlot.rangeNum(Math.min(low, 0), high || 1, 0.05, true) }
              : {},
        },
        axes: axesOf(props),
        series: seriesOf(props),
        bands: bands.map(({ shade }, i) => ({ series: [1 + 2 * i, 2 + 2 * i], fill: SHADES[shade] })),
        hooks: {
          draw: [(self) => drawMarks(self, latest.current.marks)],
          setCursor: [(self) => setAt(self.cursor.idx ?? null)],
          setSelect: [
            (self) => {
              const { left, width } = self.select;
              if (width < 4) return;
              zoomed.current = true;
              self.setScale("x", { min: self.posToVal(left, "x"), max: self.posToVal(left + width, "x") });
              self.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            },
          ],
        },
      },
      data,
      box.current,
    ));
    made.over.addEventListener("dblclick", () => {
      zoomed.current = false;
      made.setData(made.data);
    });
    return () => made.destroy();
  }, [width, height, JSON.stringify([title, lanes, bands.map(({ label }) => label), lines.map(({ label }) => label)])]);
  // A part that someone has zoomed into stays as it is.
  useEffect(() => void (zoomed.current || plot.current?.setData(data)), [x]);

  return (
    <figure class="plot">
      <figcaption>
        {title} {unit && <small>{unit}</small>}
      </figcaption>
      <div ref={box} role="img" aria-label={title} style={{ height }} />
      <Legend {...props} at={at} />
    </figure>
  );
}
