import type { VNode } from "preact";
import { useContext } from "preact/hooks";

import { amount, count, seconds, sentence } from "./format";
import { usePoll } from "./hooks";
import { Awaited, Facts, Pager, Search, SpanChoice } from "./parts";
import { linkTo } from "./places";
import { type Line, Plot } from "./plot";
import { type Params, SourceContext } from "./source";
import { bandAround } from "./tag_plots";
import { Times } from "./trends";
import type { Meter, Meter_Lines, View } from "./wire";

const PAGE = 50;

function MeterLink({ stream, name }: { stream: string; name: string }): VNode {
  const { report } = useContext(SourceContext);
  return report && !(`meter/${name}` in report.views) ? (
    <>{name}</>
  ) : (
    <a href={linkTo("meter", { stream, name })}>{name}</a>
  );
}

export function Ranking({ stream, params }: { stream: string; params: Params }): VNode {
  const { report } = useContext(SourceContext);
  const polled = usePoll<View>("ranking", { stream, text: params.text, skip: params.skip }, 10);
  const skip = Number(params.skip ?? 0);
  return (
    <>
      <div class="heading">
        <h2>Meters, by their excess use</h2>
        {!report && <Search label="Find" value={params.text} />}
      </div>
      <Awaited polled={polled}>
        {({ fleet }) =>
          !fleet || fleet.size === 0 ? (
            <p class="empty">{params.text ? "No meter has such a name." : "No reading has come yet."}</p>
          ) : (
            <>
              <div class="ranking">
                <table>
                  <thead>
                    <tr>
                      <th>Meter</th>
                      <th>Excess, kWh</th>
                      <th class="wide">On days</th>
                      <th>Metered, kWh</th>
                      <th class="wide">Last day, kW</th>
                      <th class="wide">Expected, kW</th>
                    </tr>
                  </thead>
                  <tbody>
                    {fleet.meters.map(({ name, excess_kwh, excess_days, metered_kwh, last_day }) => (
                      <tr key={name}>
                        <td>
                          <MeterLink stream={stream} name={name} />
                        </td>
                        <td>{amount(excess_kwh)}</td>
                        <td class="wide">{excess_days}</td>
                        <td>{amount(metered_kwh)}</td>
                        <td class="wide">{amount(last_day?.day?.value ?? NaN)}</td>
                        <td class="wide">{amount(last_day?.day?.expected ?? NaN)}</td>
                      </tr>
                    ))}
                  </tbody>
                </table>
              </div>
              {!report && <Pager skip={skip} shown={fleet.meters.length} all={fleet.size} page={PAGE} />}
              {report && fleet.size > PAGE && (
                <p>
                  These are the first {PAGE} of {count(fleet.size, "meter")}.
                </p>
              )}
            </>
          )
        }
      </Awaited>
    </>
  );
}

/** Its hours, and its days and nights against what was expected. */
export function Use({ meter, view }: { meter: Meter; view: View }): VNode {
  const first = seconds(meter.first_hour ?? "");
  const scored = view.days.filter(({ expected }) => expected.some((value) => !Number.isNaN(Number(value))));
  return (
    <>
      {meter.hours_kwh.length > 0 ? (
        <Plot
          title={`${meter.name}, hour by hour`}
          unit="kWh"
          x={meter.hours_kwh.map((_, i) => first + 3600 * i + 1800)}
          lines={[{ label: "Metered", values: meter.hours_kwh }]}
          fromZero
        />
      ) : (
        <p class="empty">No valid hour of {meter.name} is kept for this time. Readings are kept for a year.</p>
      )}
      <div class="plots">
        {scored.map(({ name, unit, times, mean, expected, margin }) => (
          <Plot
            title={name === "day" ? "The mean of each day" : "The mean of each night, 01:00 to 05:00"}
            unit={unit}
            x={times}
            lines={[
              { label: "Metered", values: mean, style: "bold" },
              { label: "Expected", values: expected, style: "dashed" },
            ]}
            bands={[bandAround("Within the limits", expected, margin)]}
          />
        ))}
      </div>
    </>
  );
}

