import "./style.css";

import { render } from "preact";

import { Console, ReportFrame } from "./app";
import { openReport } from "./report";
import { SourceContext } from "./source";

async function start(): Promise<void> {
  const packed = document.getElementById("report")?.textContent;
  const source = packed ? await openReport(packed) : undefined;
  render(
    source?.report ? (
      <SourceContext.Provider value={source}>
        <ReportFrame report={source.report} />
      </SourceContext.Provider>
    ) : (
      <Console />
    ),
    document.body.appendChild(document.createElement("div")),
  );
}

start().catch((error: Error) =>
  document.body.append(`This page cannot be shown; it may be damaged (${error.message}).`),
);
