// The pages' addresses. They are in the fragment, so that a report, which is one file, has them too.
import { useEffect, useState } from "preact/hooks";

import { type Params, queryOf } from "./source";
import type { Event } from "./wire";

export interface Place {
  page: string;
  params: Params;
}

function here(): Place {
  const [page = "", query] = location.hash.replace(/^#\/?/, "").split("?");
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useEffect(() => {
    addEventListener("hashchange", () => setPlace(here()));
    setPlace(here());
  }, []);
  return place;
}

export function linkTo(page: string, params: Params = {}): string {
  return `#/${page}${queryOf(params)}`;
}

export function linkToWhy({ stream, sequence, alarm }: Event): string {
  return linkTo("why", { stream, sequence, shadow: alarm?.state === "SHADOW" ? "1" : undefined });
}

/** Changes the page's choices without a step for the Back button. */
export function choose(params: Params): void {
  const { page, params: old } = here();
  location.replace(linkTo(page, { ...old, ...params }));
}
