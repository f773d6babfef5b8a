// Small things that many pages show.
import type { ComponentChildren, VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";

import { sentence, words } from "./format";
import type { Polled } from "./hooks";
import { choose } from "./places";
import { SourceContext } from "./source";
import type { Alarm_Priority } from "./wire";

/** Each has a shape and a number as well, for those who cannot tell the colours apart. */
const PRIORITIES: Partial<Record<Alarm_Priority, { colour: string; shape: string; number: number; ink: string }>> = {
  HIGH: { colour: "#c8102e", shape: "M2 2H22V22H2Z", number: 1, ink: "#fff" },
  MEDIUM: { colour: "#e98300", shape: "M12 1L23.5 22H.5Z", number: 2, ink: "#000" },
  LOW: { colour: "#7a4fb5", shape: "M12 .5L23.5 12L12 23.5L.5 12Z", number: 3, ink: "#fff" },
};

export function colourOf(priority: Alarm_Priority): string | undefined {
  return PRIORITIES[priority]?.colour;
}

/** Unacknowledged; the same, but cleared; acknowledged; and quiet or past. */
export type Look = "filled" | "dashed" | "outlined" | "grey";

export function Badge({ priority, look }: { priority: Alarm_Priority; look: Look }): VNode | null {
  const style = PRIORITIES[priority];
  if (!style) return null;
  const colour = look === "grey" ? "#6b737c" : style.colour;
  return (
    <svg class="badge" viewBox="0 0 24 24" role="img" aria-label={`${words(priority)} priority`}>
      <path
        d={style.shape}
        fill={look === "filled" ? colour : "none"}
        stroke={colour}
        stroke-width="2"
        stroke-dasharray={look === "dashed" ? "4 2.5" : undefined}
        stroke-linejoin="round"
      />
      <text x="12" y={priority === "MEDIUM" ? 19.5 : 16.5} fill={look === "filled" ? style.ink : "currentColor"}>
        {style.number}
      </text>
    </svg>
  );
}

/** Says so while an answer is awaited or out of date. */
export function Awaited<Answer>({
  polled,
  children,
}: {
  polled: Polled<Answer>;
  children: (answer: Answer) => ComponentChildren;
}): VNode {
  const { answer, error } = polled;
  return (
    <>
      {error && (
        <p class="notice" role="alert">
          {answer && <b>Not up to date. </b>}
          {sentence(error.message)}.
        </p>
      )}
      {answer ? (
        <div class={error ? "stale" : ""}>{children(answer)}</div>
      ) : (
        !error && <p class="empty loading">Loading…</p>
      )}
    </>
  );
}

/** What it holds is drawn only while it is open. */
export function Folded({ summary, children }: { summary: string; children: () => ComponentChildren }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children()}
    </details>
  );
}

export function Facts({ facts }: { facts: [string, ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** One of the page's parameters. */
export function Choice({
  label,
  name,
  value,
  options,
}: {
  label: string;
  name: string;
  value?: string;
  options: [string, string][];
}): VNode {
  return (
    <label>
      {label}
      <select
        name={name}
        value={value ?? ""}
        onChange={(event) => choose({ [name]: event.currentTarget.value, skip: "", before: "" })}
      >
        {options.map(([option, text]) => (
          <option value={option}>{text}</option>
        ))}
      </select>
    </label>
  );
}

export function Search({ label, value = "" }: { label: string; value?: string }): VNode {
  const field = useRef<HTMLInputElement>(null);
  const timer = useRef<number>();
  useEffect(() => {
    if (field.current && field.current !== document.activeElement) field.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);
  const typed = (): void => {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => choose({ text: field.current?.value, skip: "", before: "" }), 250);
  };
  return (
    <label class="grow">
      {label}
      <input ref={field} type="search" name="text" onInput={typed} />
    </label>
  );
}

export function SpanChoice({ value, usual }: { value?: string; usual: string }): VNode | null {
  if (useContext(SourceContext).report) return null;
  const spans: [string, string][] = [
    ["", usual],
    ["3600", "The last hour"],
    ["86400", "The last day"],
    ["604800", "The last week"],
    ["2592000", "The last 30 days"],
    ["31536000", "The last year"],
  ];
  return <Choice label="Time" name="seconds" value={value} options={spans} />;
}

export function Pager({
  skip,
  shown,
  all,
  page,
}: {
  skip: number;
  shown: number;
  all: number;
  page: number;
}): VNode | null {
  if (skip === 0 && shown >= all) return null;
  const go = (to: number) => () => choose({ skip: to > 0 ? `${to}` : "" });
  return (
    <div class="pager">
      <button disabled={skip === 0} onClick={go(Math.min(skip, all) - page)}>
        Previous
      </button>
      <span>
        {shown > 0 ? `${skip + 1} to ${skip + shown}` : "None"} of {all.toLocaleString("en")}
      </span>
      <button disabled={skip + shown >= all} onClick={go(skip + page)}>
        Next
      </button>
    </div>
  );
}
