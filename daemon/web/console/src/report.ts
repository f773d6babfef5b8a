// Answers the console's requests from what `analyze --report` has put into the page.
import { words } from "./format";
import type { Params, Source } from "./source";
import type { AlarmPage, Event, Report, View } from "./wire";

const PRIORITIES = ["", "LOW", "MEDIUM", "HIGH"];
const PAGE = 100;

function takes(params: Params, { alarm }: Event): boolean {
  if (!alarm || (params.id && alarm.id !== params.id && alarm.incident !== params.id)) return false;
  const fields = [alarm.kind, words(alarm.kind), alarm.id, alarm.message, alarm.incident];
  return (
    PRIORITIES.indexOf(alarm.priority) >= PRIORITIES.indexOf(params.priority ?? "") &&
    [...fields, ...alarm.causes.map((cause) => cause.name)].some((field) =>
      field.toLowerCase().includes((params.text ?? "").trim().toLowerCase()),
    )
  );
}

function pageOf(events: Event[], params: Params): AlarmPage {
  const matching = events.filter((event) => takes(params, event));
  const skip = Number(params.skip ?? params.before ?? 0);
  const end = skip + Number(params.count ?? PAGE);
  return {
    events: matching.slice(skip, end),
    matching: matching.length,
    next: end < matching.length ? `${end}` : "",
    troubles: [],
  };
}

/** The last event of that alarm, up to this one, whose plots the report has. */
function explained(report: Report, sequence = ""): string | undefined {
  const number = [...report.history, ...report.active].find((event) => event.sequence === sequence)?.alarm?.number;
  return report.history.find(
    (event) => event.alarm?.number === number && Number(event.sequence) <= Number(sequence) && hasPlots(report, event),
  )?.sequence;
}

function hasPlots(report: Report, event: Event): boolean {
  return `why/${event.sequence}` in report.views;
}

function answer(report: Report, route: string, params: Params): AlarmPage | View {
  if (route === "alarms") return pageOf(report.active, params);
  if (route === "history") return pageOf(report.history, params);
  const name = route === "why" ? explained(report, params.sequence) : params.name;
  const json = report.views[name === undefined ? route : `${route}/${name}`];
  if (json === undefined) throw new Error("to stay small, this report leaves those plots out");
  return JSON.parse(json) as View;
}

export async function openReport(base64: string): Promise<Source> {
  const packed = new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
  const report = (await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).json()) as Report;
  return {
    report,
    get: <Answer>(route: string, params: Params) =>
      Promise.resolve().then(() => answer(report, route, params) as Answer),
  };
}
