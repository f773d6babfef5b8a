// Where the views come from: a daemon, or the file of a report.
import { createContext } from "preact";

import type { Outcome, Report } from "./wire";

export type Params = Record<string, string | undefined>;

export interface Source {
  /** Set if nothing is live. */
  report?: Report;
  get<Answer>(route: string, params: Params): Promise<Answer>;
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const TOKEN = "millwatch-token";

export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN, token);
}

export function hasToken(): boolean {
  return Boolean(sessionStorage.getItem(TOKEN));
}

export function queryOf(params: Params): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, value);
  // Some servers and proxies take a plus for a plus.
  return query.toString() && `?${query.toString().replaceAll("+", "%20")}`;
}

async function call(route: string, params: Params, seconds: number, body?: object): Promise<Response> {
  const headers = new Headers();
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  if (body) headers.set("Content-Type", "application/json");
  const response = await fetch(`api/v1/${route}${queryOf(params)}`, {
    headers,
    signal: AbortSignal.timeout(1000 * seconds),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => {
    throw new Error("the daemon does not answer");
  });
  if (response.ok) return response;
  const outcome = (await response.json().catch(() => ({}))) as Outcome;
  throw new Refusal(response.status, outcome.error ?? `the answer was ${response.status} ${response.statusText}`);
}

export const daemon: Source = {
  // A daemon that hangs must show as lost within seconds, though a view may have to wait for its stream.
  get: async <Answer>(route: string, params: Params) =>
    (await (await call(route, params, route === "status" ? 4 : 20)).json()) as Answer,
};

export async function sendCommand(command: object): Promise<string> {
  return ((await (await call("commands", {}, 20, command)).json()) as Outcome).done ?? "";
}

export async function exportHistory(params: Params): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await call("history.csv", params, 600)).blob());
  link.download = "alarms.csv";
  link.click();
  URL.revokeObjectURL(link.href);
}

export const SourceContext = createContext<Source>(daemon);
