// The frame around the pages: of the live console, and of a report.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";

import { AlarmList } from "./alarm_list";
import { AlarmsPage, HistoryPage } from "./alarms_page";
import { Desk, Operator } from "./commands";
import { count, sentence, timeText } from "./format";
import { StatusContext, usePoll } from "./hooks";
import { MeterPage } from "./meters";
import { OverviewPage } from "./overview_page";
import { Badge } from "./parts";
import { linkTo, type Place, usePlace } from "./places";
import { hasToken, Refusal, setToken } from "./source";
import { StreamPage, StreamView } from "./stream_page";
import { WhyPage } from "./why_page";
import type { Overview, Report } from "./wire";

const PAGES = { alarms: AlarmsPage, history: HistoryPage, why: WhyPage, stream: StreamPage, meter: MeterPage };
const MOST_IN_SUMMARY = 10;

/** A page that fails must not take the alarm count and the connection's banner with it. */
function Page({ place, home }: { place: Place; home: VNode }): VNode {
  const [error] = useErrorBoundary() as [Error | undefined, unknown];
  useEffect(() => scrollTo(0, 0), []);
  if (error)
    return (
      <p class="notice" role="alert">
        This page has failed, and is not being updated: {error.message}
      </p>
    );
  const Chosen = Object.entries(PAGES).find(([page]) => page === place.page)?.[1];
  return Chosen ? <Chosen params={place.params} /> : home;
}

function Pages({ place, home }: { place: Place; home: VNode }): VNode {
  const { page, params } = place;
  const key = JSON.stringify([
    page,
    ...(page === "alarms" || page === "history" ? [params.before] : [params.stream, params.sequence, params.name]),
  ]);
  return <Page key={key} place={place} home={home} />;
}

function Header(props: { place: Place; home: string; alarms: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <header>
      <b class="brand">millwatch</b>
      <nav>
        {Object.entries({ "": props.home, alarms: props.alarms, history: "History" }).map(([page, label]) => (
          <a href={linkTo(page)} aria-current={props.place.page === page ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {props.children}
    </header>
  );
}

function SignIn({ why, done }: { why: string; done: () => void }): VNode {
  const submit = (form: HTMLFormElement): void => {
    setToken((new FormData(form).get("token") as string).trim());
    done();
  };
  return (
    <form
      class="sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      <h1>Sign in</h1>
      <p>{why}</p>
      <label>
        Token
        <input name="token" type="password" required pattern="\s*[!-~]+\s*" autoComplete="current-password" />
      </label>
      <button class="main">Sign in</button>
    </form>
  );
}

export function Console(): VNode {
  const place = usePlace();
  const [nudges, setNudges] = useState(0);
  const [signingIn, setSigningIn] = useState(false);
  const nudge = (): void => setNudges((old) => old + 1);
  const { answer: status, error } = usePoll<Overview>("status", {}, 1, `${nudges}`);
  const locked = error instanceof Refusal && error.status === 401;
  const streams = status?.streams ?? [];
  const waiting = streams.reduce((sum, stream) => sum + stream.unacknowledged_alarms, 0);
  const priority = (["HIGH", "MEDIUM", "LOW"] as const).find((level) =>
    streams.some((stream) => stream.priority === level),
  );
  useEffect(() => {
    document.title = error ? "NO CONNECTION · millwatch" : waiting > 0 ? `(${waiting}) millwatch` : "millwatch";
  }, [error, waiting]);
  const alarms = (
    <>
      Alarms {!error && priority && <Badge priority={priority} look={waiting > 0 ? "filled" : "outlined"} />}
      {!error && waiting > 0 && (
        <span>
          {waiting}
          <span class="wide"> unacknowledged</span>
        </span>
      )}
    </>
  );

  return (
    <StatusContext.Provider value={status}>
      <Desk changed={nudge}>
        <div class="top">
          <Header place={place} home="Overview" alarms={alarms}>
            {status && !error && <time class="wide">{timeText(status.time ?? 0, true)} UTC</time>}
            {status &&
              (status.may_operate ? (
                <Operator />
              ) : (
                <button class="plain" onClick={() => setSigningIn(!signingIn)}>
                  View only
                </button>
              ))}
          </Header>
          {error && (status || !locked) && (
            <div class="lost" role="alert">
              <b>NO CONNECTION</b>
              {status &&
                `Nothing here has been updated since ${timeText(status.time ?? 0, true)} UTC, and there may be new alarms. `}
              {locked ? "The token is no longer accepted" : sentence(error.message)}.
            </div>
          )}
        </div>
        {(locked || signingIn) && (
          <SignIn
            why={
              !locked
                ? "Handling alarms takes an operator's token."
                : hasToken()
                  ? "That token is not accepted."
                  : "This plant's console takes a token."
            }
            done={() => {
              setSigningIn(false);
              nudge();
            }}
          />
        )}
        {status && !locked && (
          <main class={error ? "stale" : ""} inert={error !== undefined}>
            {status.troubles.map((trouble) => (
              <p class="notice" role="alert">
                {trouble}.
              </p>
            ))}
            <Pages place={place} home={<OverviewPage status={status} />} />
          </main>
        )}
      </Desk>
    </StatusContext.Provider>
  );
}

function ReportSummary({ report, place }: { report: Report; place: Place }): VNode {
  const raised = report.history.filter(({ alarm }) => alarm?.transition === "RAISED");
  const chief = report.chief
    .slice(0, MOST_IN_SUMMARY)
    .flatMap((sequence) => raised.filter((event) => event.sequence === sequence));
  return (
    <>
      <h1>
        {report.files.slice(0, 3).join(", ")}
        {report.files.length > 3 && ` and ${report.files.length - 3} more`}
      </h1>
      <div class="remarks">
        {report.remarks.map((remark) => (
          <p>{remark}</p>
        ))}
      </div>
      <h2>
        {raised.length === 0
          ? "No alarm was raised"
          : `${count(raised.length, "alarm")}, of which ${report.active.length} active at the end`}
      </h2>
      <AlarmList events={chief} past />
      {raised.length > MOST_IN_SUMMARY && (
        <p>
          These are the first or, of meters, those with the most at stake. <a href={linkTo("history")}>All of them</a>
        </p>
      )}
      <StreamView params={place.params} />
      <footer>
        Made by millwatch {report.version} on {timeText(report.made ?? 0)}. Times are in UTC.
      </footer>
    </>
  );
}

export function ReportFrame({ report }: { report: Report }): VNode {
  const place = usePlace();
  useEffect(() => void (document.title = `${report.files[0]} · millwatch report`), []);
  return (
    <>
      <div class="top">
        <Header place={place} home="Report" alarms="Active alarms">
          <span class="wide">A report, and not live</span>
        </Header>
      </div>
      <main>
        <Pages place={place} home={<ReportSummary report={report} place={place} />} />
      </main>
    </>
  );
}