function fitted(
  { knot1_c, knot2_c, value_at_knot1, slope_cold, slope_mid, slope_hot }: Meter_Lines,
  celsius: number,
): number {
  const between = Math.min(Math.max(celsius, knot1_c), knot2_c) - knot1_c;
  return (
    value_at_knot1 +
    slope_cold * Math.min(celsius - knot1_c, 0) +
    slope_mid * between +
    slope_hot * Math.max(celsius - knot2_c, 0)
  );
}

function TemperatureCurve({ meter }: { meter: Meter }): VNode {
  if (meter.percentiles.length === 0)
    return <p class="empty">A temperature curve takes the outdoor temperature, and enough hours.</p>;
  const x = meter.percentiles.map(({ centre_c }) => centre_c);
  const lines = (["p90", "p10"] as const).flatMap((which): Line[] => {
    const curve = meter[which]?.lines;
    const label = which === "p90" ? "90th percentile" : "10th percentile, the base load";
    const points: Line = {
      label: curve ? "" : label,
      values: meter.percentiles.map((bin) => bin[which]),
      style: "points",
    };
    return curve
      ? [points, { label, values: x.map((at) => fitted(curve, at)), style: which === "p90" ? "plain" : "dashed" }]
      : [points];
  });
  return (
    <Plot title="Use against the outdoor temperature" unit="kW" x={x} lines={lines} across="°C" fromZero height={230} />
  );
}

function Profile({ view }: { view: View }): VNode | null {
  const [working, other] = view.profiles;
  if (!working || !other) return null;
  return (
    <Plot
      title="Daily profile"
      unit={working.unit}
      x={working.times}
      across="Hour of the site's day"
      steps={[1, 2, 3, 6]}
      fromZero
      height={230}
      lines={[
        { label: sentence(working.name), values: working.mean, style: "bold" },
        { label: sentence(other.name), values: other.mean, style: "dashed" },
      ]}
      bands={[{ label: "8 of 10 working days", low: working.low, high: working.high, shade: "medium" }]}
    />
  );
}

function Peers({ meter, stream }: { meter: Meter; stream: string }): VNode {
  if (meter.peers.length === 0) return <p class="empty">No other meter shares enough hours with it.</p>;
  return (
    <table>
      <thead>
        <tr>
          <th>Meter</th>
          <th>Likeness, up to 1</th>
        </tr>
      </thead>
      <tbody>
        {meter.peers.map(({ name, cosine }) => (
          <tr>
            <td>
              <MeterLink stream={stream} name={name} />
            </td>
            <td>{cosine.toFixed(4)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Asked for apart, and after the rest, as they take a pass over the whole fleet. */
function Analytics({ name, view }: { name: string; view: View }): VNode {
  const polled = usePoll<View>("analytics", { stream: view.stream, name }, 600);
  const meter = polled.answer?.fleet?.meters[0];
  return (
    <>
      <div class="plots">
        <Profile view={view} />
        {meter ? <TemperatureCurve meter={meter} /> : <div />}
      </div>
      <h2>Peers</h2>
      <Awaited polled={polled}>{() => meter && <Peers meter={meter} stream={view.stream} />}</Awaited>
    </>
  );
}

export function MeterPage({ params }: { params: Params }): VNode {
  const { stream = "", name, seconds } = params;
  const polled = usePoll<View>("meter", { stream, name, seconds }, 60);
  return (
    <>
      <div class="heading">
        <h1>
          {name}{" "}
          <small>
            in <a href={linkTo("stream", { stream })}>{stream}</a>
          </small>
        </h1>
        <SpanChoice value={seconds} usual="All that is kept" />
      </div>
      <Awaited polled={polled}>
        {(view) =>
          view.fleet?.meters.map((meter) => (
            <Times view={view}>
              <Facts
                facts={[
                  ["Metered", amount(meter.metered_kwh, "kWh")],
                  ["Excess", `${amount(meter.excess_kwh, "kWh")} on ${count(meter.excess_days, "day")}`],
                  ["Valid hours", amount(meter.valid_hours)],
                  ["Unlike its peers", meter.dissimilarity !== undefined && amount(meter.dissimilarity)],
                ]}
              />
              <Use meter={meter} view={view} />
              <Analytics name={meter.name} view={view} />
            </Times>
          ))
        }
      </Awaited>
    </>
  );
}
